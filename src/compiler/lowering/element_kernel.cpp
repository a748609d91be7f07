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

tracing::Value load_element(DType dtype) {
  std::vector<tracing::Value> parts;
  while (std::ssize(parts) < part_count(dtype)) parts.push_back(tracing::Array::input(part_dtype(dtype)).load(0));
  return is_complex(dtype) ? tracing::emit(ir::Op::Complex, {dtype}, {parts[0], parts[1]})
                           : math::from_coefficients(parts, dtype);
}

void store_element(const tracing::Value& element, DType dtype) {
  const DType part = part_dtype(dtype);
  const tracing::Array output = tracing::Array::output(part);
  if (is_complex(dtype)) {
    for (const ir::Op take : {ir::Op::Real, ir::Op::Imag}) output.store(0, tracing::emit(take, {part}, {element}));
  } else {
    for (const tracing::Value& coefficient : math::coefficients_of(element)) output.store(0, coefficient);
  }
}

tracing::Value apply_op(ir::Op op, ir::Type result, const std::vector<tracing::Value>& x) {
  const auto apply = [&](std::initializer_list<tracing::Value> values) {
    return ir::is_conversion(op) ? tracing::emit(op, result, values) : tracing::apply(op, values);
  };
  return x.size() == 1 ? apply({x[0]}) : x.size() == 2 ? apply({x[0], x[1]}) : apply({x[0], x[1], x[2]});
}

}  // namespace

ir::Kernel element_kernel(ir::Op op, DType result, std::span<const DType> operands, const ir::Target& target) {
  const ir::Kernel traced = tracing::build_kernel(target, {}, [&] {
    std::vector<tracing::Value> x;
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
    const tracing::Value count = tracing::scalar_argument(int32);
    const tracing::Array output = tracing::Array::output(result);
    std::vector<tracing::Array> inputs;
    for (const DType dtype : operands) inputs.push_back(tracing::Array::input(dtype));
    const auto step = [&](const tracing::Value& first, const tracing::Value& mask) {
      std::vector<tracing::Value> x;
      for (const tracing::Array& input : inputs) {
        const bool is_uniform = ((uniform >> x.size()) & 1) != 0;
        x.push_back(is_uniform ? input.load(0).as({operands[x.size()], lanes}) : input.load_run(first, lanes, mask));
      }
      output.store(first, apply_op(op, {result, lanes}, x), mask);
    };
    const tracing::Value tail = count - (count & (lanes - 1));
    tracing::for_range(int32, 0, tail, lanes, [&](const tracing::Value& first) { step(first, true); });
    tracing::if_then(tail < count, [&] { step(tail, tracing::lane_ids({int32, lanes}) < count - tail); });
  };
  return lower(tracing::build_kernel(target, {}, body), target);
}

}  // namespace tenure::lowering
