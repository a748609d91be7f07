#include <functional>

#include "compiler/ir/passes.hpp"

namespace tenure::ir {
namespace {

using LaneValues = std::vector<ValueId>;

class Scalarizer {
 public:
  Scalarizer(const Kernel& kernel, bool keeps_runs)
      : source_(kernel), keeps_runs_(keeps_runs), result_(kernel.without_code()) {}

  Kernel run() && {
    for (const Instruction& instruction : source_.code) lanes_.push_back(split(instruction));
    return std::move(result_);
  }

 private:
  /// Lane `lane` of an operand; a scalar has the same value in every lane.
  ValueId lane_of(ValueId operand, int lane) const {
    if (operand == no_value) return no_value;
    const LaneValues& values = lanes_[static_cast<std::size_t>(operand)];
    return values[values.size() == 1 ? 0 : static_cast<std::size_t>(lane)];
  }

  static LaneValues for_lanes(int count, const std::function<ValueId(int)>& make) {
    LaneValues values;
    values.reserve(static_cast<std::size_t>(count));
    for (int lane = 0; lane < count; ++lane) values.push_back(make(lane));
    return values;
  }

  Instruction one_lane(Instruction instruction, int lane) const {
    instruction.type.lanes = 1;
    for (ValueId& operand : instruction.operands) operand = lane_of(operand, lane);
    return instruction;
  }

  ValueId constant(Type type, int value) {
    return result_.append({Op::Constant, type, no_operands, static_cast<std::uint64_t>(value)});
  }

  void control(Op op, ValueId condition = no_value) { result_.append({op, {}, {condition, no_value, no_value}}); }

  LaneValues split(const Instruction& instruction) {
    const int count = instruction.type.lanes;
    const ValueId first = instruction.operands[0];
    const int attribute = static_cast<int>(instruction.attribute);
    switch (instruction.op) {
      case Op::LaneIds: return for_lanes(count, [&](int lane) { return constant({instruction.type.dtype}, lane); });
      case Op::Splat: return for_lanes(count, [&](int) { return lane_of(first, 0); });
      case Op::Extract: return {lane_of(first, attribute)};
      case Op::Insert:
        return for_lanes(count,
                         [&](int lane) { return lane_of(instruction.operands[lane == attribute ? 1 : 0], lane); });
      case Op::LanesXor: return for_lanes(count, [&](int lane) { return lane_of(first, lane ^ attribute); });
      case Op::LanesUp:
        return for_lanes(count, [&](int lane) { return lane_of(first, lane < attribute ? lane : lane - attribute); });
      case Op::AnyLane: return {any_lane(first)};
      default: break;
    }
    if (op_class(instruction.op) == OpClass::Matrix) return matrix_op(instruction);
    if (op_class(instruction.op) == OpClass::Memory && count > 1 && source_[first].type.lanes == 1) {
      if (!keeps_runs_) return for_lanes(count, [&](int lane) { return element_access(instruction, lane); });
      return instruction.op == Op::Load ? vector_load(instruction) : vector_store(instruction);
    }
    return for_lanes(count, [&](int lane) { return result_.append(one_lane(instruction, lane)); });
  }

  ValueId any_lane(ValueId vector) {
    ValueId any = lane_of(vector, 0);
    for (int lane = 1; lane < source_[vector].type.lanes; ++lane) {
      any = result_.append({Op::Or, {bool_}, {any, lane_of(vector, lane), no_value}});
    }
    return any;
  }

  /// One lane of an access to consecutive elements.
  ValueId element_access(const Instruction& access, int lane) {
    const Type index_type = source_[access.operands[0]].type;
    Instruction part = one_lane(access, lane);
    part.operands[0] = result_.append({Op::Add, index_type, {part.operands[0], constant(index_type, lane), no_value}});
    return result_.append(part);
  }

  LaneValues extracted(ValueId vector) {
    const Type type = result_[vector].type;
    return for_lanes(type.lanes, [&](int lane) {
      return result_.append(
          {Op::Extract, {type.dtype}, {vector, no_value, no_value}, static_cast<std::uint64_t>(lane)});
    });
  }

  ValueId assembled(ValueId value, Type type) {
    ValueId vector = constant(type, 0);
    for (int lane = 0; lane < type.lanes; ++lane)
      vector = result_.append(
          {Op::Insert, type, {vector, lane_of(value, lane), no_value}, static_cast<std::uint64_t>(lane)});
    return vector;
  }

  /// It takes and gives whole vectors. One that comes from another such op is passed on as it is.
  LaneValues matrix_op(Instruction instruction) {
    for (ValueId& operand : instruction.operands) {
      if (operand == no_value || source_[operand].type.lanes == 1) {
        operand = lane_of(operand, 0);
      } else if (op_class(source_[operand].op) == OpClass::Matrix) {
        operand = result_[lane_of(operand, 0)].operands[0];
      } else {
        operand = assembled(operand, source_[operand].type);
      }
    }
    const ValueId whole = result_.append(instruction);
    return has_result(instruction.op) ? extracted(whole) : LaneValues{};
  }

  LaneValues vector_load(const Instruction& load) {
    Instruction whole = one_lane(load, 0);
    whole.type = load.type;
    return extracted(result_.append(whole));
  }

  LaneValues vector_store(const Instruction& store) {
    const auto [index, value, mask] = store.operands;
    const int last = store.type.lanes - 1;
    if (mask != no_value) control(Op::If, lane_of(mask, last));
    const ValueId vector = assembled(value, store.type);
    result_.append({Op::Store, store.type, {lane_of(index, 0), vector, no_value}, store.attribute});
    if (mask == no_value) return {};

    control(Op::Else);
    for (int lane = 0; lane < last; ++lane) element_access(store, lane);
    control(Op::EndIf);
    return {};
  }

  const Kernel& source_;
  bool keeps_runs_;
  Kernel result_;
  std::vector<LaneValues> lanes_;
};

}  // namespace

Kernel scalarize(const Kernel& kernel) { return Scalarizer(kernel, true).run(); }
Kernel scalarize_fully(const Kernel& kernel) { return Scalarizer(kernel, false).run(); }

}  // namespace tenure::ir
