#include "backends/cuda/ptx_memory.hpp"

#include <algorithm>
#include <bit>

#include "base/dtype.hpp"
#include "base/shape.hpp"

namespace tenure::cuda {
namespace {

using ir::Op;

/// The limits of one instruction.
constexpr std::size_t max_access_bytes = 16;
constexpr std::size_t max_access_lanes = 4;
/// Times the largest element, this fits the 24 bits of a machine instruction's offset.
constexpr std::uint64_t max_offset_elements = 1 << 20;

std::string_view state_space(ir::Space space) {
  return ir::is_argument(space) ? "global" : space == ir::Space::Shared ? "shared" : "local";
}

constexpr std::size_t max_static_shared_bytes = 48 << 10;
/// The blocks of Op::StartProduct need it.
constexpr std::size_t block_alignment_bytes = 1024;

std::size_t bytes_of(const ir::Memory& memory) {
  return static_cast<std::size_t>(
      round_up(std::max<std::int64_t>(memory.element_count, 1) * static_cast<std::int64_t>(itemsize(memory.dtype)),
               max_access_bytes));
}

std::string atomic_operation(Op op, DType dtype) {
  const std::string_view bits = register_type(dtype);
  switch (op) {
    case Op::AtomicAdd: return "add." + ptx_type(is_float(dtype) ? dtype : unsigned_like(dtype));
    case Op::AtomicMin: return "min." + ptx_type(dtype);
    case Op::AtomicMax: return "max." + ptx_type(dtype);
    case Op::AtomicAnd: return formatted("and.{}", bits);
    case Op::AtomicOr: return formatted("or.{}", bits);
    case Op::AtomicXor: return formatted("xor.{}", bits);
    case Op::AtomicSwap: return formatted("exch.{}", bits);
    default: return formatted("cas.{}", bits);
  }
}

}  // namespace

std::size_t dynamic_shared_bytes(const ir::Kernel& kernel) {
  std::size_t total_bytes = 0;
  for (const ir::Memory& memory : kernel.memories)
    total_bytes += memory.space == ir::Space::Shared ? bytes_of(memory) : 0;
  const bool has_blocks = std::ranges::count(kernel.code, Op::StartProduct, &ir::Instruction::op) > 0;
  return total_bytes > max_static_shared_bytes || has_blocks ? total_bytes : 0;
}

std::string dynamic_shared_declaration(const ir::Kernel& kernel) {
  return dynamic_shared_bytes(kernel) > 0
             ? formatted(".extern .shared .align {} .b8 arrays[];\n", block_alignment_bytes)
             : "";
}

std::string load_argument(PtxBody& body, DType dtype, std::uint64_t slot) {
  return body.compute(dtype, "ld.param." + ptx_type(dtype), formatted("[arguments+{}]", 8 * slot));
}

PtxMemory::PtxMemory(PtxBody& body)
    : body_(body), has_barrier_(std::ranges::count(body.kernel().code, Op::Barrier, &ir::Instruction::op) > 0) {
  const bool is_dynamic = dynamic_shared_bytes(body.kernel()) > 0;
  std::size_t offset_bytes = 0;
  for (const ir::Memory& memory : body.kernel().memories) {
    if (ir::is_argument(memory.space)) {
      const std::string generic = load_argument(body, uint64, static_cast<std::uint64_t>(memory.argument_slot));
      starts_.push_back(body.compute(uint64, "cvta.to.global.u64", generic));
      continue;
    }
    if (is_dynamic && memory.space == ir::Space::Shared) {
      starts_.push_back(body.compute(uint32, "add.u32", body.compute(uint32, "mov.u32", "arrays"), offset_bytes));
      offset_bytes += bytes_of(memory);
      continue;
    }
    const std::string name = formatted("array{}", starts_.size());
    body.add(".{} .align {} .b8 {}[{}]", state_space(memory.space), max_access_bytes, name,
             std::max<std::size_t>(byte_size({memory.element_count}, memory.dtype), 1));
    starts_.push_back(body.compute(uint32, "mov.u32", name));
  }
}

std::vector<std::string> PtxMemory::emit(const ir::Instruction& access) {
  return ir::is_atomic(access.op) ? std::vector{atomic(access)} : load_or_store(access);
}

PtxMemory::Address PtxMemory::address_of(std::size_t memory, ir::ValueId index) {
  const ir::Kernel& kernel = body_.kernel();
  const auto size_bytes = static_cast<std::int64_t>(itemsize(kernel.memories[memory].dtype));
  const std::string& start = starts_[memory];
  const auto is_offset = [&](ir::ValueId id) {
    return kernel[id].op == Op::Constant && kernel[id].attribute < max_offset_elements;
  };
  const auto offset_of = [&](ir::ValueId id) { return static_cast<std::int64_t>(kernel[id].attribute) * size_bytes; };

  if (is_offset(index)) return {start, offset_of(index)};
  // A small constant term becomes the instruction's offset. This would differ only if an `int32` sum wrapped, which
  // needs an index near the largest `int32`, and a kernel that reaches so far uses 64-bit indices.
  std::int64_t offset_bytes = 0;
  if (kernel[index].op == Op::Add && is_offset(kernel[index].operands[1])) {
    offset_bytes = offset_of(kernel[index].operands[1]);
    index = kernel[index].operands[0];
  }
  const bool is_wide = kernel[index].type.dtype == int64;
  if (ir::is_argument(kernel.memories[memory].space)) {
    // The driver makes one instruction of these two, and two of a `mad.wide`.
    const std::string distance = is_wide ? body_.compute(int64, "shl.b64", body_[index],
                                                         std::countr_zero(itemsize(kernel.memories[memory].dtype)))
                                         : body_.compute(int64, "mul.wide.s32", body_[index], size_bytes);
    return {body_.compute(uint64, "add.s64", start, distance), offset_bytes};
  }
  const std::string word = is_wide ? body_.compute(int32, "cvt.s32.s64", body_[index]) : body_[index];
  return {body_.compute(uint32, "mad.lo.s32", word, size_bytes, start), offset_bytes};
}

std::vector<std::string> PtxMemory::load_or_store(const ir::Instruction& access) {
  const bool is_load = access.op == Op::Load;
  const DType dtype = access.type.dtype;
  const ir::Space space = body_.kernel().memories[access.attribute].space;
  const ir::ValueId mask = access.operands[is_load ? 1 : 2];

  std::vector<std::string> lanes;
  if (!is_load) lanes = body_.lanes(access.operands[1]);
  // A register that a masked load may leave unwritten would count as live from the start of the kernel.
  while (std::ssize(lanes) < access.type.lanes)
    lanes.push_back(mask == ir::no_value ? body_.new_register(dtype) : body_.copy(dtype, "0"));

  const std::string guard = mask == ir::no_value ? "" : formatted("@{} ", body_[mask]);
  const Address address = address_of(access);
  const std::size_t step = std::min({lanes.size(), max_access_lanes, max_access_bytes / itemsize(dtype)});
  const bool is_read_only = space == ir::Space::Input && !has_barrier_;
  const std::string opcode =
      formatted("{}{}.{}{}{}.{}", guard, is_load ? "ld" : "st", state_space(space), is_read_only ? ".nc" : "",
                step == 1 ? "" : formatted(".v{}", step), ptx_type(dtype));
  for (std::size_t first = 0; first < lanes.size(); first += step) {
    const std::string values =
        step == 1 ? lanes[first] : formatted("{{{}}}", joined(std::span(lanes).subspan(first, step)));
    const std::string place =
        formatted("[{}+{}]", address.base, address.offset_bytes + static_cast<std::int64_t>(first * itemsize(dtype)));
    body_.add("{} {}, {}", opcode, is_load ? values : place, is_load ? place : values);
  }
  return lanes;
}

std::string PtxMemory::atomic(const ir::Instruction& access) {
  const auto [index, value, expected] = access.operands;
  const DType dtype = access.type.dtype;
  const Address address = address_of(access);
  const std::string_view space = state_space(body_.kernel().memories[access.attribute].space);
  const std::string opcode = formatted("atom.{}.{}", space, atomic_operation(access.op, dtype));
  const std::string place = formatted("[{}+{}]", address.base, address.offset_bytes);
  // One that changes nothing is how a kernel reads what another group writes. Loads do not queue up as atomics do.
  const ir::Instruction& operand = body_.kernel()[value];
  if (access.op == Op::AtomicOr && operand.op == Op::Constant && operand.attribute == 0)
    return body_.compute(dtype, formatted("ld.volatile.{}.{}", space, register_type(dtype)), place);
  if (access.op == Op::AtomicAdd && dtype == float32 &&
      ir::is_argument(body_.kernel().memories[access.attribute].space))
    return add_keeping_subnormals(place, body_[value]);
  return access.op == Op::AtomicCas ? body_.compute(dtype, opcode, place, body_[expected], body_[value])
                                    : body_.compute(dtype, opcode, place, body_[value]);
}

/// In device memory the instruction flushes subnormals to zero. That cannot matter if the addend is 2^-100 or more: a
/// subnormal is then below its last bit, and no sum is subnormal. A smaller one is added by compare-and-swap.
std::string PtxMemory::add_keeping_subnormals(const std::string& place, const std::string& addend) {
  const std::string tiny = body_.new_label();
  const std::string again = body_.new_label();
  const std::string end = body_.new_label();
  const std::string limit = ptx_literal(float32, float_bits(float32, 0x1p-100));
  body_.add("@{} bra {}", body_.compute(bool_, "setp.lt.f32", body_.compute(float32, "abs.f32", addend), limit), tiny);
  std::string old = body_.compute(float32, "atom.global.add.f32", place, addend);
  body_.add("bra {}", end);

  body_.place(tiny);
  body_.add("ld.volatile.global.f32 {}, {}", old, place);
  body_.place(again);
  const std::string expected = body_.copy(float32, old);
  const std::string sum = body_.compute(float32, "add.rn.f32", expected, addend);
  // Most such addends are zeros, which need no write.
  body_.add("@{} bra {}", body_.compute(bool_, "setp.eq.b32", sum, expected), end);
  body_.add("atom.global.cas.b32 {}, {}, {}, {}", old, place, expected, sum);
  body_.add("@{} bra {}", body_.compute(bool_, "setp.ne.b32", old, expected), again);
  body_.place(end);
  return old;
}

}  // namespace tenure::cuda
