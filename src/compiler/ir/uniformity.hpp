#pragma once

#include <optional>
#include <vector>

#include "compiler/ir/kernel.hpp"

namespace tenure::ir {

/// The widest set of items that are sure to agree, among those that run an instruction together.
enum class Agreement : std::uint8_t { Group, Subgroup, Item };

/// How a value differs between items.
struct Uniformity {
  /// Whether all items of a group have the same.
  bool is_uniform = true;
  /// If there is one: what each item of a subgroup has more than the item before it.
  std::optional<std::int64_t> step = 0;
  /// With a step: the low bits that are zero in the value of a subgroup's first item.
  int zero_bits = 0;
  /// For If and Loop: who goes the same way. For Set: who of those that can read the variable runs it. For anything
  /// else: who runs it.
  Agreement control = Agreement::Group;

  Agreement agreement() const {
    return is_uniform ? Agreement::Group : step == 0 ? Agreement::Subgroup : Agreement::Item;
  }
  friend bool operator==(const Uniformity&, const Uniformity&) = default;
};

/// One for each instruction of a kernel without races, whose subgroups are runs of items of this length, a power of
/// two.
std::vector<Uniformity> analyze_uniformity(const Kernel& kernel, int subgroup_size);

}  // namespace tenure::ir
