#include <array>
#include <cfenv>
#include <functional>
#include <latch>
#include <thread>

#include "conformance/harness/device_test.hpp"
#include "support/new_process.hpp"

namespace tenure::test {
namespace {

constexpr int thread_count = 4;

/// Starts `work` on all threads at the same moment.
void in_parallel(const std::function<void(int thread)>& work) {
  std::latch start(thread_count);
  std::vector<std::jthread> threads;
  threads.reserve(thread_count);
  for (int thread = 0; thread < thread_count; ++thread) {
    threads.emplace_back([&, thread] {
      start.arrive_and_wait();
      EXPECT_NO_THROW(work(thread));
    });
  }
}

TENURE_RUNTIME_SUITE(Threads);

TEST_P(Threads, ReadOnePendingTensorTogether) {
  const Twin x = integers(int32, {150, 301});
  for (int round = 0; round < 30; ++round) {
    const Twin shared = (x + round).cumulative_sum(1);
    in_parallel([&](int) { EXPECT_TRUE(matches(shared)); });
  }
}

TEST_P(Threads, BuildOnOnePendingTensor) {
  const Twin x = integers(float32, {70, 70});
  for (int round = 0; round < 30; ++round) {
    const Twin shared = x * 2 + round;
    in_parallel([&](int thread) {
      const Twin own = shared + thread;
      EXPECT_TRUE(matches(thread % 2 == 0 ? own.reduce(Fold::Sum, 0) : own.transpose().matmul(x), same_value));
      EXPECT_TRUE(matches(shared.index({thread})));
    });
  }
}

TEST_P(Threads, RunLongLoopsAndReturnAllTheirMemory) {
  const Twin x = integers(int64, {500});
  const std::int64_t live_bytes = stats(device()).live_bytes;
  in_parallel([&](int thread) {
    Tensor total = x.tensor;
    for (int step = 0; step < 3000; ++step) total = total + thread;
    EXPECT_TRUE(matches(total, (x + 3000 * thread).host));
  });
  synchronize(device());
  EXPECT_EQ(stats(device()).live_bytes, live_bytes);
}

TEST_P(Threads, TakeOverWhatOthersLeftPending) {
  const Twin x = integers(int64, {9000});
  std::array<std::vector<Tensor>, thread_count> logs;
  for (int round = 0; round < 12; ++round) {
    in_parallel([&](int thread) {
      // A copy that is written in place, small work on it, and large work that is left pending.
      Tensor own = x.tensor + thread;
      for (int step = 0; step < 20; ++step) own.set({slice(0, 10)}, own[slice(0, 10)] + 1);
      logs.at(static_cast<std::size_t>(thread)).push_back(sum(own - x.tensor));
    });
  }
  in_parallel([&](int) {
    for (int thread = 0; thread < thread_count; ++thread) {
      for (const Tensor& total : logs.at(static_cast<std::size_t>(thread)))
        EXPECT_EQ(total.item<std::int64_t>(), 9000 * thread + 200);
    }
  });
}

TEST_P(Threads, CompileANewExpressionOnlyOnce) {
  constexpr int expression_count = 3;
  const NewProcess process([&] {
    std::vector<Twin> values;
    values.reserve(thread_count);
    for (int thread = 0; thread < thread_count; ++thread) values.push_back(integers(int32, {100'003}));
    reset_stats(device());
    for (int length = 1; length <= expression_count; ++length) {
      in_parallel([&](int thread) {
        Twin own = values.at(static_cast<std::size_t>(thread));
        for (int step = 0; step < length; ++step) own = own * 3 + 1;
        eval(own.tensor);
        EXPECT_TRUE(matches(own));
      });
    }
    return Report{{"compiles", stats(device()).compiles}};
  });
  EXPECT_EQ(process.run().at("compiles"), expression_count);
}

TEST_P(Threads, TransferLargeTensorsTogether) {
  in_parallel([&](int thread) {
    std::vector<std::int32_t> values(3'000'001);
    for (std::size_t at = 0; at < values.size(); ++at) values[at] = static_cast<std::int32_t>(at) * (thread + 1);
    const Tensor x = asarray(values, {static_cast<std::int64_t>(values.size())}, on_device());
    EXPECT_TRUE((-(-x)).to_vector<std::int32_t>() == values);
  });
}

std::int64_t digest(const Tensor& x) {
  const std::vector<float> values = x.to_vector<float>();
  const std::string_view bytes(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(float));
  return static_cast<std::int64_t>(std::hash<std::string_view>()(bytes));
}

TEST_P(Threads, TheirNumberChangesNoBit) {
  if (is_sampled()) GTEST_SKIP() << "too long for a sample";
  const NewProcess process([&] {
    const Tensor flat = noise({3 * 1009 * 1013});
    Report digests = {{"sum", digest(sum(flat))},
                      {"chain", digest(flat * flat + sin(flat * 1e5) * 2)},
                      {"cumulative_sum", digest(cumulative_sum(flat))},
                      {"dot", digest(matmul(flat, flat))}};
    for (const std::int64_t rows : {3, 3 * 1009, 1009 * 1013}) {
      const Tensor x = reshape(flat, {rows, -1});
      for (const std::int64_t axis : {0, 1}) {
        const std::string suffix = "_" + std::to_string(rows) + "_" + std::to_string(axis);
        const Tensor e = exp(x - max(x, {.axis = axis, .keepdims = true}));
        digests["sum" + suffix] = digest(sum(x, {.axis = axis}));
        digests["var" + suffix] = digest(var(x, {.axis = axis}));
        digests["softmax" + suffix] = digest(e / sum(e, {.axis = axis, .keepdims = true}));
        digests["cumulative_sum" + suffix] = digest(cumulative_sum(x, {.axis = axis}));
      }
    }
    const Tensor matrix = reshape(flat, {-1, 1013});
    digests["matmul"] = digest(matmul(matrix[slice(0, 1031)], matrix_transpose(matrix[slice(1, 778)])));
    digests["matvec"] = digest(matmul(matrix, matrix[0]));
    return digests;
  });
  const Report alone = process.run({{"TENURE_THREADS", "1"}});
  for (const char* count : {"2", "5"}) {
    const Report shared = process.run({{"TENURE_THREADS", count}});
    for (const auto& [name, value] : alone) EXPECT_EQ(shared.at(name), value) << name << " on " << count << " threads";
  }
}

TEST_P(Threads, TheCallersRoundingModeChangesNoBit) {
  const Twin x = reals(float32, {300, 300});
  const auto compute = [&] { return (x.tensor / 3 + matmul(x.tensor, x.tensor)).to_vector<float>(); };
  const std::vector<float> expected = compute();
  std::fesetround(FE_UPWARD);
  const std::vector<float> rounded_up = compute();
  EXPECT_EQ(std::fegetround(), FE_UPWARD);
  std::fesetround(FE_TONEAREST);
  EXPECT_TRUE(rounded_up == expected);
}

/// As a library that was linked with -ffast-math does when it is loaded.
void flush_subnormals() {
  std::fenv_t environment{};
  std::fegetenv(&environment);
#if defined(__x86_64__)
  environment.__mxcsr |= 0x8040;
#else
  environment.__fpcr |= 1U << 24;
#endif
  std::fesetenv(&environment);
}

TEST_P(Threads, TheCallersFlushingOfSubnormalsChangesNoBit) {
  // One is interpreted, and the other takes a kernel.
  for (const std::int64_t length : {4, 100000}) {
    const Tensor x = noise({length});
    const auto compute = [&] { return (x * 0x1p-70 * 0x1p-70).to_vector<float>(); };
    const std::vector<float> expected = compute();
    flush_subnormals();
    const std::vector<float> flushed = compute();
    const volatile float smallest_normal = 0x1p-126F;
    EXPECT_EQ(smallest_normal / 2, 0);
    std::fesetenv(FE_DFL_ENV);
    EXPECT_TRUE(flushed == expected) << length;
  }
}

}  // namespace
}  // namespace tenure::test
