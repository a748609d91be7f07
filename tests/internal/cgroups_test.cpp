// On made-up trees of `proc` and `sys`.

#include "runtime/memory/cgroups.hpp"

#include <gtest/gtest.h>
#include <sys/mman.h>

#include <cstring>
#include <fstream>

#include "base/constants.hpp"
#include "runtime/memory/cgroup_guard.hpp"
#include "support/scratch.hpp"

namespace tenure::test {
namespace {

struct Cgroups : ::testing::Test {
  void write(const std::string& name, const std::string& content) const {
    std::filesystem::create_directories((root.path() / name).parent_path());
    std::ofstream(root.path() / name) << content << "\n";
  }

  void join_version2(const std::string& group) const {
    write("proc/self/cgroup", "0::" + group);
    write("proc/self/mountinfo", "30 23 0:26 / /sys/fs/cgroup rw shared:4 - cgroup2 cgroup2 rw,nsdelegate");
  }

  /// As on a hybrid system, where version 2 is mounted too, but has no controllers.
  void join_version1(const std::string& group, const std::string& mounted_group) const {
    write("proc/self/cgroup", "5:cpuset:/other\n4:memory:" + group + "\n3:cpu,cpuacct:" + group + "\n0::/");
    write("proc/self/mountinfo",
          "30 23 0:26 / /sys/fs/cgroup/unified rw - cgroup2 cgroup2 rw\n"
          "31 23 0:27 " +
              mounted_group +
              " /sys/fs/cgroup/cpu,cpuacct rw - cgroup cgroup rw,cpu,cpuacct\n"
              "32 23 0:28 " +
              mounted_group +
              " /sys/fs/cgroup/memory rw - cgroup cgroup rw,memory\n"
              "33 23 0:29 / /sys/fs/cgroup/cpuset rw - cgroup cgroup rw,cpuset");
  }

  static std::string mib(std::uint64_t count) { return std::to_string(count * mebibyte); }
  runtime::CgroupMemory memory() const { return runtime::CgroupMemory(root.path()); }

  const ScratchFolder root;
};

TEST_F(Cgroups, MayBeAbsentOrUnlimited) {
  EXPECT_EQ(memory().limit_bytes(), std::nullopt);
  join_version2("/job");
  write("sys/fs/cgroup/job/memory.max", "max");
  write("sys/fs/cgroup/job/cpu.max", "max 100000");
  EXPECT_EQ(memory().limit_bytes(), std::nullopt);
  EXPECT_EQ(runtime::cgroup_cores(root.path()), std::nullopt);
  join_version1("/", "/");
  write("sys/fs/cgroup/memory/memory.limit_in_bytes", "9223372036854771712");
  write("sys/fs/cgroup/memory/memory.stat", "hierarchical_memory_limit 9223372036854771712");
  write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "-1");
  write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000");
  EXPECT_EQ(memory().limit_bytes(), std::nullopt);
  EXPECT_EQ(runtime::cgroup_cores(root.path()), std::nullopt);
}

TEST_F(Cgroups, TheLeastLimitAndTheLeastRoomMayBeThoseOfDifferentGroups) {
  join_version2("/job/step:1");
  write("sys/fs/cgroup/job/memory.max", mib(1024));
  write("sys/fs/cgroup/job/memory.stat", "anon " + mib(800) + "\nfile " + mib(200) + "\nshmem " + mib(100));
  write("sys/fs/cgroup/job/cpu.max", "250000 100000");
  write("sys/fs/cgroup/job/step:1/memory.max", mib(512));
  write("sys/fs/cgroup/job/step:1/cpu.max", "800000 100000");
  EXPECT_EQ(memory().limit_bytes(), 512 * mebibyte);
  EXPECT_EQ(memory().room_bytes(), (1024 - 900 - 20) * mebibyte);
  EXPECT_EQ(runtime::cgroup_cores(root.path()), 3);
}

TEST_F(Cgroups, Version1IsNested) {
  join_version1("/slurm/job/step", "/");
  write("sys/fs/cgroup/memory/slurm/job/memory.limit_in_bytes", mib(256));
  write("sys/fs/cgroup/memory/slurm/job/memory.stat", "rss 0\ntotal_rss " + mib(100));
  write("sys/fs/cgroup/memory/slurm/job/step/memory.limit_in_bytes", mib(512));
  write("sys/fs/cgroup/cpu,cpuacct/slurm/job/cpu.cfs_quota_us", "150000");
  write("sys/fs/cgroup/cpu,cpuacct/slurm/job/cpu.cfs_period_us", "100000");
  EXPECT_EQ(memory().limit_bytes(), 256 * mebibyte);
  EXPECT_EQ(memory().room_bytes(), (256 - 100 - 17) * mebibyte);
  EXPECT_EQ(runtime::cgroup_cores(root.path()), 2);
}

TEST_F(Cgroups, AContainerMountsOnlyItsOwnGroup) {
  join_version1("/pod/my box/inner", "/pod/my\\040box");
  write("sys/fs/cgroup/memory/memory.limit_in_bytes", mib(512));
  EXPECT_EQ(memory().limit_bytes(), 512 * mebibyte);
  write("sys/fs/cgroup/memory/inner/memory.limit_in_bytes", mib(256));
  EXPECT_EQ(memory().limit_bytes(), 256 * mebibyte);
  write("sys/fs/cgroup/memory/inner/memory.stat", "hierarchical_memory_limit " + mib(128));
  EXPECT_EQ(memory().limit_bytes(), 128 * mebibyte);
  join_version1("/elsewhere", "/pod/box");
  EXPECT_EQ(memory().limit_bytes(), 512 * mebibyte);
}

TEST_F(Cgroups, TheGuardCountsABlockUntilTheGroupDoes) {
  join_version2("/");
  write("sys/fs/cgroup/memory.max", mib(40));
  const runtime::CgroupMemory limits = memory();
  runtime::CgroupGuard guard(limits);
  constexpr std::size_t size_bytes = 16 * mebibyte;
  ASSERT_TRUE(guard.admits(size_bytes));
  void* block = mmap(nullptr, size_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  guard.note_allocated(reinterpret_cast<runtime::Address>(block), size_bytes);
  EXPECT_FALSE(guard.admits(size_bytes));

  std::memset(block, 1, size_bytes);
  write("sys/fs/cgroup/memory.stat", "anon " + mib(16));
  EXPECT_FALSE(guard.admits(size_bytes));
  EXPECT_TRUE(guard.admits(6 * mebibyte));
  munmap(block, size_bytes);
}

TEST_F(Cgroups, TheGuardAddsUpSmallBlocks) {
  join_version2("/");
  write("sys/fs/cgroup/memory.max", mib(40));
  write("sys/fs/cgroup/memory.stat", "anon " + mib(30));
  const runtime::CgroupMemory limits = memory();
  runtime::CgroupGuard guard(limits);
  std::size_t admitted_bytes = 0;
  while (admitted_bytes < 10 * mebibyte && guard.admits(1024)) admitted_bytes += 1024;
  EXPECT_GT(admitted_bytes, mebibyte);
  EXPECT_LT(admitted_bytes, 10 * mebibyte);
}

}  // namespace
}  // namespace tenure::test
