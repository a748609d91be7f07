#include "conformance/harness/twin.hpp"

#include <algorithm>
#include <cmath>
#include <iomanip>
#include <limits>
#include <map>

#include "support/accuracy.hpp"

namespace tenure::test {
namespace {

/// Calls `action` with a value of the dtype's C++ type.
template <class Action>
auto with_element_type(DType dtype, const Action& action) {
  switch (dtype) {
    case bool_: return action(bool{});
    case int8: return action(std::int8_t{});
    case int16: return action(std::int16_t{});
    case int32: return action(std::int32_t{});
    case int64: return action(std::int64_t{});
    case uint8: return action(std::uint8_t{});
    case uint16: return action(std::uint16_t{});
    case uint32: return action(std::uint32_t{});
    case uint64: return action(std::uint64_t{});
    case float32: return action(float{});
    default: return action(double{});
  }
}

std::optional<Device> device_under_test;

Number smallest_normal_of(DType dtype) { return std::ldexp(1.0L, dtype == float32 ? -126 : -1022); }

bool is_close(Number actual, Number expected, DType dtype, const Tolerance& tolerance) {
  if (!reference::is_floating(dtype)) return actual == expected;
  const Number rounded = reference::converted(expected, dtype, dtype);
  if (actual == rounded) return tolerance.either_zero || std::signbit(actual) == std::signbit(rounded);
  if (std::isnan(actual) || std::isnan(expected)) return std::isnan(actual) && std::isnan(expected);
  if (is_flushed(expected, dtype)) return std::abs(actual) <= smallest_normal_of(dtype);
  // A function's smallest term may have been flushed.
  if (tolerance.ulps > 0 && is_flushed(actual - expected, dtype)) return true;
  return std::abs(actual - expected) < tolerance.absolute ||
         (tolerance.ulps > 0 && ulp_error(static_cast<double>(actual), expected, dtype) <= tolerance.ulps);
}

}  // namespace

void set_device_under_test(const Device& device) { device_under_test = device; }

bool is_flushed(Number value, DType dtype) {
  if ((dtype != float32 && dtype != float64) || value == 0 || !(std::abs(value) < smallest_normal_of(dtype)))
    return false;
  // No other kind of device is allowed to.
  const std::string_view kind = device_under_test ? device_under_test->kind() : "";
  if (kind != "pjrt" && (kind != "vulkan" || dtype != float32)) return false;
  static std::map<std::string, bool> flushing;
  const auto [entry, is_new] = flushing.try_emplace(device_under_test->name());
  if (is_new) {
    const std::vector<DeviceReport> reports = probe_devices();
    entry->second = !std::ranges::find(reports, entry->first, &DeviceReport::name)->keeps_subnormals;
  }
  return entry->second;
}

Array without_flushed(Array host) {
  for (Number& value : host.values) {
    if (is_flushed(value, host.dtype)) value = std::copysign(0.0L, value);
  }
  return host;
}

Tolerance tolerance_of(const reference::Operation& op, const Device& device) {
  Tolerance tolerance = {op.ulps, 0, op.either_zero};
  if (device.kind() != "pjrt") return tolerance;
  // XLA calls CUDA's functions. The CUDA C++ Programming Guide counts from the correctly rounded result, which is up to
  // half a ULP from the exact one. It gives 4 ULP for tanf, acoshf, powf and erfcf, 5 for erfc, and less for the
  // others.
  if (op.name == "tan" || op.name == "acosh" || op.name == "pow") tolerance.ulps = 4.5;
  if (op.name == "erfc") tolerance.ulps = 5.5;
  if (op.name == "exp") tolerance.ulps = 6;
  if (op.name == "tanh") tolerance.ulps = 8;
  if (tolerance.ulps > 0 || op.name == "divide" || op.name == "reciprocal" || op.name == "sqrt")
    tolerance.ulps += division_slack(device).ulps;
  return tolerance;
}

Tolerance division_slack(const Device& device) {
  if (device.kind() != "pjrt") return {};
  static const bool is_exact = [&] {
    const Array dividends = reference::generate(float32, {1000}, [](std::int64_t at) { return Number(at); });
    const Twin x = {upload(dividends, device), dividends};
    return matches(x.apply("divide", x + 7));
  }();
  return {.ulps = is_exact ? 0 : 2.5};
}

Tensor upload(const Array& host, const Device& device) {
  if (host.dtype == float16) return astype(upload({float32, host.shape, host.values}, device), float16);
  return with_element_type(host.dtype, [&]<class T>(T) {
    return asarray(std::vector<T>(host.values.begin(), host.values.end()), host.shape, {.device = device});
  });
}

Array download(const Tensor& tensor) {
  if (tensor.dtype() == float16) return {float16, tensor.shape(), download(astype(tensor, float32)).values};
  return with_element_type(tensor.dtype(), [&]<class T>(T) {
    const std::vector<T> values = tensor.to_vector<T>();
    return Array{tensor.dtype(), tensor.shape(), {values.begin(), values.end()}};
  });
}

Tensor reduce(Fold fold, const Tensor& x, const Axes& axes, bool keepdims) {
  switch (fold) {
    case Fold::Sum: return sum(x, {.axis = axes, .keepdims = keepdims});
    case Fold::Prod: return prod(x, {.axis = axes, .keepdims = keepdims});
    case Fold::Mean: return mean(x, {.axis = axes, .keepdims = keepdims});
    case Fold::Var: return var(x, {.axis = axes, .keepdims = keepdims});
    case Fold::Std: return tenure::std(x, {.axis = axes, .keepdims = keepdims});
    case Fold::Min: return min(x, {axes, keepdims});
    case Fold::Max: return max(x, {axes, keepdims});
    case Fold::ArgMin: return argmin(x, {axes, keepdims});
    case Fold::ArgMax: return argmax(x, {axes, keepdims});
    case Fold::All: return all(x, {axes, keepdims});
    default: return any(x, {axes, keepdims});
  }
}

Twin Twin::index(const std::vector<Index>& entries) const {
  return {tensor.index(entries), reference::index(host, entries)};
}

Twin Twin::permute(const Shape& axes) const { return {permute_dims(tensor, axes), reference::permute(host, axes)}; }

Twin Twin::reshape(const Shape& shape) const {
  return {tenure::reshape(tensor, shape), {host.dtype, shape, host.values}};
}

Twin Twin::broadcast(const Shape& shape) const {
  return {broadcast_to(tensor, shape), reference::broadcast(host, shape)};
}

Twin Twin::contiguous() const { return {tenure::contiguous(tensor), host}; }
Twin Twin::astype(DType dtype) const { return {tenure::astype(tensor, dtype), reference::astype(host, dtype)}; }

Twin Twin::apply(std::string_view name) const {
  return {reference::operation(name).unary(tensor), reference::evaluate(name, host)};
}

Twin Twin::apply(std::string_view name, const Twin& other) const {
  return {reference::operation(name).binary(tensor, other.tensor), reference::evaluate(name, host, other.host)};
}

Twin Twin::apply(std::string_view name, const Scalar& other) const {
  return {reference::operation(name).binary(tensor, other),
          reference::evaluate(name, host, reference::weak(other, host.dtype))};
}

Twin Twin::reduce(Fold fold, const Axes& axes, bool keepdims) const {
  return {test::reduce(fold, tensor, axes, keepdims), reference::reduce(fold, host, axes, keepdims)};
}

Twin Twin::cumulative_sum(std::int64_t axis, bool include_initial) const {
  return {tenure::cumulative_sum(tensor, {.axis = axis, .include_initial = include_initial}),
          reference::cumulative_sum(host, axis, include_initial)};
}

Twin Twin::matmul(const Twin& other) const {
  return {tenure::matmul(tensor, other.tensor), reference::matmul(host, other.host)};
}

testing::AssertionResult matches(const Array& actual, const Array& expected, const Tolerance& tolerance) {
  if (actual.dtype != expected.dtype || actual.shape != expected.shape || actual.size() != expected.size()) {
    return testing::AssertionFailure() << "got " << actual.dtype << actual.shape << ", expected " << expected.dtype
                                       << expected.shape;
  }
  constexpr int shown_count = 4;
  testing::Message shown;
  std::int64_t wrong_count = 0;
  for (std::int64_t at = 0; at < actual.size(); ++at) {
    if (is_close(actual[at], expected[at], actual.dtype, tolerance) || ++wrong_count > shown_count) continue;
    shown << std::setprecision(20) << "; [" << at << "] is " << actual[at] << ", expected " << expected[at];
  }
  if (wrong_count == 0) return testing::AssertionSuccess();
  return testing::AssertionFailure() << wrong_count << " wrong in " << actual.dtype << actual.shape << shown;
}

testing::AssertionResult matches(const Tensor& actual, const Array& expected, const Tolerance& tolerance) {
  return matches(download(actual), expected, tolerance);
}

testing::AssertionResult matches(const Twin& twin, const Tolerance& tolerance) {
  return matches(twin.tensor, twin.host, tolerance);
}

void Batch::add(std::string label, const Twin& twin, const Tolerance& tolerance) {
  entries_.push_back({std::move(label), twin, tolerance});
}

testing::AssertionResult Batch::matches() const {
  if (entries_.empty()) return testing::AssertionFailure() << "the batch is empty";
  std::vector<Tensor> tensors;
  tensors.reserve(entries_.size());
  for (const Entry& entry : entries_) tensors.push_back(entry.twin.tensor);
  eval(tensors);
  std::string failures;
  for (const Entry& entry : entries_) {
    const testing::AssertionResult result = test::matches(entry.twin, entry.tolerance);
    if (!result) failures += "\n" + entry.label + ": " + result.message();
  }
  return failures.empty() ? testing::AssertionSuccess() : testing::AssertionFailure() << failures;
}

Array edge_values(DType dtype) {
  const Number low = reference::lowest(dtype);
  const Number high = reference::highest(dtype);
  std::vector<Number> values = {0, 1, -1, 2, -2, 3, -3, 7, -7, 10, low, high};
  for (const int bits : {7, 8, 15, 16, 24, 31, 32, 53, 63}) {
    const Number power = std::ldexp(1.0L, bits);
    values.insert(values.end(), {power - 1, power + 1, -power - 1});
  }
  if (reference::is_floating(dtype)) {
    const Number tiny = dtype == float32 ? 0x1p-149 : 0x1p-1074;
    const Number normal = dtype == float32 ? 0x1p-126 : 0x1p-1022;
    values.insert(values.end(),
                  {-0.0L, 0.1L, 0.5L, -0.5L, -0.9L, 2.5L, -1.5L, 255.5L, 0x1p64L, tiny, -tiny, normal, inf, -inf, nan});
    return reference::astype(reference::vector_of(float64, values), dtype);
  }
  const Number width = reference::bits_in(dtype);
  // The last of these rounds to float32 differently by way of float64.
  values.insert(values.end(), {low + 1, high - 1, width - 1, width, width + 1, 0x1p60L + 0x1p36L + 1});
  std::erase_if(values, [&](Number value) { return value < low || value > high; });
  return reference::vector_of(dtype, values);
}

}  // namespace tenure::test
