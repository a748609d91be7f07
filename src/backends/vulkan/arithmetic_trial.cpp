#include "backends/vulkan/arithmetic_trial.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <random>

#include "backends/vulkan/trial_samples.hpp"
#include "compiler/lowering/lower.hpp"
#include "compiler/trace/trace.hpp"
#include "runtime/cache/kernel_cache.hpp"
#include "runtime/memory/memory_pool.hpp"

namespace tenure::vulkan {
namespace {

constexpr int group_size = 128;
constexpr int sample_fields = 6;

/// Its samples are those of `float32`, and after them those of `float64`.
ir::Kernel trial_kernel(ir::Target target, bool has_float64) {
  target.fused_multiply_add = target.exact_division = target.reciprocal_sqrt = true;
  const auto body = [&] {
    const tracing::Value at = (tracing::group_id(int32) * group_size + tracing::item_id(int32)) * sample_fields;
    for (const DType dtype : {float32, float64}) {
      if (dtype == float64 && !has_float64) break;
      const tracing::Array samples = tracing::Array::output(dtype);
      const tracing::Value a = samples.load(at);
      const tracing::Value b = samples.load(at + 1);
      samples.store(at + 2, a / b);
      samples.store(at + 3, sqrt(a));
      samples.store(at + 4, multiply_add(a, b, -(a * b)));
      if (dtype == float32) samples.store(at + 5, tracing::apply(ir::Op::Rsqrt, {samples.load(at + 5)}));
    }
  };
  ir::Kernel start;
  start.group_size = group_size;
  return lowering::lower(tracing::build_kernel(target, start, body), target);
}

template <class Float>
void draw_operands(TrialSamples::Of<Float>& samples) {
  constexpr int largest_exponent = std::numeric_limits<Float>::max_exponent - 1;
  std::mt19937 random(1);
  std::uniform_real_distribution<Float> significand(1, 2);
  std::uniform_int_distribution exponent(-largest_exponent / 4, largest_exponent / 4);
  for (std::size_t at = 0; at < samples.size(); ++at) {
    // Include the largest numbers, whose reciprocals are subnormal.
    const bool is_extreme = at % 16 == 0;
    samples[at].a = std::ldexp(significand(random), is_extreme ? largest_exponent : exponent(random));
    samples[at].edge = trial_edge_cases[at % trial_edge_cases.size()];
    samples[at].b = std::ldexp(significand(random), is_extreme ? largest_exponent : exponent(random));
  }
}

template <class Float>
void judge(const TrialSamples::Of<Float>& samples, ArithmeticTrial& trial) {
  for (const TrialSample<Float>& sample : samples) {
    if (sample.quotient != sample.a / sample.b || sample.root != std::sqrt(sample.a)) trial.divides_exactly = false;
    const Float product = sample.a * sample.b;
    if (std::isfinite(product) && sample.rounding_error != std::fma(sample.a, sample.b, -product))
      trial.fuses_multiply_add = false;
  }
}

}  // namespace

void run_trial(runtime::Backend& backend, const ir::Kernel& kernel, std::int64_t group_count, std::span<std::byte> data,
               const std::vector<std::size_t>& offsets) {
  runtime::Counters counters;
  const auto loaded = runtime::KernelCache(backend, counters).get({}, [&] { return kernel; });
  runtime::Stream stream(backend, "vulkan", "trial", runtime::QueueUse::Anything);
  runtime::MemoryPool device_pool(backend, MemorySpace::Device, "vulkan");
  runtime::MemoryPool host_pool(backend, MemorySpace::PinnedHost, "vulkan");
  const auto on_device = device_pool.allocate(data.size());
  const auto on_host = host_pool.allocate(data.size());
  const std::span staged(runtime::host_pointer(on_host->address()), data.size());
  std::ranges::copy(data, staged.begin());
  std::vector<std::uint64_t> arguments;
  arguments.reserve(offsets.size());
  for (const std::size_t offset : offsets) arguments.push_back(on_device->address() + offset);
  {
    const std::array<const runtime::Buffer*, 2> buffers = {on_host.get(), on_device.get()};
    const runtime::Submission submission(stream, {}, buffers);
    stream.queue().upload(on_device->address(), staged);
    stream.queue().launch(*loaded, group_count, arguments);
    stream.queue().download(staged, on_device->address());
  }
  on_host->wait_to_read();
  std::ranges::copy(staged, data.begin());
}

ArithmeticTrial try_arithmetic(runtime::Backend& backend, bool has_float64) {
  const auto owned = std::make_unique<TrialSamples>();
  TrialSamples& samples = *owned;
  draw_operands(samples.narrow);
  draw_operands(samples.wide);
  run_trial(backend, trial_kernel(backend.properties().target, has_float64), TrialSamples::count / group_size,
            std::as_writable_bytes(std::span(&samples, 1)), {0, sizeof samples.narrow});

  ArithmeticTrial trial;
  judge(samples.narrow, trial);
  for (std::size_t at = 0; at < trial_edge_cases.size(); ++at) {
    const float wanted = 1 / std::sqrt(trial_edge_cases[at]);
    const float found = samples.narrow[at].edge;
    if (std::isnan(wanted) ? !std::isnan(found) : found != wanted) trial.inverts_roots = false;
  }
  if (has_float64) judge(samples.wide, trial);
  return trial;
}

}  // namespace tenure::vulkan
