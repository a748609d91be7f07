#pragma once

#include <optional>

#include "library/ops/support.hpp"
#include "tenure/detail/host_scalar.hpp"

// How host scalars come from tensors and go into them, and how they came about.

namespace tenure::ops {

inline bool suits_host_scalar(DType dtype) { return !is_complex(dtype) && !is_field(dtype); }

/// The element at a position of a node whose data the host can read. The node is no view.
HostScalar element_of(const graph::Node& base, const std::byte* data, std::int64_t position);
/// The bits of the scalar as an assignment converts it; nothing if that is an error, or is not plain.
std::optional<Bits> converted(const HostScalar& scalar, DType dtype, const ir::Target& target);

/// Records again the operations that gave a host scalar, back to `arguments` and constants. Each thread remembers only
/// its latest few hundred. Nothing if it has forgotten, or if the scalar depends on another computed tensor.
std::optional<Tensor> recorded_again(const HostScalar& scalar, const std::vector<Tensor>& arguments);

}  // namespace tenure::ops
