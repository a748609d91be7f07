#include "math/represent.hpp"

#include <algorithm>
#include <vector>

#include "dsl/trace.hpp"
#include "math/complex.hpp"
#include "math/half.hpp"

namespace tenure::math {
namespace {

using dsl::Value;
using ir::Instruction;
using ir::Op;

/// The values that stand for one of the original kernel. An operand that is left out has none.
using Parts = std::vector<Value>;
using Operands = std::array<Parts, 3>;

DType kept_as(DType dtype) { return is_half(dtype) ? uint16 : part_dtype(dtype); }

/// The instruction once for each part. An operand with one part, such as a condition, serves them all.
Parts for_each_part(Instruction instruction, const Operands& operands) {
  const auto count = static_cast<std::size_t>(part_count(instruction.type.dtype));
  instruction.type.dtype = kept_as(instruction.type.dtype);
  Parts parts;
  for (std::size_t part = 0; part < count; ++part) {
    for (std::size_t position = 0; position < operands.size(); ++position) {
      const Parts& given = operands[position];
      instruction.operands[position] = given.empty() ? ir::no_value : given[std::min(part, given.size() - 1)].id();
    }
    parts.push_back(Value::from_id(dsl::current_kernel().append(instruction)));
    if (instruction.op == Op::Constant) instruction.attribute = 0;
  }
  return parts;
}

Parts convert_parts(const Instruction& instruction, DType from, Parts x) {
  const DType to = instruction.type.dtype;
  if (is_half(from)) x[0] = widen_half(x[0], from);
  if (to == bool_) return {convert(x.front(), bool_) | convert(x.back(), bool_)};
  if (is_half(to)) return {round_to_half(x[0], to)};
  const ir::Type type{part_dtype(to), instruction.type.lanes};
  x.resize(static_cast<std::size_t>(part_count(to)), Value(0).as({x[0].dtype(), type.lanes}));
  for (Value& part : x) {
    if (part.dtype() != type.dtype) part = dsl::emit(instruction.op, type, {part});
  }
  return x;
}

Parts half_arithmetic(Instruction instruction, DType half, Operands operands) {
  const Value& a = operands[0][0];
  // Converting a NaN may lose its sign.
  switch (instruction.op) {
    case Op::Neg: return {a ^ half_sign_bit};
    case Op::Abs:
    case Op::FloatAbs: return {a & (half_sign_bit - 1)};
    case Op::CopySign: return {(a & (half_sign_bit - 1)) | (operands[1][0] & half_sign_bit)};
    case Op::NextAfter: return {next_half_after(a, operands[1][0], half)};
    default: break;
  }
  for (Parts& operand : operands) {
    if (!operand.empty()) operand[0] = widen_half(operand[0], half);
  }
  if (ir::is_comparison(instruction.op)) return for_each_part(instruction, operands);
  instruction.type.dtype = float32;
  return {round_to_half(for_each_part(instruction, operands)[0], half)};
}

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
    case Op::Equal: return {(a.real == b.real) & (a.imag == b.imag)};
    case Op::NotEqual: return {(a.real != b.real) | (a.imag != b.imag)};
    case Op::Real: return {a.real};
    case Op::Imag: return {a.imag};
    case Op::Modulus: return {complex_abs(a)};
    default: break;
  }
  const Complex result = operands[1].empty() ? complex_function(op, a) : complex_function(op, a, b);
  return {result.real, result.imag};
}

/// An access to complex elements, as accesses to their parts.
Parts complex_access(const Instruction& instruction, const Operands& operands) {
  const bool is_load = instruction.op == Op::Load;
  const Parts& values = operands[1];
  const Parts& mask = operands[is_load ? 1 : 2];
  const DType dtype = part_dtype(instruction.type.dtype);
  const int lanes = instruction.type.lanes;
  const Value first = convert(operands[0][0], int64) * 2;
  if (first.lanes() > 1 || ir::is_atomic(instruction.op))
    return for_each_part(instruction, {Parts{first, first + 1}, operands[1], operands[2]});

  // Consecutive elements are consecutive parts: one pair, or two vectors as long as the original.
  const int width = std::max(lanes, 2);
  const auto interleaved = [&](const Parts& parts, int start) {
    std::vector<Value> picked;
    picked.reserve(static_cast<std::size_t>(width));
    for (int place = start; place < start + width; ++place)
      picked.push_back(extract(place % 2 == 0 ? parts.front() : parts.back(), place / 2));
    return Parts{pack(picked)};
  };
  std::array<std::vector<Value>, 2> loaded;
  for (int start = 0; start < 2 * lanes; start += width) {
    const Parts run_mask = mask.empty() ? mask : interleaved(mask, start);
    const Parts index = {first + start};
    const Instruction run{instruction.op, {dtype, width}, ir::no_operands, instruction.attribute};
    if (!is_load) {
      for_each_part(run, {index, interleaved(values, start), run_mask});
      continue;
    }
    const Value vector = for_each_part(run, {index, run_mask, {}})[0];
    for (int place = 0; place < width; ++place)
      loaded[static_cast<std::size_t>(place % 2)].push_back(extract(vector, place));
  }
  return is_load ? Parts{pack(loaded[0]), pack(loaded[1])} : Parts{};
}

Parts translate(const Instruction& instruction, DType from, const Operands& operands) {
  const Op op = instruction.op;
  const DType to = instruction.type.dtype;
  if (op == Op::Complex) return {operands[0][0], operands[1][0]};
  if (ir::op_class(op) == ir::OpClass::Memory && is_complex(to)) return complex_access(instruction, operands);
  if (!ir::is_elementwise(op) || op == Op::Copy || op == Op::Select) return for_each_part(instruction, operands);
  if (op == Op::Bitcast) return {bitcast(operands[0][0], kept_as(to))};
  if ((op == Op::Cast || op == Op::Convert) && (kept_as(from) != from || kept_as(to) != to))
    return convert_parts(instruction, from, operands[0]);
  if (is_half(from)) return half_arithmetic(instruction, from, operands);
  return is_complex(from) ? complex_arithmetic(instruction, operands) : for_each_part(instruction, operands);
}

}  // namespace

ir::Kernel represent(const ir::Kernel& kernel, const ir::Target& target) {
  ir::Kernel start = kernel.without_code();
  for (ir::Memory& memory : start.memories) {
    memory.element_count *= part_count(memory.dtype);
    memory.dtype = kept_as(memory.dtype);
  }
  return dsl::trace(target, start, [&] {
    std::vector<Parts> renamed;
    for (const Instruction& instruction : kernel.code) {
      Operands operands;
      for (std::size_t position = 0; position < operands.size(); ++position) {
        const ir::ValueId operand = instruction.operands[position];
        if (operand != ir::no_value) operands[position] = renamed[static_cast<std::size_t>(operand)];
      }
      const DType from = operands[0].empty() ? instruction.type.dtype : kernel[instruction.operands[0]].type.dtype;
      renamed.push_back(translate(instruction, from, operands));
    }
  });
}

}  // namespace tenure::math
