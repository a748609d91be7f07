#pragma once

#include <optional>
#include <vector>

#include "compiler/ir/kernel.hpp"

// Takes an integer value of a kernel, and returns bounds on it. They remove bounds checks and simplify divisions.

namespace tenure::lang {

/// The bounds and alignment that are known for an integer value while its kernel is traced.
struct Range {
  __extension__ using Wide = __int128;

  Wide low = 0;
  Wide high = 0;
  /// How many of the lowest bits are known to be zero.
  int zero_bits = 0;

  static Range of(DType dtype);
  bool is_within(const Range& other) const { return low >= other.low && high <= other.high; }
  std::optional<std::int64_t> only_value() const;
};

/// Range analysis for a kernel that is being traced. Ranges are computed on demand.
class Ranges {
 public:
  Range of(const ir::Kernel& kernel, ir::ValueId id);
  /// Sets the range of the newest value, for a caller that knows more than follows from its operands.
  void assume(const ir::Kernel& kernel, ir::ValueId id, const Range& range);

 private:
  Range derive(const ir::Instruction& instruction) const;

  std::vector<Range> known_;
};

}  // namespace tenure::lang
