// Measures a device's profile.

#include <algorithm>
#include <limits>

#include "backends/probe.hpp"
#include "backends/registry.hpp"
#include "base/clock.hpp"
#include "compiler/schedules/region.hpp"
#include "engine/evaluation/read_back.hpp"
#include "frontend/placement/profile_store.hpp"
#include "library/core/tensor_nodes.hpp"
#include "tenure/creation.hpp"
#include "tenure/elementwise.hpp"
#include "tenure/error.hpp"
#include "tenure/evaluation.hpp"
#include "tenure/matmul.hpp"

namespace tenure {
namespace {

constexpr std::int64_t max_sample_bytes = std::int64_t{512} << 20;
/// Shorter work would measure the launch and the wait.
constexpr double long_enough_seconds = 0.02;

template <class Work>
double seconds_of(const Work& work) {
  const double start_seconds = clock_seconds();
  work();
  return std::max(clock_seconds() - start_seconds, 1e-9);
}

class Measurer {
 public:
  explicit Measurer(const Device& device) : device_(device), context_(backends::context_of(device)) {
    // Three samples are alive at once.
    const std::uint64_t room_bytes = context_.pool().available_bytes();
    length_ = std::clamp<std::int64_t>(static_cast<std::int64_t>(room_bytes / 8), 4096, max_sample_bytes) / 4;
  }

  DeviceProfile run() && {
    measure_start();
    const Tensor sample = measure_transfers();
    measure_kernels(sample);
    measure_matmul();
    return profile_;
  }

 private:
  double sample_bytes() const { return 4 * static_cast<double>(length_); }

  /// Recording, running and waiting. The first run, which may compile, does not count.
  template <class Compute>
  double best_seconds(const Compute& compute, int calls = 1) const {
    double best = std::numeric_limits<double>::infinity();
    for (int run = 0; run < 3; ++run) {
      const double seconds = seconds_of([&] {
        for (int call = 0; call < calls; ++call) eval(compute());
        synchronize(device_);
      });
      if (run > 0) best = std::min(best, seconds / calls);
    }
    return best;
  }

  void measure_start() {
    runtime::Backend& backend = context_.backend();
    profile_.startup_seconds = backends::startup_seconds(device_) + seconds_of([&] { backend.compiler_identity(); });
    profile_.compile_seconds = seconds_of([&] { backend.compile_sample(); });
    const DeviceReport report = backends::probe(device_);
    if (!report.usable) throw DeviceError("device " + report.name + " failed its probe: " + report.problem);
    profile_.device = report.name;
    profile_.description = report.description;
    profile_.driver = report.driver;
  }

  /// Uploads into newly allocated memory, as a process that runs a single job does.
  Tensor measure_transfers() {
    std::vector<float> host(static_cast<std::size_t>(length_), 1);
    std::vector<Tensor> samples;
    const auto upload = [&] { samples.push_back(asarray(host, {length_}, {.device = device_})); };
    const double first_seconds = seconds_of(upload);
    const double later_seconds = std::min(seconds_of(upload), seconds_of(upload));
    profile_.upload_bytes_per_second = sample_bytes() / later_seconds;
    profile_.startup_seconds += std::max(0.0, first_seconds - later_seconds);

    const auto download = [&] {
      runtime::MemorySink sink(host.data());
      engine::read_once(core::node_of(samples[0]), sink);
    };
    profile_.download_bytes_per_second = sample_bytes() / std::min(seconds_of(download), seconds_of(download));
    return samples[0];
  }

  void measure_kernels(const Tensor& sample) {
    const Tensor tiny = sample[slice(0, 256)];
    profile_.launch_seconds = best_seconds([&] { return tiny + 1; }, 200);
    profile_.bandwidth_bytes_per_second = 2 * sample_bytes() / best_seconds([&] { return sample + 1; }, 2);

    constexpr int depth = 8;
    for (std::int64_t length = std::min<std::int64_t>(1 << 20, length_);; length = std::min(4 * length, length_)) {
      const double seconds = best_seconds([&] {
        Tensor x = sample[slice(0, length)];
        for (int step = 0; step < depth; ++step) x = sin(x);
        return x;
      });
      profile_.operations_per_second =
          static_cast<double>(length) * depth * schedules::op_cost(ir::Op::Sin, float32) / seconds;
      if (seconds >= long_enough_seconds || length == length_) return;
    }
  }

  Tensor square(std::int64_t side, DType dtype) const {
    Tensor matrix = ones({side, side}, {dtype, device_});
    eval(matrix);
    synchronize(device_);
    return matrix;
  }

  double matmul_flops(DType dtype) const {
    const auto is_largest = [&](std::int64_t side) {
      return 4 * static_cast<double>(byte_size({side, side}, dtype)) > sample_bytes();
    };
    for (std::int64_t side = 64;;) {
      const Tensor matrix = square(side, dtype);
      double seconds = best_seconds([&] { return matmul(matrix, matrix); });
      if (seconds >= long_enough_seconds || is_largest(side))
        return 2 * static_cast<double>(side * side * side) / seconds;
      // Skip the sizes that cannot take long enough, since a plugin may compile for seconds at each.
      for (; seconds < long_enough_seconds && !is_largest(side); side *= 2) seconds *= 8;
    }
  }

  void measure_matmul() {
    // The smallest that a vendor's library takes, since loading that is most of the time.
    const Tensor small = square(256, float32);
    profile_.matmul_startup_seconds = seconds_of([&] {
      eval(matmul(small, small));
      synchronize(device_);
    });
    profile_.matmul_float32_flops = matmul_flops(float32);
    if (std::ranges::count(context_.properties().dtypes, float64) > 0)
      profile_.matmul_float64_flops = matmul_flops(float64);
  }

  Device device_;
  runtime::Context& context_;
  /// The number of `float32` elements in a sample.
  std::int64_t length_ = 0;
  DeviceProfile profile_;
};

}  // namespace

DeviceProfile profile(const Device& device) {
  if (!backends::context_of(device).properties().holds_values)
    fail<DeviceError>("{} runs nothing, so it cannot be measured", device.name());
  DeviceProfile measured = Measurer(device).run();
  placement::store_profile(measured);
  return measured;
}

}  // namespace tenure
