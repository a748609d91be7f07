#pragma once

#include <optional>

#include "compiler/ir/graph.hpp"
#include "compiler/stablehlo/builder.hpp"
#include "compiler/stablehlo/platform.hpp"

// Reading and writing at the row-major positions that a layout gives. StableHLO has no strides, so they become slices,
// transposes and broadcasts where that is possible, and gathers and scatters elsewhere.

namespace tenure::stablehlo {

/// Returns an `int64` that is passed at run time instead of appearing in the program's text, so that one program serves
/// all its values.
using PassNumber = std::function<Value(std::int64_t)>;

Value emit_positions(Builder& builder, const Shape& shape, const ir::Layout& layout, DType dtype);

/// The elements at row-major positions, which are clamped.
Value gather_at(Builder& builder, const Value& base, const Value& positions);

Value emit_view(Builder& builder, const Value& base, const Shape& shape, const ir::Layout& layout,
                const PassNumber& pass);
Value emit_gather(Builder& builder, const Value& base, const Shape& shape, const ir::Layout& layout,
                  const std::optional<Value>& offsets);

/// An Update node. `may_skip` says whether an offset can be `ir::skipped_offset`.
Value emit_update(Builder& builder, const ir::Operation& operation, const Value& base, const Value& values,
                  const std::optional<Value>& offsets, bool may_skip, const PassNumber& pass, Platform platform);

}  // namespace tenure::stablehlo
