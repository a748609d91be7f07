#pragma once

#include <optional>

#include "library/ops/support.hpp"

// Takes a few rows of quantised weights, such as a token's embedding, and decodes those alone. Otherwise a read that
// strides cannot describe would store all of the decoded weights.

namespace tenure::ops {

/// What `layout` gives over `shape`, among the elements of `base`. Nothing unless that is pending decoding of weights,
/// of which this is at most half the rows.
std::optional<Tensor> view_of_decoded_rows(const graph::NodePtr& base, const Shape& shape, const ir::Layout& layout);

/// The same for a gather, if its offsets pick whole rows. They are multiples of `offset_step`.
std::optional<Tensor> gather_of_decoded_rows(const graph::NodePtr& base, const Shape& shape, const ir::Layout& layout,
                                             const Tensor& offsets, std::int64_t offset_step);

}  // namespace tenure::ops
