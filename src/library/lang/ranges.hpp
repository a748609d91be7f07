#pragma once

#include <optional>
#include <vector>

#include "compiler/ir/kernel.hpp"

namespace tenure::lang {

/// What is known of an integer while its kernel is traced.
struct Range {
  __extension__ using Wide = __int128;

  Wide low = 0;
  Wide high = 0;
  /// The low bits that are zero.
  int zero_bits = 0;

  static Range of(DType dtype);
  bool is_within(const Range& other) const { return low >= other.low && high <= other.high; }
  std::optional<std::int64_t> only_value() const;
};

/// The ranges of a growing kernel's values, each found when it is first asked for.
class Ranges {
 public:
  Range of(const ir::Kernel& kernel, ir::ValueId id);
  /// For the newest value, where more is known than its operands tell.
  void assume(const ir::Kernel& kernel, ir::ValueId id, const Range& range);

 private:
  Range derive(const ir::Instruction& instruction) const;

  std::vector<Range> known_;
};

}  // namespace tenure::lang
