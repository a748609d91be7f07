#pragma once

#include <optional>
#include <vector>

#include "compiler/ir/kernel.hpp"

// Uniformity (divergence) analysis. It takes a kernel, and finds for each instruction whether its value and control
// flow are uniform over a group or a subgroup, and whether its value is linear in the item id.

namespace tenure::ir {

/// The widest scope over which something is known to be uniform, among the items that are active at an instruction.
/// `Item` means that it may be divergent.
enum class UniformScope : std::uint8_t { Group, Subgroup, Item };

/// How a value differs between items.
struct Uniformity {
  /// Whether all items of a group have the same value.
  bool is_uniform = true;
  /// Set if the value is linear within a subgroup: the difference between each item's value and the previous item's.
  std::optional<std::int64_t> step = 0;
  /// If there is a step: how many low bits are known to be zero in the value of a subgroup's first item.
  int zero_bits = 0;
  /// The scope over which control flow is uniform. For If and Loop: which items take the same path. For Set: which
  /// items execute it together, counting only those that can still read the variable. For any other op: which items
  /// execute it together.
  UniformScope control = UniformScope::Group;

  UniformScope uniform_scope() const {
    return is_uniform ? UniformScope::Group : step == 0 ? UniformScope::Subgroup : UniformScope::Item;
  }
  friend bool operator==(const Uniformity&, const Uniformity&) = default;
};

/// Returns one entry for each instruction. The kernel must have no data races. A subgroup is `subgroup_size`
/// consecutive items, which must be a power of two.
std::vector<Uniformity> analyze_uniformity(const Kernel& kernel, int subgroup_size);

}  // namespace tenure::ir
