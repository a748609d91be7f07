#include "compiler/interpreter/element_program.hpp"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <memory>
#include <span>

#include "base/dtype.hpp"
#include "base/error.hpp"
#include "compiler/interpreter/strided.hpp"
#include "compiler/ir/passes.hpp"
#include "compiler/lowering/element_kernel.hpp"
#include "compiler/math/expand.hpp"

namespace tenure::interpreter {
namespace {

using ir::Op;

/// Each instruction is applied to this many elements before the next is. That spreads its fixed cost of about 5 ns,
/// while a dozen live values still fit in the first-level cache.
constexpr std::size_t strip_elements = 256;

std::size_t at(ir::ValueId id) { return static_cast<std::size_t>(id); }

std::vector<DType> operand_dtypes(Op op, DType result, DType first) {
  const bool first_differs = ir::first_operand_dtype(op, result) != result;
  std::vector<DType> dtypes(static_cast<std::size_t>(ir::operand_count(op)), first_differs ? result : first);
  dtypes[0] = first;
  return dtypes;
}

}  // namespace

const ElementProgram& ElementProgram::of(Op op, DType result, DType first, const ir::Target& target) {
  constexpr auto op_count = static_cast<std::size_t>(Op::Barrier) + 1;
  using Programs = std::array<std::array<std::atomic<const ElementProgram*>, detail::dtype_count>, detail::dtype_count>;
  // No lock guards it, so that a fork at any moment leaves it usable.
  static constinit std::array<Programs, op_count> programs{};
  std::atomic<const ElementProgram*>& entry =
      programs[static_cast<std::size_t>(op)].at(static_cast<std::size_t>(result)).at(static_cast<std::size_t>(first));
  const ElementProgram* known = entry.load(std::memory_order_acquire);
  if (known != nullptr) return *known;
  std::unique_ptr<const ElementProgram> made(new ElementProgram(op, result, first, target));
  return entry.compare_exchange_strong(known, made.get()) ? *made.release() : *known;
}

ElementProgram::ElementProgram(Op op, DType result, DType first, const ir::Target& target) {
  // The conversions of `float16` give the same bits in software.
  ir::Target plain = target;
  plain.half_conversions = false;
  const std::vector<DType> operands = operand_dtypes(op, result, first);
  const ir::Kernel kernel = ir::simplify(lowering::element_kernel(op, result, operands, plain));
  translate(ir::simplify(math::expand(kernel, plain)), operands, result);
  link_control_flow();
  assign_strips();

  // The loads, one loop, and the store.
  if (steps_.size() != operands.size() + 2) return;
  const Step& only = steps_[operands.size()];
  for (std::size_t position = 0; position < operands.size(); ++position) {
    if (only.operands[position] == ir::no_value) return;
    const Step& load = steps_[at(only.operands[position])];
    if (load.op != Op::Load || load.attribute != position || load.part_count != 1) return;
  }
  if (only.strip < 0) only_loop_ = only.loop;
}

void ElementProgram::translate(const ir::Kernel& kernel, const std::vector<DType>& operands, DType result) {
  std::vector<ir::ValueId> renamed;
  int stored_parts = 0;
  for (const ir::Instruction& original : kernel.code) {
    const ir::Instruction instruction = ir::with_operands(original, renamed);
    Step step{.op = instruction.op, .operands = instruction.operands, .attribute = instruction.attribute};
    step.value_bytes = itemsize(instruction.type.dtype);
    if (step.op == Op::Load) {
      step.operands = ir::no_operands;
      step.part = static_cast<int>(std::exchange(step.attribute, 0));
      while (step.part >= part_count(operands[step.attribute])) step.part -= part_count(operands[step.attribute++]);
      step.part_count = part_count(operands[step.attribute]);
    } else if (step.op == Op::Store) {
      step.operands = {instruction.operands[1], ir::no_value, ir::no_value};
      step.part = stored_parts++;
      step.part_count = part_count(result);
    } else if (ir::is_elementwise(step.op)) {
      const ir::ValueId last = original.operands[at(ir::operand_count(step.op) - 1)];
      step.loop = find_loop(step.op, instruction.type.dtype, kernel[last].type.dtype);
      if (step.loop == nullptr) {
        renamed.push_back(step.operands[0]);
        continue;
      }
    }
    renamed.push_back(static_cast<ir::ValueId>(steps_.size()));
    steps_.push_back(step);
  }

  // The index of the loads and the stores is not needed.
  const auto is_used = [&](ir::ValueId id) {
    return std::ranges::any_of(steps_, [&](const Step& step) { return std::ranges::count(step.operands, id) > 0; });
  };
  if (steps_[0].op != Op::Constant || is_used(0)) return;
  steps_.erase(steps_.begin());
  for (Step& step : steps_) {
    for (ir::ValueId& operand : step.operands) operand -= operand != ir::no_value ? 1 : 0;
  }
}

void ElementProgram::link_control_flow() {
  std::vector<std::size_t> open;
  for (std::size_t id = 0; id < steps_.size(); ++id) {
    const Op op = steps_[id].op;
    if (op == Op::Else || op == Op::EndIf) steps_[open.back()].attribute = id;
    if (op == Op::EndLoop) {
      for (; steps_[open.back()].op == Op::BreakUnless; open.pop_back()) steps_[open.back()].attribute = id;
      steps_[id].attribute = open.back();
    }
    if (op == Op::Else || op == Op::EndIf || op == Op::EndLoop) open.pop_back();
    if (op == Op::If || op == Op::Else || op == Op::Loop || op == Op::BreakUnless) open.push_back(id);
  }
}

void ElementProgram::assign_strips() {
  std::vector<std::size_t> last_use(steps_.size());
  for (std::size_t id = 0; id < steps_.size(); ++id) {
    last_use[id] = id;
    for (const ir::ValueId operand : steps_[id].operands) {
      if (operand != ir::no_value) last_use[at(operand)] = id;
    }
    if (steps_[id].op != Op::EndLoop) continue;
    // What a loop reads from before it lives until its last trip.
    const std::size_t start = steps_[id].attribute;
    for (std::size_t earlier = 0; earlier < start; ++earlier) {
      if (last_use[earlier] > start) last_use[earlier] = id;
    }
  }

  const Step& store = steps_.back();
  const std::size_t before_store = steps_.size() - 2;
  const bool writes_result =
      store.part_count == 1 && at(store.operands[0]) == before_store && steps_[before_store].loop != nullptr;
  std::vector<std::size_t> busy_until;
  for (std::size_t id = 0; id < steps_.size(); ++id) {
    Step& step = steps_[id];
    if (!ir::has_result(step.op) || step.op == Op::Constant || (writes_result && id == before_store)) continue;
    const auto free = std::ranges::find_if(busy_until, [&](std::size_t end) { return end < id; });
    step.strip = static_cast<int>(free - busy_until.begin());
    (free == busy_until.end() ? busy_until.emplace_back() : *free) = last_use[id];
  }
  strip_count_ = static_cast<int>(busy_until.size());
}

/// Runs the steps on one strip of elements. The strip is treated as one vector: a branch is taken, and a loop goes on,
/// if the condition holds for any element. The math library is written for that.
class ElementProgram::Run {
 public:
  Run(const ElementProgram& program, const LoopOperands& operands, unsigned uniform, void* result)
      : steps_(program.steps_), operands_(operands), uniform_(uniform), result_(static_cast<std::byte*>(result)) {
    thread_local std::vector<Value> values;
    thread_local std::vector<Strip> strips;
    if (values.size() < steps_.size()) values.resize(steps_.size());
    if (std::ssize(strips) < program.strip_count_) strips.resize(static_cast<std::size_t>(program.strip_count_));
    values_ = values.data();
    strips_ = strips.data();
  }

  void run_strip(std::size_t first, std::size_t count) {
    first_ = first;
    count_ = count;
    for (std::size_t id = 0; id < steps_.size(); ++id) {
      const Step& step = steps_[id];
      if (step.loop != nullptr) {
        values_[id] = compute(step);
        continue;
      }
      switch (step.op) {
        case Op::Constant: values_[id] = {&step.attribute, true}; break;
        case Op::Load: values_[id] = load(step); break;
        case Op::Store: store(step); break;
        case Op::Variable:
        case Op::Get: values_[id] = copy(step, operand(step, 0)); break;
        case Op::Set: operand(step, 0) = copy(steps_[at(step.operands[0])], operand(step, 1)); break;
        case Op::If:
        case Op::BreakUnless: id = holds_anywhere(operand(step, 0)) ? id : step.attribute; break;
        case Op::Else:
        case Op::EndLoop: id = step.attribute; break;
        default: ensure(step.op == Op::Loop || step.op == Op::EndIf, "an element's kernel has only plain instructions");
      }
    }
  }

 private:
  struct Value {
    const void* data = nullptr;
    /// Whether one element stands for all.
    bool is_uniform = false;
  };

  struct alignas(64) Strip {
    std::array<std::uint64_t, strip_elements> words;
  };

  Value& operand(const Step& step, std::size_t position) { return values_[step.operands[position]]; }

  void* memory_of(const Step& step) {
    return step.strip >= 0 ? static_cast<void*>(&strips_[step.strip]) : result_ + first_ * step.value_bytes;
  }

  Value compute(const Step& step) {
    LoopOperands operands{};
    unsigned uniform = 0;
    unsigned all = 0;
    for (std::size_t position = 0; position < operands.size() && step.operands[position] != ir::no_value; ++position) {
      operands[position] = operand(step, position).data;
      uniform |= operand(step, position).is_uniform ? 1U << position : 0;
      all |= 1U << position;
    }
    void* memory = memory_of(step);
    const bool is_uniform = uniform == all;
    step.loop(memory, operands, is_uniform ? 1 : count_, is_uniform ? 0 : uniform);
    return {memory, is_uniform};
  }

  Value load(const Step& step) {
    const bool is_uniform = ((uniform_ >> step.attribute) & 1) != 0;
    const std::size_t parts_before = (is_uniform ? 0 : first_ * at(step.part_count)) + at(step.part);
    const void* data = static_cast<const std::byte*>(operands_[step.attribute]) + parts_before * step.value_bytes;
    if (step.part_count == 1) return {data, is_uniform};
    // Copy even a single part, since the result may be this memory, and is stored part by part.
    copy_line(is_uniform ? 1 : static_cast<std::int64_t>(count_), step.value_bytes, memory_of(step), 1, data,
              step.part_count);
    return {memory_of(step), is_uniform};
  }

  void store(const Step& step) {
    const Value& value = operand(step, 0);
    std::byte* place = result_ + (first_ * at(step.part_count) + at(step.part)) * step.value_bytes;
    // The last loop may have written the result already, or its first element.
    const std::size_t done = value.data != place ? 0 : value.is_uniform ? 1 : count_;
    if (done == count_) return;
    copy_line(static_cast<std::int64_t>(count_ - done), step.value_bytes, place + done * step.value_bytes,
              step.part_count, value.data, value.is_uniform ? 0 : 1);
  }

  Value copy(const Step& owner, const Value& value) {
    std::memmove(memory_of(owner), value.data, (value.is_uniform ? 1 : count_) * owner.value_bytes);
    return {memory_of(owner), value.is_uniform};
  }

  bool holds_anywhere(const Value& condition) const {
    return std::memchr(condition.data, 1, condition.is_uniform ? 1 : count_) != nullptr;
  }

  std::span<const Step> steps_;
  const LoopOperands& operands_;
  unsigned uniform_;
  std::byte* result_;
  Value* values_ = nullptr;
  Strip* strips_ = nullptr;
  std::size_t first_ = 0;
  std::size_t count_ = 0;
};

void ElementProgram::run_steps(void* result, const LoopOperands& operands, std::size_t count, unsigned uniform) const {
  Run run(*this, operands, uniform, result);
  for (std::size_t first = 0; first < count; first += strip_elements)
    run.run_strip(first, std::min(strip_elements, count - first));
}

}  // namespace tenure::interpreter
