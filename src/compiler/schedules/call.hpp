#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/hash.hpp"
#include "compiler/ir/kernel.hpp"
#include "compiler/ir/target.hpp"

namespace tenure::schedules {

/// Makes a slot for a temporary of so many elements.
using NewSlot = std::function<std::size_t(DType dtype, std::int64_t element_count)>;

/// How to make one argument of a launch.
struct Argument {
  enum class Kind : std::uint8_t {
    /// `value` itself.
    Number,
    /// The address of the slot's buffer, plus `value` bytes.
    Address,
    /// The slot's run-time number.
    Scalar,
  };

  Kind kind = Kind::Number;
  std::int64_t value = 0;
  std::size_t slot = 0;
};

inline Argument number(std::int64_t value) { return {Argument::Kind::Number, value}; }
inline Argument address(std::size_t slot) { return {Argument::Kind::Address, 0, slot}; }

/// All that a plan needs to know of a launch, whatever made it.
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
  /// Whether even one group may run for long.
  bool is_open_ended = false;
};

}  // namespace tenure::schedules
