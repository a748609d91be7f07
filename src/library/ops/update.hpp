#pragma once

#include <optional>
#include <string_view>

#include "library/ops/support.hpp"

// The primitives that read and write at chosen places. Nothing here checks its arguments.

namespace tenure::ops {

/// As an offset of `update`: the value is not written.
inline constexpr std::int64_t skipped = ir::skipped_offset;

/// A tensor without values, as the base of updates that together write every element. It may have no other use.
Tensor uninitialised(const Shape& shape, DType dtype, runtime::Context& context);

/// `base` with `values`, of the same dtype, at the row-major positions that `layout` gives over their shape. `offsets`,
/// of `int64`, broadcast to that shape and are added to the positions. `combine` is Op::Copy, and then values for one
/// position must be equal; or Op::Add or Op::Maximum, for the dtypes that have atomics. It is done in place if nothing
/// else needs `base`.
Tensor update(const Tensor& base, const ir::Layout& layout, const Tensor& values,
              const std::optional<Tensor>& offsets = std::nullopt, ir::Op combine = ir::Op::Copy);

/// An update that writes nothing if an index behind its offsets or values proves to be out of range. The first read of
/// the result then raises that error, and later ones give the values of `base`.
Tensor update_if_valid(const Tensor& base, const ir::Layout& layout, const Tensor& values, const Tensor& offsets);

/// The elements that `layout` gives over `shape`, among those of `graph::base_of(x)`, with `offsets` as in `update`.
/// Those are multiples of `offset_step`.
Tensor gather(const Tensor& x, const Shape& shape, const ir::Layout& layout, const Tensor& offsets,
              std::int64_t offset_step = 1);

/// `take` for `int64` indices that are known to be in range and not negative: it launches no check.
Tensor take_unchecked(const Tensor& x, const Tensor& indices, std::size_t axis);
/// The same for `take_along_axis`.
Tensor take_along_unchecked(const Tensor& x, const Tensor& indices, std::size_t axis);

}  // namespace tenure::ops
