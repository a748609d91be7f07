#include "compiler/lowering/item_lanes.hpp"

#include "base/error.hpp"

namespace tenure::lowering {

using ir::Instruction;
using ir::Op;
using ir::UniformScope;
using ir::ValueId;
using tracing::Value;

namespace {

/// What an atomic leaves in memory.
Value updated(Op op, const Value& old, const Value& operand, const Value& expected) {
  switch (op) {
    case Op::AtomicAdd: return old + operand;
    case Op::AtomicMin: return lesser(old, operand);
    case Op::AtomicMax: return greater(old, operand);
    case Op::AtomicAnd: return old & operand;
    case Op::AtomicOr: return old | operand;
    case Op::AtomicXor: return old ^ operand;
    case Op::AtomicSwap: return operand;
    default: return select(old == expected, operand, old);
  }
}

}  // namespace

ItemLanes::ItemLanes(const ir::Kernel& source, const std::vector<ir::Uniformity>& uniformities, int lanes)
    : source_(source),
      uniformities_(uniformities),
      lanes_(lanes),
      values_(source.code.size()),
      is_per_subgroup_(source.memories.size()) {}

void ItemLanes::begin(const Value& subgroup) {
  subgroup_ = subgroup;
  active_ = true;
  if (source_.group_size % lanes_ != 0)
    active_ = tracing::lane_ids({int32, lanes_}) < convert(source_.group_size - subgroup * lanes_, int32);
}

ir::Type ItemLanes::type_of(ValueId id) const { return {source_[id].type.dtype, uniformity(id).step ? 1 : lanes_}; }

Value ItemLanes::read(ValueId id) const {
  return source_[id].op == Op::Variable ? tracing::Variable::from_id(value(id).id()).get() : value(id);
}

void ItemLanes::provide(ValueId id, const Value& value) {
  values_[static_cast<std::size_t>(id)] =
      source_[id].op == Op::Variable ? Value::from_id(tracing::Variable(value).id()) : value;
}

/// Source ops (constants, arguments and ids) are emitted again at each use instead of being kept.
Value ItemLanes::value(ValueId id) const {
  const Instruction& instruction = source_[id];
  if (instruction.op == Op::ItemId) return convert(subgroup_ * lanes_, instruction.type.dtype);
  if (ir::op_class(instruction.op) == ir::OpClass::Source)
    return Value::from_id(tracing::current_kernel().append(instruction));
  return values_[static_cast<std::size_t>(id)];
}

Value ItemLanes::spread(ValueId id) const {
  const ir::Type type{source_[id].type.dtype, lanes_};
  const Value first = value(id).as(type);
  const std::int64_t step = uniformity(id).step.value_or(0);
  return step == 0 ? first : first + tracing::lane_ids(type) * step;
}

Value ItemLanes::in_form_of(ValueId wanted, ValueId id) const {
  return uniformity(wanted).step ? value(id) : spread(id);
}

Value ItemLanes::copy(ValueId id) const {
  Instruction instruction = source_[id];
  instruction.type = type_of(id);
  for (ValueId& operand : instruction.operands) {
    if (operand != ir::no_value) operand = in_form_of(id, operand).id();
  }
  return Value::from_id(tracing::current_kernel().append(instruction));
}

void ItemLanes::translate(ValueId id) {
  const Instruction& instruction = source_[id];
  Value& result = values_[static_cast<std::size_t>(id)];
  switch (ir::op_class(instruction.op)) {
    case ir::OpClass::Source: return;
    case ir::OpClass::Control: return control(id);
    case ir::OpClass::Subgroup: result = exchange(id); return;
    default: break;
  }
  switch (instruction.op) {
    case Op::Set: return set(id);
    case Op::Store: return store(instruction);
    case Op::Load: result = load(instruction, type_of(id)); return;
    case Op::Get: result = read(instruction.operands[0]); return;
    default: result = ir::is_atomic(instruction.op) ? atomic(instruction) : copy(id);
  }
}

Value ItemLanes::exchange(ValueId id) {
  const auto& [op, type, operands, distance] = source_[id];
  if (uniformity(operands[0]).step == 0) return value(operands[0]);
  const Value all = spread(operands[0]);
  if (op == Op::ItemsXor) return lanes_xor(all, static_cast<int>(distance));
  if (op == Op::ItemsUp) return lanes_up(all, static_cast<int>(distance));
  const Instruction& place = source_[operands[1]];
  if (place.op == Op::Constant) return extract(all, static_cast<int>(place.attribute));
  const tracing::Array table = lane_array(type.dtype, 0);
  table.store(0, all);
  return table.load(in_form_of(id, operands[1]));
}

void ItemLanes::set(ValueId id) const {
  const auto [target, given, unused] = source_[id].operands;
  const tracing::Variable variable = tracing::Variable::from_id(value(target).id());
  const Value wanted = in_form_of(target, given);
  variable.set(uniformity(id).control == UniformScope::Item ? select(active_, wanted, variable.get()) : wanted);
}

void ItemLanes::control(ValueId id) {
  const Op op = source_[id].op;
  const ValueId condition = source_[id].operands[0];
  const bool is_divergent = uniformity(id).control == UniformScope::Item;
  if (op == Op::If || op == Op::Loop) open_.push_back({active_});
  OpenBlock& block = open_.back();
  const auto narrow = [&](Op branch, const Value& mask) {
    active_ = mask;
    tracing::emit(branch, {}, {any_lane(mask)});
  };
  switch (op) {
    case Op::If:
      if (!is_divergent) break;
      block.condition = spread(condition);
      return narrow(Op::If, active_ & *block.condition);
    case Op::Else:
      if (!block.condition) break;
      tracing::emit(Op::EndIf, {});
      return narrow(Op::If, block.active & ~*block.condition);
    case Op::Loop:
      if (!is_divergent) break;
      block.remaining.emplace(active_.as({bool_, lanes_}));
      tracing::emit(Op::Loop, {});
      active_ = block.remaining->get();
      return;
    case Op::BreakUnless:
      if (uniformity(condition).uniform_scope() != UniformScope::Item) break;
      narrow(Op::BreakUnless, active_ & spread(condition));
      return block.remaining->set(active_);
    default:
      ensure(op != Op::Barrier, "a phase has no barrier");
      active_ = block.active;
      open_.pop_back();
  }
  if (condition == ir::no_value) {
    tracing::emit(op, {});
  } else {
    tracing::emit(op, {}, {value(condition)});
  }
}

ItemLanes::Place ItemLanes::place_of(const Instruction& access) const {
  const ValueId index = access.operands[0];
  const std::optional<std::int64_t> step = uniformity(index).step;
  const ir::Memory& memory = source_.memories[access.attribute];
  const bool is_run = step && (*step == 0 || *step == 1);
  if (memory.space != ir::Space::Private) return {is_run ? value(index) : spread(index), step == 0};
  // A Private array is interleaved: the items' copies of one element are adjacent in memory.
  const Value start = is_per_subgroup_[access.attribute] ? subgroup_ * (memory.element_count * lanes_) : 0;
  if (step == 0) return {start + convert(value(index), int64) * lanes_};
  return {start + convert(spread(index), int64) * lanes_ + tracing::lane_ids({int64, lanes_})};
}

Value ItemLanes::mask_with(ValueId own) const {
  if (own == ir::no_value) return active_;
  return active_ & (uniformity(own).step == 0 ? value(own) : spread(own));
}

Value ItemLanes::load(const Instruction& access, ir::Type type) const {
  const tracing::Array array = tracing::Array::existing(access.attribute);
  const Place place = place_of(access);
  const ValueId mask = access.operands[1];
  if (!place.is_single) return array.load_run(place.index, lanes_, mask_with(mask));
  if (mask == ir::no_value) return array.load(place.index);
  return array.load(place.index, uniformity(mask).step == 0 ? value(mask) : any_lane(mask_with(mask))).as(type);
}

void ItemLanes::store(const Instruction& access) const {
  const tracing::Array array = tracing::Array::existing(access.attribute);
  const auto [index, stored, mask] = access.operands;
  const Place place = place_of(access);
  if (place.is_single && uniformity(stored).step == 0)
    return array.store(place.index, value(stored), mask == ir::no_value ? Value(true) : any_lane(mask_with(mask)));
  array.store(place.is_single ? spread(index) : place.index, spread(stored), mask_with(mask));
}

tracing::Array ItemLanes::lane_array(DType dtype, int purpose) {
  const auto known = lane_arrays_.find({dtype, purpose});
  if (known != lane_arrays_.end()) return known->second;
  return lane_arrays_.emplace(std::pair(dtype, purpose), tracing::Array::shared(dtype, lanes_)).first->second;
}

/// Runs the atomic for one lane after another. Only one thread accesses a group's shared memory, so plain loads and
/// stores are enough there.
Value ItemLanes::atomic(const Instruction& access) {
  const tracing::Array array = tracing::Array::existing(access.attribute);
  std::vector<tracing::Array> operands;
  for (const ValueId operand : access.operands) {
    if (operand == ir::no_value) continue;
    operands.push_back(lane_array(source_[operand].type.dtype, static_cast<int>(operands.size())));
    operands.back().store(0, spread(operand));
  }
  const tracing::Array is_active = lane_array(bool_, 0);
  if (!active_.is_literal()) is_active.store(0, active_);
  const tracing::Array& results = operands[1];
  tracing::for_range(int64, 0, lanes_, 1, [&](const Value& lane) {
    tracing::if_then(active_.is_literal() ? active_ : is_active.load(lane), [&] {
      const Value index = operands[0].load(lane);
      const Value operand = operands[1].load(lane);
      const Value expected = operands.back().load(lane);
      if (source_.memories[access.attribute].space != ir::Space::Shared)
        return results.store(lane, array.atomic(access.op, index, operand, expected));
      const Value old = array.load(index);
      array.store(index, updated(access.op, old, operand, expected));
      results.store(lane, old);
    });
  });
  return results.load_run(0, lanes_);
}

}  // namespace tenure::lowering
