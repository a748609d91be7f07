#include "compiler/stablehlo/array.hpp"

#include "base/format.hpp"

namespace tenure::stablehlo {

Array Array::map(const std::function<Value(const Value&)>& function) const {
  Array result{dtype};
  for (const Value& plane : planes) result.planes.push_back(function(plane));
  return result;
}

DType plane_dtype(DType dtype) { return is_field(dtype) ? storage_dtype(dtype) : dtype; }

Array constant_array(Builder& builder, DType dtype, std::int64_t integer) {
  Array result{dtype, {builder.constant(plane_dtype(dtype), integer_bits(dtype, integer))}};
  while (is_field(dtype) && std::ssize(result.planes) < part_count(dtype))
    result.planes.push_back(builder.constant(plane_dtype(dtype), 0));
  return result;
}

Array unpack(Builder& builder, const Value& packed, DType dtype) {
  if (!is_extension(dtype)) return {dtype, {packed}};
  const Shape shape(std::span(packed.shape.begin(), packed.shape.size() - 1));
  const std::int64_t count = element_count(shape);
  const Value rows = builder.reshape(packed, {count, part_count(dtype)});
  Array result{dtype};
  for (int place = 0; place < part_count(dtype); ++place) {
    const std::string bounds = formatted("{}, {}, {}", list("start_indices", {0, place}),
                                         list("limit_indices", {count, place + 1}), list("strides", {1, 1}));
    result.planes.push_back(builder.reshape(builder.add("slice", {rows}, packed.dtype, {count, 1}, bounds), shape));
  }
  return result;
}

Value pack(Builder& builder, const Array& x) {
  if (!is_extension(x.dtype)) return x.only();
  const std::int64_t count = element_count(x.planes[0].shape);
  const Array columns = x.map([&](const Value& plane) { return builder.reshape(plane, {count, 1}); });
  const auto [word, shape] = as_words(x.dtype, x.planes[0].shape);
  return builder.reshape(
      builder.add("concatenate", columns.planes, word, {count, part_count(x.dtype)}, "dimension = 1 : i64"), shape);
}

}  // namespace tenure::stablehlo
