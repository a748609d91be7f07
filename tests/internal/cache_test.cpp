#include <gtest/gtest.h>
#include <sys/stat.h>

#include <fstream>

#include "backends/cpu/jit.hpp"
#include "base/lru_cache.hpp"
#include "compiler/schedules/probe.hpp"
#include "internal/test_backend.hpp"
#include "runtime/cache/disk_cache.hpp"
#include "support/scratch.hpp"
#include "tenure/error.hpp"

namespace tenure::testing {
namespace {

namespace fs = std::filesystem;

struct DiskCache : ::testing::Test {
  /// As a new process would.
  static std::int64_t compiles_with_new_cache() {
    ForwardingBackend backend;
    runtime::Counters counters;
    runtime::KernelCache(backend, counters).get({}, [&] {
      return schedules::halving_kernel(backend.properties().target);
    });
    return counters.compiles;
  }

  std::vector<fs::path> files() const {
    std::vector<fs::path> found;
    for (const auto& entry : fs::recursive_directory_iterator(folder.path())) {
      if (entry.is_regular_file()) found.push_back(entry.path());
    }
    return found;
  }

  /// Its probe would otherwise be an entry in the folder of whichever test runs first.
  const cpu::Jit& jit = cpu::Jit::get();
  const test::ScratchFolder folder;
  const test::ScopedVariable variable{"TENURE_CACHE_DIR", folder.path()};
};

TEST_F(DiskCache, RebuildsADamagedEntry) {
  EXPECT_EQ(compiles_with_new_cache(), 1);
  EXPECT_EQ(compiles_with_new_cache(), 0);
  const fs::path entry = files().at(0);
  std::fstream(entry, std::ios::in | std::ios::out).seekp(200) << "damage";
  EXPECT_EQ(compiles_with_new_cache(), 1);
  fs::resize_file(entry, 10);
  EXPECT_EQ(compiles_with_new_cache(), 1);
  fs::remove(entry);
  ASSERT_EQ(mkfifo(entry.c_str(), 0600), 0);
  EXPECT_EQ(compiles_with_new_cache(), 1);
  EXPECT_EQ(compiles_with_new_cache(), 0);
}

TEST_F(DiskCache, RebuildsAnEntryThatCannotBeLoaded) {
  compiles_with_new_cache();
  const fs::path entry = files().at(0);
  runtime::write_cache_entry(fs::relative(entry.parent_path(), folder.path()), entry.filename(),
                             std::string("symbol\0no object", 16));
  EXPECT_EQ(compiles_with_new_cache(), 1);
  EXPECT_EQ(compiles_with_new_cache(), 0);
}

TEST_F(DiskCache, TakesNoEntryForAnother) {
  runtime::write_cache_entry("section", "one", "content");
  fs::copy_file(folder.path() / "section/one", folder.path() / "section/two");
  EXPECT_EQ(runtime::read_cache_entry("section", "one"), "content");
  EXPECT_EQ(runtime::read_cache_entry("section", "two"), std::nullopt);
}

TEST_F(DiskCache, NeitherReadsNorWritesASectionThatOthersMayWrite) {
  runtime::write_cache_entry("section", "one", "content");
  fs::permissions(folder.path() / "section", fs::perms::others_write, fs::perm_options::add);
  EXPECT_EQ(runtime::read_cache_entry("section", "one"), std::nullopt);
  EXPECT_TRUE(runtime::list_cache_entries("section").empty());
  EXPECT_THROW(runtime::write_cache_entry("section", "two", "content"), FileError);
}

TEST_F(DiskCache, WorksWithoutAFolder) {
  std::ofstream(folder.path() / "kernels-v1") << "a file is in the way";
  EXPECT_EQ(compiles_with_new_cache(), 1);
  EXPECT_EQ(compiles_with_new_cache(), 1);
}

TEST_F(DiskCache, StaysWithinItsSizeAndKeepsWhatIsUsed) {
  const test::ScopedVariable size("TENURE_CACHE_SIZE", "64K");
  const std::string binary(900, 'x');
  const Hash favourite = hash_bytes("favourite");
  runtime::write_cached_binary(favourite, binary);
  for (int i = 0; i < 300; ++i) {
    // File times are coarse, so all are aged.
    for (const fs::path& file : files()) fs::last_write_time(file, fs::last_write_time(file) - std::chrono::seconds(1));
    ASSERT_EQ(runtime::read_cached_binary(favourite), binary) << i;
    runtime::write_cached_binary(hash_bytes(std::to_string(i)), binary);
  }
  std::uintmax_t total_bytes = 0;
  for (const fs::path& file : files()) total_bytes += fs::file_size(file);
  EXPECT_LE(total_bytes, 64 << 10);
  EXPECT_GE(total_bytes, 48 << 10);
}

TEST_F(DiskCache, NamesABadSize) {
  const test::ScopedVariable size("TENURE_CACHE_SIZE", "plenty");
  EXPECT_THROW(compiles_with_new_cache(), ValueError);
}

TEST(LruCache, DropsWhatWasUsedLongestAgo) {
  LruCache<int> cache(2);
  cache.insert({1}, std::make_shared<int>(1));
  cache.insert({2}, std::make_shared<int>(2));
  cache.find({1});
  cache.insert({3}, std::make_shared<int>(3));
  EXPECT_EQ(cache.find({2}), nullptr);
  EXPECT_EQ(*cache.find({1}) + *cache.find({3}), 4);
}

}  // namespace
}  // namespace tenure::testing
