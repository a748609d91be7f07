// The C++ side of tensor files. tests/python and tests/cli check the formats against NumPy and safetensors.

#include <fcntl.h>
#include <unistd.h>

#include <atomic>

#include "conformance/harness/device_test.hpp"
#include "support/scratch.hpp"

namespace tenure::test {
namespace {

class Files : public DeviceTest {
 protected:
  std::string path(const std::string& name) const { return folder_.path() / name; }
  Tensor counting(std::int64_t count) const { return arange(count, {.dtype = int32, .device = device()}); }

 private:
  ScratchFolder folder_;
};

INSTANTIATE_TEST_SUITE_P(, Files, testing::ValuesIn(variants({""}, true)),
                         [](const testing::TestParamInfo<Variant>& test) { return test.param.name; });

TEST_P(Files, AnArchiveListsAndReadsItsMembers) {
  save(path("a.safetensors"), {{"z", counting(3)}, {"a", counting(4) > 1}}, {.metadata = {{"step", "7"}}});
  const Archive archive(path("a.safetensors"));
  EXPECT_EQ(archive.format(), FileFormat::Safetensors);
  EXPECT_EQ(archive.names(), (std::vector<std::string>{"z", "a"}));
  EXPECT_EQ(archive.metadata(), (Metadata{{"step", "7"}}));
  EXPECT_EQ(archive.info("z").shape, Shape{3});
  const NamedTensors all = archive.read_all({.device = device()});
  EXPECT_EQ(all.at(0).second.to_vector<std::int32_t>(), (std::vector{0, 1, 2}));
  EXPECT_EQ(all.at(1).second.to_vector<bool>(), (std::vector{false, false, true, true}));
  EXPECT_THROW(archive.read("missing"), FileError);
  EXPECT_THROW(load(path("a.safetensors")), FileError);
  EXPECT_THROW(save(path("b.npz"), {{"a", counting(1)}, {"a", counting(2)}}), FileError);
}

TEST_P(Files, ProgressCountsEveryByteOnceAndCanEndATransfer) {
  constexpr std::int64_t count = 3'000'000;
  std::atomic<std::uint64_t> moved_bytes = 0;
  const Progress add = [&](std::uint64_t more_bytes) { moved_bytes += more_bytes; };
  const Progress cancel = [](std::uint64_t) { throw std::domain_error("cancelled"); };
  for (const std::string& name : {path("a.npy"), path("a.npz")}) {
    moved_bytes = 0;
    save(name, counting(count), {.progress = add});
    EXPECT_THROW(save(name, counting(5), {.progress = cancel}), std::domain_error);
    EXPECT_THROW(load(name, {.device = device(), .progress = cancel}), std::domain_error);
    EXPECT_EQ(load(name, {.device = device(), .progress = add})[-1].item<std::int32_t>(), count - 1);
    EXPECT_EQ(moved_bytes, 2 * count * sizeof(std::int32_t));
  }
}

TEST_P(Files, DeferredTensorsAreHeldOneAtATime) {
  constexpr std::int64_t count = 100'000;
  std::vector<DeferredTensor> tensors(8, {"", int32, {count}});
  for (int i = 0; i < 8; ++i) {
    tensors[i].name = std::to_string(i);
    tensors[i].make = [this, i] { return counting(count) + i; };
  }
  reset_stats(device());
  save_deferred(path("a.npz"), tensors);
  EXPECT_LT(stats(device()).peak_bytes - stats(device()).live_bytes, 2 * count * 4);

  tensors.back().shape = {count + 1};
  EXPECT_THROW(save_deferred(path("a.npz"), tensors), ValueError);
  EXPECT_EQ(Archive(path("a.npz")).read("7", {.device = device()})[1].item<std::int32_t>(), 8);
}

TEST_P(Files, AZarrStoreKeepsItsDescriptionAndStreams) {
  const Tensor x = reshape(counting(30'000), {100, 300});
  const DeferredTensor member{.name = "g/x",
                              .dtype = int32,
                              .shape = x.shape(),
                              .make = [&] { return x; },
                              .dimensions = {"y", "x"},
                              .attributes = {{"units", R"("K")"}}};
  save_deferred(path("a.zarr"), {member},
                {.compress = true, .zarr = {.codec = "gzip", .chunks = {7, 64}, .shards = {14, 128}}});
  const Archive archive(path("a.zarr"));
  const MemberInfo info = archive.info("g/x");
  EXPECT_EQ(std::tie(info.dimensions, info.attributes), std::tie(member.dimensions, member.attributes));
  EXPECT_EQ(info.chunks, (Shape{7, 64}));
  for (const LoadMode mode : {LoadMode::Copy, LoadMode::Stream}) {
    const Tensor read = archive.read("g/x", {.device = device(), .mode = mode});
    EXPECT_EQ((read.index({slice(13, 15), slice(63, 200, 70)}).to_vector<std::int32_t>()),
              (std::vector{3963, 4033, 4263, 4333}));
    EXPECT_EQ(sum(read).item<std::int64_t>(), 29'999 * 15'000);
  }
}

TEST_P(Files, AnArrayThatGivesSlicesStreams) {
  const auto read = [](const Shape& starts, const Shape& extents, const Shape& steps, std::span<std::byte> elements) {
    for (std::int64_t i = 0; i < extents[0]; ++i)
      elements[i] = static_cast<std::byte>((starts[0] + i * steps[0]) % 100);
  };
  const Tensor x =
      load(SlicedArray{"ramp", uint8, {200'000}, {}, read}, {.device = device(), .mode = LoadMode::Stream});
  EXPECT_EQ(x[slice(98, 105, 3)].to_vector<std::uint8_t>(), (std::vector<std::uint8_t>{98, 1, 4}));
  EXPECT_EQ(sum(x, {.dtype = int64}).item<std::int64_t>(), 2000 * 4950);
}

TEST_P(Files, APipeCarriesOneArrayAfterAnother) {
  std::array<int, 2> ends{};
  ASSERT_EQ(::pipe2(ends.data(), O_NONBLOCK), 0);
  for (const std::int64_t count : {0, 2}) save(OpenFile{ends[1], "pipe"}, counting(count));
  for (const std::int64_t count : {0, 2})
    EXPECT_EQ(Archive(OpenFile{ends[0], "pipe"}).read("", {.device = device()}).size(), count);
  for (const int end : ends) ::close(end);
}

}  // namespace
}  // namespace tenure::test
