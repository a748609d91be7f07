// Usage: tenure_bench [DEVICE [WORKLOAD]...]
#include <algorithm>
#include <cstdio>
#include <numbers>
#include <string>

#include "copy_bandwidth.hpp"
#include "timing.hpp"
#include "workloads.hpp"

namespace {

namespace tn = tenure;
using bench::Tensors;
using tn::Tensor;

/// Uniform in (0, 1): the bits of a counter, mixed by multiplying and shifting.
Tensor uniform(std::int64_t count, std::int64_t stream, const tn::Device& device) {
  Tensor bits = tn::arange(count, {.dtype = tn::uint64, .device = device}) + (stream << 40);
  for (int round = 0; round < 3; ++round) bits = (bits ^ (bits >> 32)) * std::uint64_t{0x9e3779b97f4a7c15};
  return (tn::astype(bits >> 41, tn::float32) + 0.5) * 0x1p-23;
}

/// By the Box-Muller transform.
Tensor random_normal(const tn::Shape& shape, std::int64_t seed, const tn::Device& device) {
  std::int64_t count = 1;
  for (const std::int64_t extent : shape) count *= extent;
  const Tensor radius = tn::sqrt(-2 * tn::log(uniform(count, 2 * seed, device)));
  return tn::reshape(radius * tn::cos(2 * std::numbers::pi * uniform(count, 2 * seed + 1, device)), shape);
}

double size_bytes(const Tensor& x) {
  return static_cast<double>(x.size()) * static_cast<double>(tn::itemsize(x.dtype()));
}

/// Compares with the same expression in `float64`, so that nothing wrong is timed. Near ties may flip an index.
void check(const bench::Workload& workload, const Tensors& inputs, const Tensor& result) {
  Tensors precise;
  for (const Tensor& input : inputs) precise.push_back(tn::astype(input, tn::float64));
  const Tensor expected = tn::astype(workload.compute(precise), tn::float64);
  const auto error = tn::sqrt(tn::sum(tn::square(result - expected)) / tn::sum(tn::square(expected))).item<double>();
  if (!(error < (result.dtype() == tn::int64 ? 1e-2 : 1e-4))) {
    throw std::runtime_error(std::string(workload.name) + " has the relative error " + std::to_string(error));
  }
}

void run(const bench::Workload& workload, const tn::Device& device, double bandwidth) {
  Tensors inputs;
  double floor_bytes = 0;
  for (const tn::Shape& shape : workload.input_shapes) {
    inputs.push_back(random_normal(shape, static_cast<std::int64_t>(inputs.size()), device));
    floor_bytes += workload.reads * size_bytes(inputs.back());
  }
  tn::eval(inputs);
  const auto wait = [&] { tn::synchronize(device); };
  wait();

  tn::reset_stats(device);
  const Tensor result = workload.compute(inputs);
  const double first_seconds = bench::seconds_per_call([&] { tn::eval(result); }, wait, 1);
  const tn::Stats first = tn::stats(device);
  check(workload, inputs, result);

  tn::reset_stats(device);
  std::int64_t calls = 0;
  const auto start = [&] {
    tn::eval(workload.compute(inputs));
    ++calls;
  };
  const double seconds = bench::median_seconds(start, wait);
  if (tn::stats(device).launches != calls * first.launches) throw std::runtime_error("a timed call launched nothing");

  std::printf("%-12s %10.4f", std::string(workload.name).c_str(), seconds * 1e3);
  if (workload.reads > 0) {
    const double floor_seconds = (floor_bytes + size_bytes(result)) / bandwidth;
    std::printf(" %9.3f %8.2f", floor_seconds * 1e3, seconds / floor_seconds);
  } else {
    std::printf(" %9s %8s", "-", "-");
  }
  std::printf(" %9d %9.1f %9d\n", static_cast<int>(first.launches), first_seconds * 1e3,
              static_cast<int>(first.compiles));
}

}  // namespace

int main(int argc, char** argv) {
  try {
    const tn::Device device = argc > 1 ? tn::Device(argv[1]) : tn::default_device();
    const std::vector<std::string_view> chosen(argv + std::min(argc, 2), argv + argc);
    std::vector<bench::Workload> workloads = bench::workloads(device.kind() != "cpu");
    for (const std::string_view name : chosen) {
      if (std::ranges::count(workloads, name, &bench::Workload::name) == 0) {
        throw std::runtime_error("there is no workload '" + std::string(name) + "'");
      }
    }
    for (const tn::DeviceReport& report : tn::probe_devices()) {
      if (report.name == device.name()) std::printf("%s: %s\n", report.name.c_str(), report.description.c_str());
    }
    tn::synchronize(device);
    const double bandwidth = bench::copy_bandwidth(device);
    std::printf("copy bandwidth: %.1f GB/s\n", bandwidth / 1e9);
    std::printf("%-12s %10s %9s %8s %9s %9s %9s\n", "workload", "ms", "floor ms", "x floor", "launches", "first ms",
                "compiles");
    for (const bench::Workload& workload : workloads) {
      if (chosen.empty() || std::ranges::count(chosen, workload.name) > 0) run(workload, device, bandwidth);
    }
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "tenure_bench: %s\n", error.what());
    return 2;
  }
}
