#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/hash.hpp"
#include "compiler/ir/kernel.hpp"
#include "compiler/ir/target.hpp"

// What every schedule gives to the evaluation plan: a kernel launch, with its cache key, arguments and buffers. A
// *slot* is the index of one of the plan's buffers or run-time scalars.

namespace tenure::schedules {

/// Reserves a temporary buffer with this many elements, and returns its slot.
using NewSlot = std::function<std::size_t(DType dtype, std::int64_t element_count)>;

/// How to make one argument of a launch.
struct Argument {
  enum class Kind : std::uint8_t {
    /// `value` itself.
    Number,
    /// The address of the slot's buffer, plus `value` bytes, plus `element_bytes` times the number in `offset_slot`.
    Address,
    /// The value of the run-time scalar in the slot.
    Scalar,
    /// For a composite that repeats its launches: how many rounds of them have run.
    Round,
  };

  Kind kind = Kind::Number;
  std::int64_t value = 0;
  std::size_t slot = 0;
  std::optional<std::size_t> offset_slot = std::nullopt;
  std::int64_t element_bytes = 0;
};

inline Argument number(std::int64_t value) { return {Argument::Kind::Number, value}; }
inline Argument address(std::size_t slot) { return {Argument::Kind::Address, 0, slot}; }

/// All that a plan needs to know about a launch, whichever schedule produced it.
struct Call {
  /// Equal for calls that can share a kernel.
  Hash key;
  /// Gives the lowered kernel.
  std::function<ir::Kernel(const ir::Target&)> generate;
  std::function<std::string()> describe;
  std::int64_t group_count = 1;
  std::vector<Argument> arguments = {};
  std::vector<std::size_t> reads = {};
  std::vector<std::size_t> writes = {};
  /// Whether even a single group may run for a long time.
  bool is_open_ended = false;
};

}  // namespace tenure::schedules
