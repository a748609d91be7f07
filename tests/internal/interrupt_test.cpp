// An evaluation that stops half way must leave every tensor with its value, though it may have overwritten memory.
#include <gtest/gtest.h>

#include "internal/test_backend.hpp"
#include "tenure/tenure.hpp"

namespace tenure::testing {
namespace {

class FailingQueue final : public runtime::Queue {
 public:
  FailingQueue(std::unique_ptr<runtime::Queue> inner, int& launches_left)
      : inner_(std::move(inner)), launches_left_(launches_left) {}

  void launch(const runtime::LoadedKernel& kernel, std::int64_t groups, std::span<const std::uint64_t> words) override {
    if (launches_left_-- == 0) throw DeviceError("stopped");
    inner_->launch(kernel, groups, words);
  }

  void matmul(const runtime::MatmulCall& call) override { inner_->matmul(call); }
  void upload(runtime::Address to, std::span<const std::byte> from) override { inner_->upload(to, from); }
  void download(std::span<std::byte> to, runtime::Address from) override { inner_->download(to, from); }
  Mark mark() override { return 1; }
  void wait(Mark) override {}

 private:
  std::unique_ptr<runtime::Queue> inner_;
  int& launches_left_;
};

struct FailingBackend final : ForwardingBackend {
  explicit FailingBackend(int& launches_left) : launches_left(launches_left) {}

  std::unique_ptr<runtime::Queue> make_queue() override {
    return std::make_unique<FailingQueue>(ForwardingBackend::make_queue(), launches_left);
  }

  int& launches_left;
};

TEST(StoppedEvaluation, IsTakenUpAgainAfterAnyLaunch) {
  constexpr std::int64_t length = 100'000;
  int stops = 0;
  for (bool stopped = true; stopped; ++stops) {
    int launches_left = -1;
    runtime::Context context(Device("cpu"), std::make_unique<FailingBackend>(launches_left));
    // Additions in place show if they are made twice.
    const auto [x, total] = [&] {
      Tensor x = ops::iota({length}, context) + 0;
      eval(x);
      const Tensor places = ops::iota({10}, context);
      for (int round = 0; round < 3; ++round) x = scatter_add(x, places, 1);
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
  EXPECT_GT(stops, 5);
}

}  // namespace
}  // namespace tenure::testing
