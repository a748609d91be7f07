#pragma once

#include <optional>

#include "base/spin_lock.hpp"
#include "library/ops/decoded_rows.hpp"
#include "library/ops/update.hpp"

// Assignment through an index, to a tensor or to a view of it.

namespace tenure::ops {

/// Where the elements of an alias are, among the row-major positions of a whole tensor.
struct Alias {
  Shape shape;
  ir::Layout layout;
  /// An optional `int64` scalar that is added to every position at run time.
  std::optional<Tensor> shift = std::nullopt;
  /// A divisor of the shift.
  std::int64_t shift_step = 1;

  static Alias all_of(const Shape& shape) { return {shape, ir::packed_layout(shape)}; }

  /// The same with its shift on this device, to which an automatic array may have moved since.
  Alias on(runtime::Context& context) const;

  Tensor of(const Tensor& whole) const {
    const graph::NodePtr& node = node_of(whole);
    if (shift) return gather(contiguous(whole), shape, layout, *on(node->context).shift, shift_step);
    if (graph::base_of(node)->is_decoding && graph::is_whole(*node)) {
      if (const auto rows = view_of_decoded_rows(graph::base_of(node), shape, layout)) return *rows;
    }
    return view(whole, shape, layout);
  }
};

/// `whole` after `alias[entries] = value`. The caller replaces `whole` by the result, so that the old memory can be
/// overwritten; if it has been overwritten already, there is no result. Other threads copy `whole` only under `guard`,
/// if there is one.
std::optional<Tensor> assigned(const Tensor& whole, const Alias& alias, const std::vector<Index>& entries,
                               const Operand& value, SpinLock* guard);
/// Like `assigned`, for a `whole` that spans memory shared with another library. That memory is written in place before
/// this returns.
void assign_in_place(const Tensor& whole, const Alias& alias, const std::vector<Index>& entries, const Operand& value);

}  // namespace tenure::ops
