// What fusion and the caches promise, read from the counters and never from a clock.

#include <fstream>

#include "conformance/harness/device_test.hpp"
#include "support/new_process.hpp"

namespace tenure::test {
namespace {

using Tensors = std::vector<Tensor>;

struct Workload {
  const char* name;
  /// `size` is the extent of the long axis.
  std::vector<Shape> (*shapes)(std::int64_t size);
  /// The expression, with `scale` as a scalar in it.
  Tensor (*run)(const Tensors& inputs, double scale);
};

std::vector<Shape> one_matrix(std::int64_t size) { return {{size, 512}}; }

Tensor scaled_softmax(const Tensors& inputs, double scale) {
  const Tensor x = inputs[0] * scale;
  const Tensor e = exp(x - max(x, {.axis = 1, .keepdims = true}));
  return e / sum(e, {.axis = 1, .keepdims = true});
}

Tensor stencil(const Tensors& inputs, double scale) {
  const Tensor& x = inputs[0];
  const Slice inner = slice(1, -1);
  return scale * (x.index({slice(none, -2), inner}) + x.index({slice(2, none), inner}) +
                  x.index({inner, slice(none, -2)}) + x.index({inner, slice(2, none)}));
}

Tensor nearest(const Tensors& inputs, double scale) {
  const Tensor offsets = inputs[0].index({slice(), newaxis}) - inputs[1][newaxis] * scale;
  return argmin(sum(pow(offsets, 2), {.axis = 2}), {.axis = 1});
}

const std::vector<Workload> workloads = {
    {"chain", [](std::int64_t size) { return std::vector<Shape>(3, {size * 512}); },
     [](const Tensors& x, double scale) { return x[0] * x[1] + sin(x[2]) * scale; }},
    {"softmax", one_matrix, scaled_softmax},
    {"rowdot",
     [](std::int64_t size) {
       return std::vector<Shape>{{size * 2, 256}, {256}};
     },
     [](const Tensors& x, double scale) { return sum(x[0] * x[1], {.axis = 1}) * scale; }},
    {"stencil", one_matrix, stencil},
    {"nearest",
     [](std::int64_t size) {
       return std::vector<Shape>{{size * 32, 16}, {64, 16}};
     },
     nearest},
    {"sum_axis0", one_matrix, [](const Tensors& x, double scale) { return sum(x[0] * scale, {.axis = 0}); }},
    {"transpose", one_matrix,
     [](const Tensors& x, double scale) { return contiguous(matrix_transpose(x[0]) * scale); }},
    {"cumsum", [](std::int64_t size) { return std::vector<Shape>{{size * 512}}; },
     [](const Tensors& x, double scale) { return cumulative_sum(x[0] * scale); }},
};

std::int64_t bytes_of(const Tensor& x) { return x.size() * static_cast<std::int64_t>(itemsize(x.dtype())); }

/// What evaluating `result` does. `peak_bytes` counts from the memory that was live before.
Stats cost_of(const Tensor& result) {
  reset_stats(result.device());
  const std::int64_t live_bytes = stats(result.device()).live_bytes;
  eval(result);
  synchronize(result.device());
  Stats cost = stats(result.device());
  cost.peak_bytes -= live_bytes;
  return cost;
}

class WorkloadTest : public DeviceTest {
 protected:
  Tensors inputs(std::int64_t size) {
    Tensors tensors;
    for (const Shape& shape : workloads[row()].shapes(size)) tensors.push_back(noise(shape));
    eval(tensors);
    return tensors;
  }

  static Tensor run(const Tensors& tensors, double scale = 2) { return workloads[row()].run(tensors, scale); }
};

TENURE_DEVICE_FIXTURE(WorkloadTest, names_of(workloads));

TEST_P(WorkloadTest, NeedsNoTemporaryOfTheInputsSize) {
  const Tensors held = inputs(3000);
  const Tensor result = run(held);
  const Stats cost = cost_of(result);
  EXPECT_GE(cost.peak_bytes, bytes_of(result));
  EXPECT_LT(cost.peak_bytes - bytes_of(result), bytes_of(held[0]) / 4) << explain(run(held));
}

TEST_P(WorkloadTest, RepeatsWithoutPlanningOrCompiling) {
  eval(run(inputs(300)));
  const Stats cost = cost_of(run(inputs(300), 3.5));
  EXPECT_GE(cost.launches, 1);
  EXPECT_EQ(cost.plans, 0);
  EXPECT_EQ(cost.compiles, 0);
  // On cpu, a small part of the work may be interpreted.
  EXPECT_GE(cost.cache_hits, std::max<std::int64_t>(cost.launches - 1, 1));
}

TEST_P(WorkloadTest, CompilesOnceForNearbySizesAllScalarsAndLaterProcesses) {
  const NewProcess process([&] {
    const Stats first = cost_of(run(inputs(1200)));
    std::int64_t later_compiles = 0;
    for (const std::int64_t size : {1204, 1216, 1300})
      later_compiles += cost_of(run(inputs(is_pjrt() ? 1200 : size))).compiles;
    const Tensors held = inputs(1200);
    for (const double scale : {0.0, 1.0, -1.0, 0.5, 1e30, nan}) later_compiles += cost_of(run(held, scale)).compiles;
    return Report{{"plans", first.plans}, {"first", first.compiles}, {"later", later_compiles}};
  });
  const Report cold = process.run();
  EXPECT_EQ(cold.at("plans"), 1);
  EXPECT_GE(cold.at("first"), 1);
  EXPECT_EQ(cold.at("later"), 0);
  const Report warm = process.run();
  EXPECT_EQ(warm.at("first") + warm.at("later"), 0);
}

TENURE_DEVICE_SUITE(Counters);

TEST_P(Counters, ChainIsOneLaunchAndWaitsForARead) {
  const Tensors inputs = {noise({100'003}), noise({100'003}), noise({100'003})};
  reset_stats(device());
  const Tensor result = inputs[0] * inputs[1] + sin(inputs[2]) * 2;
  EXPECT_NE(explain(result), "");
  EXPECT_EQ(stats(device()).launches, 0);
  EXPECT_EQ(stats(device()).compiles, 0);
  const Stats cost = cost_of(result);
  EXPECT_EQ(cost.launches, 1);
  EXPECT_EQ(cost.submissions, 1);
  EXPECT_EQ(cost_of(result).launches, 0);
}

TEST_P(Counters, SoftmaxDoesNotStoreAnIntermediateThatIsStillHeld) {
  const Tensor x = noise({1000, 4096});
  const Tensor e = exp(x - max(x, {.axis = 1, .keepdims = true}));
  const Tensor result = e / sum(e, {.axis = 1, .keepdims = true});
  EXPECT_LT(cost_of(result).peak_bytes - bytes_of(result), bytes_of(x) / 4);
  EXPECT_EQ(max(e).item<float>(), 1);
}

TEST_P(Counters, ResultsOverOneIndexSpaceShareALaunch) {
  const Tensor x = noise({5000});
  reset_stats(device());
  eval(x + 1, x * x, x > 0);
  EXPECT_EQ(stats(device()).launches, 1);
}

TEST_P(Counters, AHeldValueIsNotRecomputedForEver) {
  const Tensor held = tanh(noise({5000})) * 3;
  for (int use = 0; use < 8; ++use) eval(held + use);
  EXPECT_EQ(cost_of(held).launches, 0);
}

TEST_P(Counters, ALoopThatReadsEachStepDoesConstantWork) {
  Tensor x = zeros({1000}, on_device(int32));
  for (int step = 1; step <= 300; ++step) {
    if (step == 100) reset_stats(device());
    x = x + 1;
    ASSERT_EQ(max(x).item<std::int32_t>(), step);
  }
  // Recomputing the whole history would give a new graph at every step.
  EXPECT_EQ(stats(device()).plans, 0);
}

TEST_P(Counters, SoDoesALoopOnALargeValueThatWasMadeFromLittle) {
  constexpr std::int64_t side = 2100;
  const Tensor line = zeros({side}, on_device(int32));
  for (Tensor x : {zeros({side, side}, on_device(int32)), expand_dims(line, 1) + line}) {
    for (int step = 1; step <= 24; ++step) {
      if (step == 12) reset_stats(device());
      x = x + 1;
      ASSERT_EQ(max(x).item<std::int32_t>(), step);
    }
    EXPECT_EQ(stats(device()).plans, 0);
  }
}

TEST_P(Counters, PendingWorkDoesNotHoardTensorsThatWereLetGo) {
  constexpr std::int64_t length = 1 << 20;
  const auto term = [&](int value) { return asarray(std::vector(length, value), {length}, on_device()); };
  reset_stats(device());
  const std::int64_t live_before = stats(device()).live_bytes;

  Tensor total = term(0);
  Tensors means;
  for (int value = 1; value <= 40; ++value) total = total + term(value);
  EXPECT_EQ(min(total).item<int>(), 820);
  for (int value = 0; value < 40; ++value) means.push_back(mean(term(value)));
  for (int value = 0; value < 40; ++value) EXPECT_EQ(means[value].item<double>(), value);
  // Forty terms take 160 MiB.
  EXPECT_LE(stats(device()).peak_bytes - live_before, 64 << 20);
}

TEST_P(Counters, WorkThatWouldMakeAHugeKernelIsCut) {
  if (is_pjrt()) GTEST_SKIP() << "the plugin chooses the kernels";
  const auto launches_of = [&](const Tensor& result) {
    reset_stats(device());
    eval(result);
    return stats(device()).launches;
  };
  const Twin x = integers(int32, {16, 600});
  Tensor passes = x.tensor;
  for (int pass = 0; pass < 30; ++pass) passes = passes - max(passes, {.axis = 1, .keepdims = true}) + 4;
  EXPECT_GE(launches_of(passes), 4);
  EXPECT_TRUE(matches(passes, x.host));

  Tensor costly = noise({400, 1}) * noise({90});
  for (int step = 0; step < 20; ++step) costly = exp(-costly * costly);
  EXPECT_EQ(launches_of(costly[slice(0, 300)] + costly[slice(1, 301)] + costly[slice(2, 302)]), 2);
}

TEST_P(Counters, MemoryGoesWithTheLastHandle) {
  const std::int64_t before = stats(device()).live_bytes;
  {
    const Tensor result = noise({mebibyte}) + noise({mebibyte});
    eval(result);
    synchronize(device());
    const std::int64_t held_bytes = stats(device()).live_bytes - before;
    EXPECT_GE(held_bytes, bytes_of(result));
    EXPECT_LT(held_bytes, 2 * bytes_of(result));
  }
  EXPECT_EQ(stats(device()).live_bytes, before);
  EXPECT_EQ(stats(device()).pooled_bytes > 0, !is_pjrt());
}

TEST_P(Counters, CachesTellApartWhatDiffersOnlyInLayoutOrSharing) {
  const Twin a = integers(int32, {40, 40}, -999, 999);
  const Twin b = integers(int32, {40, 40}, -999, 999);
  const Twin wide = integers(int32, {80, 80}, -999, 999);
  for (const Twin& other :
       {b, a, a.transpose(), b.index({every(-1)}), b.index({0}).broadcast({40, 40}), integers(uint32, {40, 40}),
        integers(float32, {40, 40}), wide.index({slice(0, 40), slice(0, 40)}), wide.index({slice(0, 40), slice(1, 41)}),
        wide.index({slice(4, 44), slice(0, 40)}), wide.index({every(2), every(2)})}) {
    EXPECT_TRUE(matches(a - other));
    EXPECT_TRUE(matches(other - a));
  }
  // Equal scalars must not be taken for one argument when the plan is used again.
  EXPECT_TRUE(matches(a * 2 + 2));
  EXPECT_TRUE(matches(a * 2 + 3));
}

/// A line of /proc/self/status, such as "VmRSS:".
std::int64_t status_bytes(std::string_view key) {
  std::ifstream status("/proc/self/status");
  for (std::string word; status >> word;) {
    if (std::int64_t kibibytes = 0; word == key && status >> kibibytes) return kibibytes * 1024;
  }
  throw std::runtime_error("the process's status lacks " + std::string(key));
}

/// What `work` costs in a process that has already loaded the device's compiler.
Report growth_of(const Device& device, const std::function<void()>& work) {
  eval(arange(50000, {.device = device}) * 3);
  // A plugin's compiler takes more memory for a long program than the runtime may.
  if (device.kind() == "pjrt") {
    Tensor x = arange(999, {.dtype = float32, .device = device});
    for (int step = 0; step < 5000; ++step) x = x + 1;
    eval(x);
  }
  synchronize(device);
  reset_stats(device);
  const std::int64_t live_bytes = stats(device).live_bytes;
  const std::int64_t resident_bytes = status_bytes("VmRSS:");
  work();
  return {{"compiles", stats(device).compiles},
          {"launches", stats(device).launches},
          {"device_bytes", stats(device).peak_bytes - live_bytes},
          {"resident_bytes", status_bytes("VmHWM:") - resident_bytes}};
}

void expect_bounded(const Report& growth) {
  EXPECT_GE(growth.at("launches"), 1);
  EXPECT_LE(growth.at("compiles"), 20);
  EXPECT_LE(growth.at("device_bytes"), 64 * mebibyte);
#ifndef TENURE_TEST_SANITIZED  // ASan pads every allocation, and holds freed ones back.
  EXPECT_LE(growth.at("resident_bytes"), 64 * mebibyte);
#endif
}

TEST_P(Counters, AMillionIncrementsStayBounded) {
  const NewProcess process([&] {
    const Twin start = integers(float32, {1000});
    return growth_of(device(), [&] {
      Tensor x = start.tensor;
      for (int step = 0; step < 1'000'000; ++step) x = x + 1;
      EXPECT_TRUE(matches(x, (start + 1'000'000).host));
    });
  });
  expect_bounded(process.run());
}

TEST_P(Counters, ASumOfAThousandTensorsStaysBounded) {
  const NewProcess process([&] {
    // Large enough that keeping every partial sum would pass the limit.
    constexpr std::int64_t length = 32768;
    Tensors terms;
    for (int term = 0; term < 1000; ++term) {
      terms.push_back(asarray(std::vector(length, static_cast<float>(term)), {length}, on_device()));
    }
    return growth_of(device(), [&] {
      Tensor total = zeros({length}, on_device(float32));
      for (const Tensor& term : terms) total = total + term;
      EXPECT_TRUE(matches(total, reference::broadcast({float32, {}, {499'500}}, {length})));
    });
  });
  expect_bounded(process.run());
}

TEST_P(Counters, AGraphLetsGoOfBuffersThatWereDroppedAfterItReadThem) {
  const std::int64_t live_bytes = stats(device()).live_bytes;
  Tensors terms;
  while (terms.size() < 10) terms.push_back(asarray(std::vector(mebibyte, 2.0F), {mebibyte}, on_device()));
  Tensor total = terms[0];
  for (const Tensor& term : terms) total = total + term;
  terms.clear();
  total = total - 20;
  synchronize(device());
  EXPECT_LE(stats(device()).live_bytes - live_bytes, 4 * mebibyte);
  EXPECT_EQ(total[-1].item<float>(), 2);
}

TEST_P(Counters, LongChainsOfViewsAndSharedOperands) {
  const Twin start = integers(int64, {4, 6});
  Tensor view = start.tensor + 0;
  for (int step = 0; step < 200'000; ++step) view = flip(matrix_transpose(view));
  EXPECT_TRUE(matches(view, start.host));

  // As a tree this has 2^60 leaves.
  Tensor doubled = start.tensor;
  for (int step = 0; step < 60; ++step) doubled = doubled + doubled;
  EXPECT_TRUE(matches(doubled, (start * (std::int64_t{1} << 60)).host));
}

TEST_P(Counters, RepeatedStencilStepsDoNotMultiplyTheirReads) {
  const NewProcess process([&] {
    Twin x = integers(int64, {160, 160});
    return growth_of(device(), [&] {
      // Fusing all the steps would read the input through ever more views.
      const Slice inner = slice(1, -1);
      for (int step = 0; step < 30; ++step) {
        x = x.index({slice(2, none), inner}) + x.index({slice(none, -2), inner}) - x.index({inner, slice(2, none)}) +
            x.index({inner, slice(none, -2)});
      }
      EXPECT_TRUE(matches(x));
    });
  });
  expect_bounded(process.run());
}

}  // namespace
}  // namespace tenure::test
