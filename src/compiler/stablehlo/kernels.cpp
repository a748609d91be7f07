#include "compiler/stablehlo/kernels.hpp"

#include <map>

#include "base/error.hpp"
#include "compiler/ir/graph.hpp"
#include "compiler/ir/passes.hpp"
#include "compiler/math/expand.hpp"
#include "compiler/stablehlo/layouts.hpp"
#include "compiler/stablehlo/lockstep.hpp"
#include "compiler/stablehlo/scatter.hpp"

namespace tenure::stablehlo {
namespace {

using schedules::Argument;
using schedules::CompositeOperand;

Value zeros(Builder& builder, DType dtype, std::int64_t count) {
  return builder.broadcast(builder.constant(dtype, 0), {count});
}

/// A tensor as a kernel sees its memory: flat, with the parts of a complex number side by side.
Value to_memory(Builder& builder, const Value& x) {
  const std::int64_t count = element_count(x.shape);
  if (!is_complex(x.dtype)) return builder.reshape(x, {count});
  const DType part = part_dtype(x.dtype);
  const Value column = builder.reshape(x, {count, 1});
  const Values parts = {builder.apply("real", {column}, part), builder.apply("imag", {column}, part)};
  return builder.reshape(builder.add("concatenate", parts, part, {count, 2}, "dimension = 1 : i64"), {2 * count});
}

Value from_memory(Builder& builder, const Value& memory, DType dtype, const Shape& shape) {
  if (!is_complex(dtype)) return builder.reshape(memory, shape);
  const auto part = [&](std::int64_t first) {
    return builder.add("slice", {memory}, memory.dtype, {element_count(shape)},
                       formatted("{}, {}, {}", list("start_indices", {first}), list("limit_indices", memory.shape),
                                 list("strides", {2})));
  };
  return builder.reshape(builder.apply("complex", {part(0), part(1)}, dtype), shape);
}

/// One launch. Its values have an element for each item of the whole grid.
class GridProgram final : public Lockstep {
 public:
  GridProgram(Builder& builder, const ir::Kernel& kernel, const schedules::Call& call, Values& slots, Value round)
      : Lockstep(builder, kernel, {call.group_count * kernel.group_size}),
        call_(call),
        slots_(slots),
        round_(std::move(round)),
        ids_(emit_positions(builder, shape_, {{1}}, ir::position_dtype(shape_[0]))),
        groups_(with_number("divide", ids_, kernel.group_size)) {
    for (std::uint64_t memory = 0; memory < kernel.memories.size(); ++memory) {
      const ir::Memory& array = kernel.memories[memory];
      if (array.space == ir::Space::Shared)
        shared_[memory] = zeros(builder, array.dtype, array.element_count * call.group_count);
    }
  }

 private:
  Value with_number(std::string_view op, const Value& x, std::int64_t number) {
    return builder_.apply(op, {x, builder_.integer(x.dtype, number)});
  }

  Value* contents_of(std::uint64_t memory) override {
    if (shared_.contains(memory)) return &shared_.at(memory);
    return &slots_[call_.arguments[static_cast<std::size_t>(kernel_.memories[memory].argument_slot)].slot];
  }

  Value positions_of(const ir::Instruction& access) {
    const DType dtype = ir::position_dtype(contents_of(access.attribute)->shape[0]);
    Value index = builder_.convert(at(access.operands[0]), dtype);
    if (!shared_.contains(access.attribute)) return index;
    const std::int64_t count = kernel_.memories[access.attribute].element_count;
    return builder_.apply("add", {index, with_number("multiply", builder_.convert(groups_, dtype), count)});
  }

  Value fetch(const ir::Instruction& instruction) override {
    const DType dtype = instruction.type.dtype;
    switch (instruction.op) {
      case ir::Op::Load: return gather_at(builder_, *contents_of(instruction.attribute), positions_of(instruction));
      case ir::Op::GroupId: return builder_.convert(groups_, dtype);
      case ir::Op::ItemId: return builder_.convert(with_number("remainder", ids_, kernel_.group_size), dtype);
      case ir::Op::ItemsXor:
        return gather_at(builder_, builder_.broadcast(at(instruction.operands[0]), shape_),
                         with_number("xor", ids_, static_cast<std::int64_t>(instruction.attribute)));
      default: ensure(instruction.op == ir::Op::Argument, "a composite's kernels exchange values only by XOR");
    }
    const Argument& argument = call_.arguments[instruction.attribute];
    return argument.kind == Argument::Kind::Round ? builder_.convert(round_, dtype)
                                                  : builder_.integer(dtype, argument.value);
  }

  void store(const ir::Instruction& instruction) override {
    Value& memory = *contents_of(instruction.attribute);
    Value positions = positions_of(instruction);
    const auto only_where = [&](const Value& mask) {
      positions = builder_.select(mask, positions, builder_.integer(positions.dtype, memory.shape[0]));
    };
    if (active_) only_where(*active_);
    if (instruction.operands[2] != ir::no_value) only_where(at(instruction.operands[2]));
    memory = scatter_at(builder_, memory, builder_.broadcast(positions, shape_),
                        builder_.broadcast(at(instruction.operands[1]), shape_));
  }

  const schedules::Call& call_;
  Values& slots_;
  const Value round_;
  const Value ids_;
  const Value groups_;
  std::map<std::uint64_t, Value> shared_;
};

}  // namespace

Values emit_kernels(Builder& builder, const schedules::Composite& composite, const std::vector<Array>& inputs) {
  if (composite.is_users()) fail<ValueError>("a kernel of your own has no form in StableHLO");
  Values slots;
  const auto add_operand = [&](DType dtype, const Shape& shape, const Value& memory) {
    slots.push_back(memory);
    return CompositeOperand{dtype, shape, ir::packed_layout(shape), schedules::address(slots.size() - 1)};
  };
  const auto blank = [&](DType dtype, std::int64_t count) {
    return zeros(builder, part_dtype(dtype), count * part_count(dtype));
  };
  std::vector<CompositeOperand> operands;
  std::vector<CompositeOperand> outputs;
  operands.reserve(inputs.size());
  outputs.reserve(composite.results.size());
  for (const Array& input : inputs)
    operands.push_back(add_operand(input.dtype, input.only().shape, to_memory(builder, input.only())));
  for (const auto& [dtype, shape, start] : composite.results) {
    outputs.push_back(add_operand(dtype, shape, blank(dtype, element_count(shape))));
    if (start) slots.back() = slots[*start];
  }
  const ir::Target target = ir::lockstep_target();
  const std::vector<schedules::CompositeLaunch> launches = composite.plan(
      operands, outputs, target,
      [&](DType dtype, std::int64_t count) { return add_operand(dtype, {count}, blank(dtype, count)).address.slot; });

  // The state is the slots, and then the number of the round.
  const auto run_round = [&](Values state) {
    for (const schedules::CompositeLaunch& launch : launches) {
      const ir::Kernel kernel =
          ir::simplify(math::expand(ir::scalarize_fully(launch.call.generate(target)), target, is_native));
      GridProgram(builder, kernel, launch.call, state, state.back()).run();
    }
    state.back() = builder.apply("add", {state.back(), builder.integer(int64, 1)});
    return state;
  };
  const auto goes_on = [&](const Values& state) {
    return Values{builder.compare("LT", state.back(), builder.integer(int64, composite.round_count()))};
  };
  slots.push_back(builder.integer(int64, 0));
  if (composite.round_count() == 1) {
    slots = run_round(slots);
  } else {
    std::vector<Builder::Region> regions(2, {slots, goes_on});
    regions[1].body = run_round;
    slots = builder.add("while", slots, slots, "", regions);
  }

  Values results;
  for (const CompositeOperand& output : outputs)
    results.push_back(from_memory(builder, slots[output.address.slot], output.dtype, output.shape));
  return results;
}

}  // namespace tenure::stablehlo
