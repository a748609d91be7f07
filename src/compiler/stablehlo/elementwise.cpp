#include "compiler/stablehlo/elementwise.hpp"

#include "compiler/ir/passes.hpp"
#include "compiler/lowering/element_kernel.hpp"
#include "compiler/math/expand.hpp"
#include "compiler/stablehlo/lockstep.hpp"

namespace tenure::stablehlo {
namespace {

using ir::Op;

/// Each memory of an element's program is one operand's part, or the result.
class ElementProgram final : public Lockstep {
 public:
  ElementProgram(Builder& builder, const ir::Kernel& kernel, const Shape& shape, Values arguments)
      : Lockstep(builder, kernel, shape), arguments_(std::move(arguments)) {}

  /// What the kernel stores, in that order.
  Values results() && {
    run();
    return std::move(results_);
  }

 private:
  Value fetch(const ir::Instruction& load) override { return arguments_.at(load.attribute); }
  void store(const ir::Instruction& instruction) override { results_.push_back(at(instruction.operands[1])); }

  const Values arguments_;
  Values results_;
};

/// A program that reads each part of each operand from a memory of its own, and stores the result's parts.
ir::Kernel scalar_program(const ir::Operation& operation, const std::vector<Array>& inputs) {
  const ir::Target target{.native_functions = true};
  std::vector<DType> dtypes;
  dtypes.reserve(inputs.size());
  for (const Array& input : inputs) dtypes.push_back(input.dtype);
  const ir::Kernel kernel = lowering::element_kernel(operation.op, operation.dtype, dtypes, target);
  return ir::simplify(math::expand(kernel, target, is_native));
}

/// In the program's memories a 16-bit float is its bits, and a bool is a byte.
void add_arguments(Builder& builder, const Value& operand, Values& arguments) {
  if (is_complex(operand.dtype)) {
    for (const char* take : {"real", "imag"}) {
      arguments.push_back(builder.apply(take, {operand}, part_dtype(operand.dtype)));
      arguments.back().is_rounded = operand.is_rounded;
    }
  } else if (operand.dtype == bool_) {
    arguments.push_back(builder.convert(operand, uint8));
  } else {
    arguments.push_back(is_narrow_float(operand.dtype) ? builder.bitcast(operand, storage_dtype(operand.dtype))
                                                       : operand);
  }
}

Array run_program(Builder& builder, const ir::Operation& operation, const std::vector<Array>& operands) {
  const DType dtype = operation.dtype;
  const ir::Kernel program = scalar_program(operation, operands);
  Values arguments;
  for (const Array& operand : operands) {
    for (const Value& plane : operand.planes) add_arguments(builder, plane, arguments);
  }
  const Values parts = ElementProgram(builder, program, operation.shape, arguments).results();
  if (is_field(dtype)) return {dtype, parts};
  Value result = is_complex(dtype) ? builder.apply("complex", parts, dtype)
                 : dtype == bool_  ? builder.convert(parts[0], dtype)
                                   : builder.bitcast(parts[0], dtype);
  result.is_rounded = parts[0].is_rounded || parts.back().is_rounded;
  return {dtype, {result}};
}

}  // namespace

Array emit_elementwise(Builder& builder, const ir::Operation& operation, std::vector<Array> operands) {
  const auto whole = [&](const Value& plane) { return builder.broadcast(plane, operation.shape); };
  for (Array& operand : operands)
    operand = operand.map([&](const Value& plane) { return plane.shape.empty() ? plane : whole(plane); });
  Array result = operands.back();
  if (operation.op == Op::Select) {
    for (std::size_t at = 0; at < result.planes.size(); ++at)
      result.planes[at] = builder.select(operands[0].only(), operands[1].planes[at], operands[2].planes[at]);
  } else if (operation.op == Op::Complex) {
    result = {operation.dtype, {builder.apply("complex", {operands[0].only(), operands[1].only()}, operation.dtype)}};
  } else if (operation.op != Op::Copy) {
    result = run_program(builder, operation, operands);
  }
  return result.map(whole);
}

}  // namespace tenure::stablehlo
