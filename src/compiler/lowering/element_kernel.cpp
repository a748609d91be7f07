#include "compiler/lowering/element_kernel.hpp"

#include <algorithm>
#include <vector>

#include "base/dtype.hpp"
#include "compiler/lowering/lower.hpp"
#include "compiler/math/field.hpp"
#include "compiler/math/represent.hpp"
#include "compiler/trace/trace.hpp"

namespace tenure::lowering {
namespace {

trace::Value load_element(DType dtype) {
  std::vector<trace::Value> parts;
  while (std::ssize(parts) < part_count(dtype)) parts.push_back(trace::Array::input(part_dtype(dtype)).load(0));
  return is_complex(dtype) ? trace::emit(ir::Op::Complex, {dtype}, {parts[0], parts[1]})
                           : math::from_coefficients(parts, dtype);
}

void store_element(const trace::Value& element, DType dtype) {
  const DType part = part_dtype(dtype);
  const trace::Array output = trace::Array::output(part);
  if (is_complex(dtype)) {
    for (const ir::Op take : {ir::Op::Real, ir::Op::Imag}) output.store(0, trace::emit(take, {part}, {element}));
  } else {
    for (const trace::Value& coefficient : math::coefficients_of(element)) output.store(0, coefficient);
  }
}

trace::Value apply_op(ir::Op op, ir::Type result, const std::vector<trace::Value>& x) {
  const auto apply = [&](std::initializer_list<trace::Value> values) {
    return ir::is_conversion(op) ? trace::emit(op, result, values) : trace::apply(op, values);
  };
  return x.size() == 1 ? apply({x[0]}) : x.size() == 2 ? apply({x[0], x[1]}) : apply({x[0], x[1], x[2]});
}

}  // namespace

ir::Kernel element_kernel(ir::Op op, DType result, std::span<const DType> operands, const ir::Target& target) {
  const ir::Kernel traced = trace::build_kernel(target, {}, [&] {
    std::vector<trace::Value> x;
    for (const DType dtype : operands) x.push_back(load_element(dtype));
    store_element(apply_op(op, {result}, x), result);
  });
  return math::represent(traced, target);
}

ir::Kernel element_loop_kernel(ir::Op op, DType result, std::span<const DType> operands, unsigned uniform,
                               const ir::Target& target) {
  const auto bytes_of = [](DType dtype) { return static_cast<int>(itemsize(compute_dtype(part_dtype(dtype)))); };
  int widest_bytes = bytes_of(result);
  for (const DType dtype : operands) widest_bytes = std::max(widest_bytes, bytes_of(dtype));
  const int lanes = target.vector_bytes / widest_bytes;

  const auto body = [&] {
    const trace::Value count = trace::scalar_argument(int32);
    const trace::Array output = trace::Array::output(result);
    std::vector<trace::Array> inputs;
    for (const DType dtype : operands) inputs.push_back(trace::Array::input(dtype));
    const auto step = [&](const trace::Value& first, const trace::Value& mask) {
      std::vector<trace::Value> x;
      for (const trace::Array& input : inputs) {
        const bool is_uniform = ((uniform >> x.size()) & 1) != 0;
        x.push_back(is_uniform ? input.load(0).as({operands[x.size()], lanes}) : input.load_run(first, lanes, mask));
      }
      output.store(first, apply_op(op, {result, lanes}, x), mask);
    };
    const trace::Value tail = count - (count & (lanes - 1));
    trace::for_range(int32, 0, tail, lanes, [&](const trace::Value& first) { step(first, true); });
    trace::if_then(tail < count, [&] { step(tail, trace::lane_ids({int32, lanes}) < count - tail); });
  };
  return lower(trace::build_kernel(target, {}, body), target);
}

}  // namespace tenure::lowering
