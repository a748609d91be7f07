#include "backends/cuda/ptx_wide_integers.hpp"

#include "base/dtype.hpp"

namespace tenure::cuda {
namespace {

using ir::Op;
using ir::ValueId;

/// Whether the driver cannot see this value as a sum of others. Adding such a term raises one coefficient by one, so no
/// kernel is long enough to overflow a coefficient that way.
bool is_single_term(const ir::Kernel& kernel, ValueId id) {
  const ir::Instruction& value = kernel[id];
  switch (value.op) {
    case Op::Constant:
    case Op::Argument:
    case Op::GroupId:
    case Op::ItemId:
    case Op::Mul:
    case Op::Shl: return true;
    case Op::Load: return kernel.memories[value.attribute].space == ir::Space::Input;
    case Op::Convert:
    case Op::Bitcast:
    case Op::Extract:
      return itemsize(kernel[value.operands[0]].type.dtype) < 8 || is_single_term(kernel, value.operands[0]);
    default: return false;
  }
}

/// `name` is "add" or "sub".
std::string with_carry(PtxBody& body, std::string_view name, ValueId a, ValueId b) {
  const auto [a_low, a_high] = body.split(body[a]);
  const auto [b_low, b_high] = body.split(body[b]);
  const std::string low = body.compute(uint32, formatted("{}.cc.u32", name), a_low, b_low);
  return body.join(low, body.compute(uint32, formatted("{}c.u32", name), a_high, b_high));
}

/// Whether a value is known to lie in the range of `word`.
bool fits(const PtxBody& body, ValueId id, DType word) {
  const ir::Kernel& kernel = body.kernel();
  if (kernel[id].op == Op::Convert && register_dtype(kernel[kernel[id].operands[0]].type.dtype) == word) return true;
  const std::optional<std::uint64_t> bound = body.upper_bound(id);
  return bound && *bound <= highest_bits(word);
}

std::string multiply(PtxBody& body, ValueId a, ValueId b) {
  const auto [a_low, a_high] = body.split(body[a]);
  const auto [b_low, b_high] = body.split(body[b]);
  for (const DType word : {uint32, int32}) {
    if (fits(body, a, word) && fits(body, b, word))
      return body.compute(uint64, "mul.wide." + ptx_type(word), a_low, b_low);
  }
  const auto [low, high] = body.split(body.compute(uint64, "mul.wide.u32", a_low, b_low));
  const std::string partial = body.compute(uint32, "mad.lo.u32", a_high, b_low, high);
  return body.join(low, body.compute(uint32, "mad.lo.u32", a_low, b_high, partial));
}

/// A shift of a word stops at 32 bits, so the high word is shifted in two steps.
std::string shift_left(PtxBody& body, ValueId a, ValueId b) {
  const auto [low, high] = body.split(body[a]);
  const std::string count = body.split(body[b])[0];
  const std::string excess = body.compute(uint32, "max.s32", body.compute(uint32, "sub.s32", count, 32), 0);
  const std::string funnelled = body.compute(uint32, "shf.l.clamp.b32", low, high, count);
  const std::string shifted_low = body.compute(uint32, "shl.b32", low, count);
  return body.join(shifted_low, body.compute(uint32, "shl.b32", funnelled, excess));
}

}  // namespace

std::optional<std::string> emit_on_words(PtxBody& body, const ir::Instruction& instruction) {
  if (!is_integer(instruction.type.dtype) || itemsize(instruction.type.dtype) < 8) return std::nullopt;
  const auto [a, b, unused] = instruction.operands;
  switch (instruction.op) {
    case Op::Add:
    case Op::Sub:
      if (is_single_term(body.kernel(), a) || is_single_term(body.kernel(), b)) return std::nullopt;
      return with_carry(body, instruction.op == Op::Add ? "add" : "sub", a, b);
    case Op::Mul: return multiply(body, a, b);
    case Op::Shl: return shift_left(body, a, b);
    default: return std::nullopt;
  }
}

}  // namespace tenure::cuda
