#include "backends/cuda/ptx_emitter.hpp"

#include <algorithm>

#include "backends/cuda/architecture.hpp"
#include "backends/cuda/ptx_arithmetic.hpp"
#include "backends/cuda/ptx_matrix.hpp"
#include "backends/cuda/ptx_memory.hpp"
#include "base/dtype.hpp"
#include "base/error.hpp"

namespace tenure::cuda {
namespace {

using ir::Instruction;
using ir::Op;
using ir::ValueId;

class PtxEmitter {
 public:
  explicit PtxEmitter(const ir::Kernel& kernel) : kernel_(kernel), body_(kernel), memory_(body_) {}

  std::string run(int architecture) {
    emit_block(0, {});
    body_.add("ret");
    std::string occupancy = formatted(".maxntid {}\n", kernel_.group_size);
    const int groups = std::min(kernel_.resident_groups, resident_items(architecture) / kernel_.group_size);
    if (groups > 0) occupancy += formatted(".minnctapersm {}\n", groups);
    return formatted("{}{}\n.visible .entry {}(.param .align 8 .b8 arguments[{}])\n{}{{\n{}}}\n",
                     ptx_header(architecture, kernel_), dynamic_shared_declaration(kernel_), kernel_symbol,
                     8 * std::max(kernel_.argument_count, 1), occupancy, body_.text());
  }

 private:
  /// An unrolled loop has no `again`.
  struct LoopLabels {
    std::string again;
    std::string exit;
  };

  /// Emits from `first` on, and returns the Else, EndIf or EndLoop that ends the block.
  ValueId emit_block(ValueId first, const LoopLabels& loop) {
    ValueId id = first;
    for (; id < kernel_.size(); ++id) {
      const Instruction& instruction = kernel_[id];
      switch (instruction.op) {
        case Op::Else:
        case Op::EndIf:
        case Op::EndLoop: return id;
        case Op::If: id = emit_if(id); break;
        case Op::Loop: id = emit_loop(id); break;
        case Op::BreakUnless: emit_break(id, loop); break;
        case Op::Barrier:
          // A group's product reads shared memory by another path than the items write it.
          if (has_group_products_) body_.add("fence.proxy.async.shared::cta");
          body_.add("bar.sync 0");
          break;
        default: body_.bind(id, emit_value(instruction));
      }
    }
    return id;
  }

  ValueId emit_if(ValueId start) {
    const std::string otherwise = body_.new_label();
    body_.add("@!{} bra {}", body_[kernel_[start].operands[0]], otherwise);
    ValueId end = emit_block(start + 1, {});
    if (kernel_[end].op == Op::EndIf) {
      body_.place(otherwise);
      return end;
    }
    const std::string after = body_.new_label();
    body_.add("bra {}", after);
    body_.place(otherwise);
    end = emit_block(end + 1, {});
    body_.place(after);
    return end;
  }

  ValueId emit_loop(ValueId start) {
    const LoopLabels loop{body_.new_label(), body_.new_label()};
    ValueId end = start;
    if (ir::is_worth_unrolling(kernel_, start)) {
      // The driver then folds the counter, and so can keep a local array in registers.
      for (std::uint64_t trip = 0; trip < kernel_[start].attribute; ++trip)
        end = emit_block(start + 1, {"", loop.exit});
    } else {
      body_.place(loop.again);
      if (has_several_loads(start)) body_.add(".pragma \"nounroll\"");
      end = emit_block(start + 1, loop);
      if (kernel_[end - 1].op != Op::BreakUnless) body_.add("bra {}", loop.again);
    }
    body_.place(loop.exit);
    return end;
  }

  /// Such a loop has enough loads in flight, and unrolling it would only lengthen the compile. The count is right only
  /// for an innermost loop, but the driver unrolls no other.
  bool has_several_loads(ValueId loop) const {
    int count = 0;
    for (ValueId id = loop; kernel_[id].op != Op::EndLoop; ++id) {
      if (kernel_[id].op == Op::StartCopy) return true;
      count += kernel_[id].op == Op::Load && ir::is_argument(kernel_.memories[kernel_[id].attribute].space) ? 1 : 0;
    }
    return count >= 4;
  }

  /// The driver unrolls a loop only if it ends in one conditional branch to its start.
  void emit_break(ValueId id, const LoopLabels& loop) {
    const std::string& goes_on = body_[kernel_[id].operands[0]];
    const bool closes_loop = kernel_[id + 1].op == Op::EndLoop && !loop.again.empty();
    closes_loop ? body_.add("@{} bra {}", goes_on, loop.again) : body_.add("@!{} bra {}", goes_on, loop.exit);
  }

  std::vector<std::string> emit_value(const Instruction& instruction) {
    const auto [a, b, c] = instruction.operands;
    const DType dtype = instruction.type.dtype;
    switch (instruction.op) {
      case Op::Constant: return constant(instruction);
      case Op::Argument: return {load_argument(body_, dtype, instruction.attribute)};
      case Op::GroupId: return {special_register(dtype, "%ctaid.x")};
      case Op::ItemId: return {special_register(dtype, "%tid.x")};
      case Op::Variable:
      case Op::Get: return {body_.copy(dtype, body_[a])};
      case Op::Set: body_.add("mov.{} {}, {}", register_type(dtype), body_[a], body_[b]); return {};
      case Op::Extract: return {body_.lanes(a)[instruction.attribute]};
      case Op::Insert: {
        std::vector<std::string> lanes = body_.lanes(a);
        lanes[instruction.attribute] = body_[b];
        return lanes;
      }
      case Op::ItemsXor: return {shuffle("bfly", a, std::to_string(instruction.attribute))};
      case Op::ItemsUp: return {shuffle("up", a, std::to_string(instruction.attribute))};
      case Op::ItemsAt: return {shuffle("idx", a, body_[b])};
      default: break;
    }
    if (ir::op_class(instruction.op) == ir::OpClass::Memory) return memory_.emit(instruction);
    if (ir::op_class(instruction.op) == ir::OpClass::Matrix) return emit_matrix_op(body_, memory_, instruction);
    return {emit_arithmetic(body_, instruction)};
  }

  std::vector<std::string> constant(const Instruction& instruction) {
    const DType dtype = instruction.type.dtype;
    const std::string literal = ptx_literal(dtype, instruction.attribute);
    // A guard must be a register.
    if (dtype == bool_) return {body_.copy(bool_, literal)};
    return std::vector(static_cast<std::size_t>(instruction.type.lanes), literal);
  }

  std::string special_register(DType dtype, std::string_view name) {
    const std::string word = body_.compute(uint32, "mov.u32", name);
    return itemsize(dtype) == 8 ? body_.compute(dtype, "cvt.u64.u32", word) : word;
  }

  std::string shuffle(std::string_view mode, ValueId value, const std::string& lane) {
    const auto shuffle_word = [&](const std::string& word) {
      // The lane past which an item keeps its own value, and the lanes that take part.
      return body_.compute(uint32, formatted("shfl.sync.{}.b32", mode), word, lane, mode == "up" ? 0 : 31,
                           "0xffffffff");
    };
    if (itemsize(kernel_[value].type.dtype) == 4) return shuffle_word(body_[value]);
    const auto [low, high] = body_.split(body_[value]);
    const std::string shuffled_low = shuffle_word(low);
    return body_.join(shuffled_low, shuffle_word(high));
  }

  const ir::Kernel& kernel_;
  PtxBody body_;
  PtxMemory memory_;
  bool has_group_products_ = std::ranges::count(kernel_.code, Op::StartProduct, &Instruction::op) > 0;
};

}  // namespace

std::string emit_ptx(const ir::Kernel& kernel, int architecture) { return PtxEmitter(kernel).run(architecture); }

}  // namespace tenure::cuda
