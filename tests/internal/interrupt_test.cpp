// An evaluation that stops half way must leave every tensor with its value, though it may have overwritten memory.
#include <gtest/gtest.h>

#include "internal/test_backend.hpp"
#include "library/ops/update.hpp"
#include "runtime/streams/immediate_queue.hpp"
#include "tenure/tenure.hpp"

namespace tenure::testing {
namespace {

class FailingQueue final : public runtime::ImmediateQueue {
 public:
  /// `stops_late`: after the kernel has run, as an interrupt may.
  FailingQueue(std::unique_ptr<runtime::Queue> inner, int& launches_left, bool stops_late)
      : inner_(std::move(inner)), launches_left_(launches_left), stops_late_(stops_late) {}

  void launch(const runtime::LoadedKernel& kernel, std::int64_t groups, std::span<const std::uint64_t> words) override {
    const bool stops = launches_left_-- == 0;
    if (!stops || stops_late_) inner_->launch(kernel, groups, words);
    if (stops) throw DeviceError("stopped");
  }

  void upload(runtime::Address to, std::span<const std::byte> from) override { inner_->upload(to, from); }
  void download(std::span<std::byte> to, runtime::Address from) override { inner_->download(to, from); }

 private:
  std::unique_ptr<runtime::Queue> inner_;
  int& launches_left_;
  bool stops_late_;
};

struct FailingBackend final : ForwardingBackend {
  FailingBackend(int& launches_left, bool stops_late) : launches_left(launches_left), stops_late(stops_late) {}

  std::unique_ptr<runtime::Queue> make_queue() override {
    return std::make_unique<FailingQueue>(ForwardingBackend::make_queue(), launches_left, stops_late);
  }

  int& launches_left;
  bool stops_late;
};

/// Stops at each launch in turn, and gives their count. Additions in place show if they are made twice.
int stop_everywhere(bool overwrites_input, bool stops_late) {
  constexpr std::int64_t length = 100'000;
  int stops = 0;
  for (bool stopped = true; stopped; ++stops) {
    int launches_left = -1;
    TestContext context(Device("cpu"), std::make_unique<FailingBackend>(launches_left, stops_late));
    const auto [x, total] = [&] {
      Tensor x = core::iota({length}, context) + 0;
      if (overwrites_input) eval(x);
      const Tensor ones = core::filled("test", {10}, 1, int64, context);
      for (int round = 0; round < 3; ++round) x = ops::update(x, {}, ones, core::iota({10}, context), ir::Op::Add);
      return std::pair(x * 2, sum(x));
    }();

    launches_left = stops;
    stopped = false;
    try {
      eval(x, total);
    } catch (const DeviceError&) {
      stopped = true;
    }
    launches_left = -1;
    EXPECT_EQ(total.item<std::int64_t>(), length * (length - 1) / 2 + 30) << stops;
    EXPECT_EQ(x[slice(8, 12)].to_vector<std::int64_t>(), (std::vector<std::int64_t>{22, 24, 20, 22})) << stops;
  }
  return stops - 1;
}

TEST(StoppedEvaluation, KeepsWhatHasOverwrittenAnInput) { EXPECT_GE(stop_everywhere(true, false), 5); }
TEST(StoppedEvaluation, RecomputesABaseThatIsHalfOverwritten) { EXPECT_GE(stop_everywhere(false, true), 6); }

}  // namespace
}  // namespace tenure::testing
