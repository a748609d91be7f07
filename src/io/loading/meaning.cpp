#include "io/loading/meaning.hpp"

#include <algorithm>
#include <limits>
#include <numeric>

#include "base/dtype.hpp"
#include "io/chunks/chunk_grid.hpp"
#include "io/loading/quantized.hpp"
#include "library/core/tensor_nodes.hpp"
#include "tenure/elementwise.hpp"
#include "tenure/manipulation.hpp"

namespace tenure::io {
namespace {

const Meaning& meaning_of(const Payload& payload) {
  static const Meaning& plain = *new Meaning();
  return payload.meaning ? *payload.meaning : plain;
}

Tensor unpacked(const Tensor& stored, const Packed& packed) {
  Tensor values = astype(astype(stored, packed.stored_dtype), packed.dtype);
  for (const double missing : packed.missing_values) {
    // A value that the dtype lacks equals no element.
    if (float_value(packed.dtype, float_bits(packed.dtype, missing)) == missing)
      values = where(values == missing, std::numeric_limits<double>::quiet_NaN(), values);
  }
  if (packed.scale) values = values * *packed.scale;
  return packed.offset ? values + *packed.offset : values;
}

/// The shape of a chunk along the axes of the view, if the view only reorders axes.
Shape chunks_of(const Payload& payload) {
  if (!payload.grid) return {};
  const std::optional<StridedView>& view = meaning_of(payload).view;
  if (!view) return payload.grid->chunk_shape;
  const Shape& stored = payload.array.shape;
  const Shape strides = byte_strides(stored, 1);
  Shape chunks = Shape::filled(view->shape.size(), 1);
  for (std::size_t axis = 0; axis < chunks.size(); ++axis) {
    for (std::size_t own = 0; own < stored.size(); ++own) {
      if (strides[own] == view->strides[axis] && stored[own] == view->shape[axis])
        chunks[axis] = payload.grid->chunk_shape[own];
    }
  }
  return chunks;
}

/// A literal of a string is shown without its quotes.
std::string shown_name(const ForeignDType& dtype) {
  const bool is_quoted = dtype.format == FileFormat::Npy && !dtype.name.starts_with('[');
  return is_quoted ? dtype.name.substr(1, dtype.name.size() - 2) : dtype.name;
}

}  // namespace

Shape stored_shape(const ArrayHeader& array) {
  Shape shape = array.shape;
  if (array.fortran_order) std::ranges::reverse(shape);
  return shape;
}

MemberInfo describe(const Payload& payload, bool decode) {
  const ArrayHeader& array = payload.array;
  const Meaning& meaning = meaning_of(payload);
  MemberInfo info{.name = "",
                  .dtype = array.dtype,
                  .shape = meaning.view ? meaning.view->shape : array.shape,
                  .size_bytes = byte_size(array.shape, array.dtype),
                  .is_compressed = payload.deflated || (payload.grid && payload.grid->is_compressed),
                  .chunks = chunks_of(payload),
                  .dimensions = meaning.dimensions,
                  .attributes = meaning.attributes,
                  .same_as = meaning.same_as};
  if (const auto* foreign = std::get_if<Foreign>(&meaning.encoding)) {
    info.foreign = foreign->dtype;
    info.chunks = {};
    if (decode) {
      std::tie(info.dtype, info.shape, info.problem) = std::tuple(std::nullopt, foreign->shape, foreign->cause);
      info.dtype_name = shown_name(foreign->dtype);
      return info;
    }
    info.dimensions = {};
  }
  if (const auto* quantized = std::get_if<Quantized>(&meaning.encoding); quantized != nullptr && decode)
    std::tie(info.dtype, info.shape, info.stored_as) = std::tuple(float32, quantized->shape, quantized->type);
  if (const auto* packed = std::get_if<Packed>(&meaning.encoding); packed != nullptr && decode)
    std::tie(info.dtype, info.stored_as) = std::tuple(packed->dtype, dtype_name(array.dtype));
  info.dtype_name = dtype_name(info.dtype.value());
  return info;
}

Tensor interpreted(const Tensor& stored, const Payload& payload, bool decode) {
  const Meaning& meaning = meaning_of(payload);
  Tensor values = stored;
  if (payload.array.fortran_order) {
    Shape axes = payload.array.shape;
    std::iota(std::make_reverse_iterator(axes.end()), std::make_reverse_iterator(axes.begin()), 0);
    values = permute_dims(stored, axes);
  }
  if (const std::optional<StridedView>& view = meaning.view)
    values = stored.size() == 0 ? reshape(stored, view->shape) : core::view(stored, view->shape, {view->strides});
  if (const auto* quantized = std::get_if<Quantized>(&meaning.encoding); quantized != nullptr && decode)
    return dequantized(values, *quantized);
  const auto* packed = std::get_if<Packed>(&meaning.encoding);
  return packed != nullptr && decode ? unpacked(values, *packed) : values;
}

}  // namespace tenure::io
