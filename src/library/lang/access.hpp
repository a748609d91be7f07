#pragma once

#include "compiler/ir/kernel.hpp"
#include "tenure/lang/array.hpp"

namespace tenure::lang::detail {

/// Gives the implementation access to the private members of the public handles `Value` and `Input`.
struct Access {
  using Kind = Value::Kind;

  static Kind kind(const Value& value) { return value.kind_; }
  /// For a weak argument, only the kind of this number (bool, integer, float or complex) is meaningful.
  static const Scalar& number(const Value& value) { return value.number_; }
  /// The id of an IR instruction, or for a weak argument its position in the call.
  static std::int32_t id(const Value& value) { return value.id_; }
  static std::uint64_t trace(const Value& value) { return value.trace_; }
  static std::uint64_t trace(const Input& array) { return array.trace_; }
  static std::size_t id(const Input& array) { return array.id_; }

  static Value make(Kind kind, std::uint64_t trace, std::int32_t id, Scalar number = false) {
    Value value(number);
    value.kind_ = kind;
    value.trace_ = trace;
    value.id_ = id;
    return value;
  }

  /// Makes a vector of the lanes. A single lane is returned as a scalar.
  static Value pack(std::vector<Value> lanes) {
    if (lanes.size() == 1) return lanes[0];
    Value value(false);
    value.lanes_ = std::move(lanes);
    return value;
  }

  /// One lane of a vector. A scalar is broadcast: it is returned for every lane.
  static const Value& lane(const Value& value, int lane) {
    return value.lanes_.empty() ? value : value.lanes_[static_cast<std::size_t>(lane)];
  }

  static Output make_array(std::uint64_t trace, std::size_t id) { return {trace, id}; }
};

/// The vector of `make(0)`, `make(1)` and so on.
template <class Make>
Value for_lanes(int count, const Make& make) {
  if (count == 1) return make(0);
  std::vector<Value> lanes;
  lanes.reserve(static_cast<std::size_t>(count));
  for (int lane = 0; lane < count; ++lane) lanes.push_back(make(lane));
  return Access::pack(std::move(lanes));
}

}  // namespace tenure::lang::detail
