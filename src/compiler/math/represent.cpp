#include "compiler/math/represent.hpp"

#include <algorithm>
#include <vector>

#include "compiler/math/complex.hpp"
#include "compiler/math/field.hpp"
#include "compiler/math/narrow_float.hpp"
#include "compiler/math/part_access.hpp"
#include "compiler/math/scaled.hpp"
#include "compiler/trace/trace.hpp"

namespace tenure::math {
namespace {

using ir::Instruction;
using ir::Op;
using tracing::Value;

/// The values that replace one value of the original kernel. An omitted operand has none.
using Parts = std::vector<Value>;
using Operands = std::array<Parts, 3>;

/// Emits the instruction once for each part. An operand with a single part, such as a condition, is used for all.
Parts for_each_part(Instruction instruction, const Operands& operands) {
  const auto count = static_cast<std::size_t>(part_count(instruction.type.dtype));
  instruction.type.dtype = storage_dtype(instruction.type.dtype);
  Parts parts;
  for (std::size_t part = 0; part < count; ++part) {
    for (std::size_t position = 0; position < operands.size(); ++position) {
      const Parts& given = operands[position];
      instruction.operands[position] = given.empty() ? ir::no_value : given[std::min(part, given.size() - 1)].id();
    }
    parts.push_back(Value::from_id(tracing::current_kernel().append(instruction)));
    if (instruction.op == Op::Constant) instruction.attribute = 0;
  }
  return parts;
}

Parts convert_parts(const Instruction& instruction, DType from, Parts x) {
  const DType to = instruction.type.dtype;
  if (is_narrow_float(from)) x[0] = widen_float(x[0], from);
  if (to == bool_) return {convert(x.front(), bool_) | convert(x.back(), bool_)};
  if (is_narrow_float(to)) return {round_to_narrow_float(x[0], to)};
  const ir::Type type{part_dtype(to), instruction.type.lanes};
  x.resize(static_cast<std::size_t>(part_count(to)), Value(0).as({x[0].dtype(), type.lanes}));
  for (Value& part : x) {
    if (part.dtype() != type.dtype) part = tracing::emit(instruction.op, type, {part});
  }
  return x;
}

Parts narrow_arithmetic(Instruction instruction, DType narrow, Operands operands) {
  const Value& a = operands[0][0];
  const auto sign_bit = static_cast<int>(float_layout(narrow).sign_bit());
  // These ops work on the bits directly, because converting a NaN to `float32` may lose its sign.
  switch (instruction.op) {
    case Op::Neg: return {a ^ sign_bit};
    case Op::Abs:
    case Op::FloatAbs: return {a & (sign_bit - 1)};
    case Op::CopySign: return {(a & (sign_bit - 1)) | (operands[1][0] & sign_bit)};
    case Op::NextAfter: return {next_narrow_float_after(a, operands[1][0], narrow)};
    default: break;
  }
  for (Parts& operand : operands) {
    if (!operand.empty()) operand[0] = widen_float(operand[0], narrow);
  }
  if (ir::is_comparison(instruction.op)) return for_each_part(instruction, operands);
  if (instruction.op == Op::Div && narrow == float16 && tracing::current_target().has_groups())
    return {round_to_narrow_float(divide_halves(operands[0][0], operands[1][0]), narrow)};
  instruction.type.dtype = float32;
  return {round_to_narrow_float(for_each_part(instruction, operands)[0], narrow)};
}

Parts parts_of(const Complex& z) { return {z.real, z.imag}; }

Parts complex_arithmetic(const Instruction& instruction, const Operands& operands) {
  const Op op = instruction.op;
  const Complex a{operands[0][0], operands[0][1]};
  const Complex b = operands[1].empty() ? a : Complex{operands[1][0], operands[1][1]};
  switch (op) {
    case Op::Add:
    case Op::Sub:
    case Op::Neg:
    case Op::Round: return for_each_part(instruction, operands);
    case Op::Mul: return {a.real * b.real - a.imag * b.imag, a.real * b.imag + a.imag * b.real};
    case Op::ScaledMul: return parts_of(scaled_product(a, b));
    case Op::SignificandMul: return parts_of(significand_product(a, b));
    case Op::Equal: return {(a.real == b.real) & (a.imag == b.imag)};
    case Op::NotEqual: return {(a.real != b.real) | (a.imag != b.imag)};
    case Op::Real: return {a.real};
    case Op::Imag: return {a.imag};
    case Op::Modulus: return {complex_abs(a)};
    default: break;
  }
  return parts_of(operands[1].empty() ? complex_function(op, a) : complex_function(op, a, b));
}

/// In device memory the parts of an element are interleaved. Shared and Private arrays store one whole part after
/// another.
Parts access_parts(const Instruction& instruction, const Operands& operands) {
  const ir::Memory memory = tracing::current_kernel().memories[instruction.attribute];
  const int count = part_count(instruction.type.dtype);
  const Value& index = operands[0][0];
  const bool is_load = instruction.op == Op::Load;
  if (instruction.op == Op::Prefetch) {
    tracing::Array::existing(instruction.attribute).prefetch(index * count);
    return {};
  }
  if (ir::is_argument(memory.space) && index.lanes() == 1 && !ir::is_atomic(instruction.op)) {
    const Parts& mask = operands[is_load ? 1 : 2];
    return access_run_of_parts(instruction, index, is_load ? Parts{} : operands[1], mask.empty() ? true : mask[0]);
  }
  Parts indices;
  for (int part = 0; part < count; ++part) {
    indices.push_back(ir::is_argument(memory.space) ? convert(index, int64) * count + part
                                                    : index + part * (memory.element_count / count));
  }
  return for_each_part(instruction, {indices, operands[1], operands[2]});
}

/// Whether a value of an extension field is known to lie in the base field.
bool is_embedded(const ir::Kernel& kernel, ir::ValueId id) {
  const Instruction& instruction = kernel[id];
  if (instruction.op == Op::Splat) return is_embedded(kernel, instruction.operands[0]);
  return instruction.op == Op::Cast || instruction.op == Op::Convert || instruction.op == Op::Constant;
}

Parts translate(const Instruction& instruction, DType from, const Operands& operands) {
  const Op op = instruction.op;
  const DType to = instruction.type.dtype;
  if (op == Op::Complex) return {operands[0][0], operands[1][0]};
  if (op == Op::RescaledPair) return parts_of(rescaled_pair(operands[0][0]));
  if (op == Op::RescaledSquares) return parts_of(rescaled_squares(operands[0][0], operands[1][0]));
  if (op == Op::MeanOfPairs) return parts_of(mean_of_pairs(operands[0][0], {operands[1][0], operands[1][1]}));
  if (ir::op_class(op) == ir::OpClass::Memory && part_count(to) > 1) return access_parts(instruction, operands);
  if (!ir::is_elementwise(op) || op == Op::Copy || op == Op::Select) return for_each_part(instruction, operands);
  if (op == Op::Bitcast) return {bitcast(operands[0][0], storage_dtype(to))};
  if (is_field(from) || is_field(to)) return field_operation(op, from, instruction.type, operands[0], operands[1]);
  if ((op == Op::Cast || op == Op::Convert) && (storage_dtype(from) != from || storage_dtype(to) != to))
    return convert_parts(instruction, from, operands[0]);
  if (is_narrow_float(from)) return narrow_arithmetic(instruction, from, operands);
  return is_complex(from) ? complex_arithmetic(instruction, operands) : for_each_part(instruction, operands);
}

}  // namespace

ir::Kernel represent(const ir::Kernel& kernel, const ir::Target& target) {
  ir::Kernel start = kernel.without_code();
  for (ir::Memory& memory : start.memories) {
    memory.element_count *= part_count(memory.dtype);
    memory.dtype = storage_dtype(memory.dtype);
  }
  return tracing::build_kernel(target, start, [&] {
    std::vector<Parts> renamed;
    for (const Instruction& instruction : kernel.code) {
      Operands operands;
      for (std::size_t position = 0; position < operands.size(); ++position) {
        const ir::ValueId operand = instruction.operands[position];
        if (operand == ir::no_value) continue;
        operands[position] = renamed[static_cast<std::size_t>(operand)];
        const bool is_factor = instruction.op == Op::Mul || instruction.op == Op::Div;
        if (is_factor && is_field(instruction.type.dtype) && is_embedded(kernel, operand)) operands[position].resize(1);
      }
      const DType from = operands[0].empty() ? instruction.type.dtype : kernel[instruction.operands[0]].type.dtype;
      renamed.push_back(translate(instruction, from, operands));
    }
  });
}

}  // namespace tenure::math
