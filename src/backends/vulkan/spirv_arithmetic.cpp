#include "backends/vulkan/spirv_arithmetic.hpp"

#include <spirv/unified1/GLSL.std.450.h>

#include <optional>

#include "base/dtype.hpp"
#include "base/error.hpp"

namespace tenure::vulkan {
namespace {

using ir::Op;
using Id = SpirvModule::Id;
using Words = SpirvModule::Words;

[[noreturn]] void refuse(Op op) { broken(formatted("the SPIR-V emitter cannot translate {}", ir::op_name(op))); }

std::optional<GLSLstd450> extended_instruction(Op op) {
  switch (op) {
    case Op::Sqrt: return GLSLstd450Sqrt;
    case Op::Rsqrt: return GLSLstd450InverseSqrt;
    case Op::Fma: return GLSLstd450Fma;
    case Op::Floor: return GLSLstd450Floor;
    case Op::Ceil: return GLSLstd450Ceil;
    case Op::Trunc: return GLSLstd450Trunc;
    default: return std::nullopt;
  }
}

spv::Op float_instruction(Op op) {
  switch (op) {
    case Op::Add: return spv::OpFAdd;
    case Op::Sub: return spv::OpFSub;
    case Op::Mul: return spv::OpFMul;
    case Op::Div: return spv::OpFDiv;
    case Op::Neg: return spv::OpFNegate;
    case Op::Equal: return spv::OpFOrdEqual;
    case Op::NotEqual: return spv::OpFUnordNotEqual;
    case Op::Less: return spv::OpFOrdLessThan;
    case Op::LessEqual: return spv::OpFOrdLessThanEqual;
    default: refuse(op);
  }
}

spv::Op integer_instruction(Op op, bool has_sign) {
  switch (op) {
    case Op::Add: return spv::OpIAdd;
    case Op::Sub: return spv::OpISub;
    case Op::Mul: return spv::OpIMul;
    case Op::Div: return has_sign ? spv::OpSDiv : spv::OpUDiv;
    case Op::Neg: return spv::OpSNegate;
    case Op::And: return spv::OpBitwiseAnd;
    case Op::Or: return spv::OpBitwiseOr;
    case Op::Xor: return spv::OpBitwiseXor;
    case Op::Not: return spv::OpNot;
    case Op::Shl: return spv::OpShiftLeftLogical;
    case Op::Shr: return has_sign ? spv::OpShiftRightArithmetic : spv::OpShiftRightLogical;
    case Op::Equal: return spv::OpIEqual;
    case Op::NotEqual: return spv::OpINotEqual;
    case Op::Less: return has_sign ? spv::OpSLessThan : spv::OpULessThan;
    case Op::LessEqual: return has_sign ? spv::OpSLessThanEqual : spv::OpULessThanEqual;
    default: refuse(op);
  }
}

Id logical(SpirvModule& module, Op op, const Words& operands) {
  const Id type = module.type({bool_});
  const auto first_negated = [&] { return Words{module.value(spv::OpLogicalNot, type, {operands[0]}), operands[1]}; };
  switch (op) {
    case Op::And: return module.value(spv::OpLogicalAnd, type, operands);
    case Op::Or: return module.value(spv::OpLogicalOr, type, operands);
    case Op::Not: return module.value(spv::OpLogicalNot, type, operands);
    case Op::Equal: return module.value(spv::OpLogicalEqual, type, operands);
    case Op::Xor:
    case Op::NotEqual: return module.value(spv::OpLogicalNotEqual, type, operands);
    case Op::Less: return module.value(spv::OpLogicalAnd, type, first_negated());
    case Op::LessEqual: return module.value(spv::OpLogicalOr, type, first_negated());
    default: refuse(op);
  }
}

/// Keeps the driver from contracting or reordering the instruction.
Id exact(SpirvModule& module, Id result) {
  module.decorate(result, spv::DecorationNoContraction);
  return result;
}

/// Mesa removes an `FAbs` of a value that it assumes is positive, such as the square root of -0, and NVIDIA's `FAbs`
/// flushes subnormals.
Id clear_sign(SpirvModule& module, Id x, DType dtype) {
  const DType integer = signed_like(dtype);
  const Id bits = emit_primitive(module, Op::Bitcast, dtype, integer, {x});
  const Id size =
      emit_primitive(module, Op::And, integer, integer, {bits, module.constant({integer}, highest_bits(integer))});
  return emit_primitive(module, Op::Bitcast, integer, dtype, {size});
}

/// Mesa's `Trunc` of a `float64` goes through 32 bits, and loses the sign of zero.
Id truncate_by_floor(SpirvModule& module, Id x) {
  const auto bits_of = [&](Id value) { return emit_primitive(module, Op::Bitcast, float64, uint64, {value}); };
  const Id size = emit_primitive(module, Op::FloatAbs, float64, float64, {x});
  const Id whole = emit_primitive(module, Op::Floor, float64, float64, {size});
  const Id sign =
      emit_primitive(module, Op::And, uint64, uint64, {bits_of(x), module.constant({uint64}, lowest_bits(int64))});
  return emit_primitive(module, Op::Bitcast, uint64, float64,
                        {emit_primitive(module, Op::Or, uint64, uint64, {bits_of(whole), sign})});
}

/// Mesa 22 gets a comparison of a constant with an `SConvert` from 32 to 64 bits wrong.
Id extend_sign(SpirvModule& module, Id x) {
  const Id high = emit_primitive(module, Op::Shr, int32, int32, {x, module.constant({int32}, 31)});
  return module.value(spv::OpBitcast, module.type({int64}),
                      {module.value(spv::OpCompositeConstruct, module.type({int32, 2}), {x, high})});
}

}  // namespace

Id emit_conversion(SpirvModule& module, Id x, DType from, DType to) {
  const Id type = module.type({to});
  if (module.type({from}) == type) return x;
  if (to == bool_) return emit_primitive(module, Op::NotEqual, from, to, {x, module.constant({from}, 0)});
  if (from == bool_)
    return module.value(spv::OpSelect, type, {x, module.constant({to}, integer_bits(to, 1)), module.constant({to}, 0)});
  if (is_float(from) && is_float(to)) return exact(module, module.value(spv::OpFConvert, type, {x}));
  if (!is_float(from) && !is_float(to))
    return module.value(is_signed(from) ? spv::OpSConvert : spv::OpUConvert, type, {x});
  // Hardware converts between floats and 32 or 64 bits.
  if (itemsize(from) < 4 || itemsize(to) < 4)
    return emit_conversion(module, emit_conversion(module, x, from, int32), int32, to);
  if (is_float(from)) return module.value(is_signed(to) ? spv::OpConvertFToS : spv::OpConvertFToU, type, {x});
  return exact(module, module.value(is_signed(from) ? spv::OpConvertSToF : spv::OpConvertUToF, type, {x}));
}

Id emit_primitive(SpirvModule& module, Op op, DType from, DType to, const Words& operands) {
  const Id type = module.type({to});
  if (op == Op::Convert && from == int32 && is_integer(to) && itemsize(to) == 8)
    return extend_sign(module, operands[0]);
  if (op == Op::Convert) return emit_conversion(module, operands[0], from, to);
  if (op == Op::Bitcast)
    return module.type({from}) == type ? operands[0] : module.value(spv::OpBitcast, type, operands);
  if (op == Op::Select) return module.value(spv::OpSelect, type, operands);
  if (from == bool_) return logical(module, op, operands);
  if (!is_float(from)) return module.value(integer_instruction(op, is_signed(from)), type, operands);
  if (op == Op::FloatAbs) return clear_sign(module, operands[0], from);
  if (op == Op::Trunc && from == float64) return truncate_by_floor(module, operands[0]);
  const std::optional<GLSLstd450> extended = extended_instruction(op);
  return exact(module, extended ? module.extended(*extended, type, operands)
                                : module.value(float_instruction(op), type, operands));
}

}  // namespace tenure::vulkan
