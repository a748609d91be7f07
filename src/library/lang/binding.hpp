#pragma once

#include <string>
#include <vector>

#include "compiler/ir/layout.hpp"
#include "tenure/lang/traced_kernel.hpp"

namespace tenure::runtime {
class Context;
}

// Splits a call's arguments into what a traced kernel is specialised on (ArgumentClass), and what each launch passes at
// run time (Binding).

namespace tenure::lang {

/// Where a launch finds one of the kernel's arguments.
struct Binding {
  enum class Kind : std::uint8_t { Address, Extent, Stride, Number, GroupCount, FaultAddress, FirstFault };

  Kind kind = Kind::Address;
  /// The position among the call's arguments.
  std::size_t argument = 0;
  /// An axis, or the part of a complex number.
  std::size_t index = 0;
  DType dtype = int64;

  friend auto operator<=>(const Binding&, const Binding&) = default;
};

/// The properties of one argument that a traced kernel is specialised on.
struct ArgumentClass {
  DType dtype = float64;
  /// Negative for a number.
  int rank = -1;
  bool is_output = false;
  bool is_weak = false;
  /// The axes whose stride is 1.
  AxisMask unit_axes = 0;
  /// Whether every row starts on a multiple of four elements.
  bool has_aligned_rows = false;
  /// Whether its extents, and the distances between its elements, are at most `max_narrow_reach`.
  bool is_narrow = false;
};

/// The largest extent or offset for 32-bit indexing. It leaves room in 31 bits for a tile that runs past the end.
inline constexpr std::int64_t max_narrow_reach = (std::int64_t{1} << 31) - (1 << 24);

ArgumentClass class_of(const detail::Argument& argument);
/// Where the kernel finds a tensor's elements.
ir::Layout layout_of(const detail::Argument& argument);

/// Names for error messages: "kernel 'name'" for a kernel, and "'x'" or "argument 2" for an argument.
std::string title_of(const KernelOptions& options);
std::string title_of(const KernelOptions& options, const detail::Argument& argument);

/// The device of a call. It throws unless the tensors share one, and the grid is well formed.
runtime::Context& check_call(const KernelOptions& options, const Grid& grid,
                             const std::vector<detail::Argument>& arguments);

}  // namespace tenure::lang
