#include <algorithm>

#include "base/dtype.hpp"
#include "base/error.hpp"
#include "frontend/functions/records.hpp"
#include "frontend/functions/row.hpp"

namespace tenure::functions {
namespace {

Made<"Tensor"> python_astype(const Handle& x, DType dtype, bool copy, const std::optional<Device>& device) {
  const Device target = device.value_or(x.device());
  if (!copy && dtype == x.dtype() && target == x.device()) return {Value{x}};
  return {copy_to_value(x, asarray(x.value(), {.dtype = dtype, .device = target}))};
}

/// Of a weak number, a dtype of its kind.
DType weak_dtype(const Value& value) {
  const Number number = value.is<Number>() ? *value.get<Number>() : Number(Integer{0});
  if (std::holds_alternative<bool>(number)) return bool_;
  return has_imaginary_part(number) ? complex128 : is_real(number) ? float64 : int64;
}

DType python_result_type(const Given<"Tensor | _DTypeLike | complex">& given) {
  const std::vector<Value>& items = given.value.get<Sequence>()->items();
  if (items.empty()) fail<ValueError>("result_type: at least one tensor or dtype is needed");
  std::vector<DType> strong;
  for (const Value& item : items) {
    if (!is_weak(item))
      strong.push_back(Parameter<DTypeOf>::read({given.call, item, {"result_type", "each argument"}}).dtype);
  }
  // Promotion is not associative: float16 holds int8 and uint8, but not their int16.
  std::stable_partition(strong.begin(), strong.end(), [](DType dtype) { return is_inexact(dtype) || is_field(dtype); });
  DType result = bool_;
  for (const DType dtype : strong) result = result_type(result, dtype);
  for (const Value& item : items) {
    if (is_weak(item)) result = result_type_with_weak(result, weak_dtype(item));
  }
  return result;
}

bool python_isdtype(DType dtype, const Given<"_DTypeLike | tuple[_DTypeLike, ...]">& kind) {
  if (const auto* other = kind.value.get<DType>()) return dtype == *other;
  if (const auto* name = kind.value.get<std::string>()) return isdtype(dtype, *name);
  const auto* kinds = kind.value.get<Sequence>();
  if (kinds == nullptr) reject(kind.value, kind.name, "a dtype, the name of a kind, or a tuple of those");
  // Every entry is checked, also after a match.
  return std::ranges::count_if(kinds->items(),
                               [&](const Value& item) { return python_isdtype(dtype, {kind.item(item)}); }) > 0;
}

DType python_common_type(const std::vector<Tensor>& arrays) {
  std::vector<DType> dtypes(arrays.size());
  std::ranges::transform(arrays, dtypes.begin(), &Tensor::dtype);
  return common_type(dtypes);
}

DType python_min_scalar_type(const Given<"_ArrayLike">& x) {
  return is_weak(x.value) || x.tensor().ndim() == 0 ? min_scalar_type(x.scalar()) : x.tensor().dtype();
}

template <bool Answer>
bool has_complex_dtype(const Given<"_ArrayLike">& x) {
  const std::optional<DType> own = is_weak(x.value) ? weak_dtype(x.value) : dtype_in(x.value);
  return is_complex(own ? *own : x.tensor().dtype()) == Answer;
}

bool python_can_cast(DTypeOf from, DType to) { return can_cast(from.dtype, to); }
FloatInfo python_finfo(DTypeOf type) { return finfo(type.dtype); }
IntegerInfo python_iinfo(DTypeOf type) { return iinfo(type.dtype); }

}  // namespace

Entries dtype_entries() {
  return {
      keeping_order(row(
          "astype", python_astype, "x, dtype, /, *, copy=True, device=None",
          "The elements converted to a dtype. Integers wrap; a float is truncated and clamped to an integer dtype, and "
          "NaN becomes 0. With copy=False, x itself is returned if nothing changes.")),
      row("result_type|promote_types", python_result_type, "*arrays_and_dtypes",
          "The dtype that these tensors, dtypes and numbers promote to."),
      row("common_type", python_common_type, "*arrays",
          "The floating or complex dtype for a computation on all of these. Integers count as float64."),
      row("min_scalar_type", python_min_scalar_type, "x, /",
          "The smallest dtype of a number's kind that holds it; of an array, its dtype."),
      row("iscomplexobj", has_complex_dtype<true>, "x", "Whether the dtype is complex."),
      row("isrealobj", has_complex_dtype<false>, "x", "Whether the dtype is not complex."),
      row("can_cast", python_can_cast, "from_, to, /", "Whether promoting from_ with the dtype `to` gives `to`."),
      row("isdtype", python_isdtype, "dtype, kind",
          "Whether a dtype is of a kind: a dtype, 'bool', 'signed integer', 'unsigned integer', 'integral', 'real "
          "floating', 'complex floating', 'numeric', 'field', or any in a tuple of those."),
      row("finfo", python_finfo, "type, /", "The bits, eps, max, min and smallest_normal of a floating dtype."),
      row("iinfo", python_iinfo, "type, /", "The bits, max and min of an integer dtype."),
  };
}

}  // namespace tenure::functions
