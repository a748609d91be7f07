#include <algorithm>

#include "base/dtype.hpp"
#include "base/error.hpp"
#include "base/escape.hpp"
#include "frontend/functions/entry.hpp"

namespace tenure::table {
namespace {

/// A dtype, its name, or an array's dtype.
DType named_or_own_dtype(const Value& value, const Role& role) {
  const std::optional<DType> own = dtype_in(value);
  return own ? *own : to_dtype(value, role);
}

DType dtype_argument(Args args, std::string_view name) { return named_or_own_dtype(args[name], args.role(name)); }

Value call_astype(Args args) {
  const Handle x = args.handle();
  const DType dtype = to_dtype(args["dtype"], args.role("dtype"));
  const Device device = args.device().value_or(x.device());
  if (!args.flag("copy") && dtype == x.dtype() && device == x.device()) return {x};
  return copy_to_value(x, asarray(x.value(), {.dtype = dtype, .device = device}));
}

DType with_weak_number(DType strong, const Value& value) {
  const Number number = value.is<Number>() ? *value.get<Number>() : Number(Integer{0});
  if (is_field(strong) && (is_real(number) || has_imaginary_part(number))) return result_type(strong, float64);
  if (has_imaginary_part(number)) return is_inexact(strong) ? result_type(strong, complex64) : complex128;
  if (is_real(number)) return is_inexact(strong) ? strong : float64;
  return strong == bool_ && !std::holds_alternative<bool>(number) ? int64 : strong;
}

Value call_result_type(Args args) {
  constexpr std::string_view parameter = "arrays_and_dtypes";
  const std::vector<Value>& items = args[parameter].get<Sequence>()->items();
  if (items.empty()) fail<ValueError>("result_type: at least one tensor or dtype is needed");
  std::vector<DType> strong;
  for (const Value& item : items) {
    if (!is_weak(item)) strong.push_back(named_or_own_dtype(item, args.role("each argument")));
  }
  // Promotion is not associative: float16 holds int8 and uint8, but not their int16.
  std::stable_partition(strong.begin(), strong.end(), [](DType dtype) { return is_inexact(dtype) || is_field(dtype); });
  DType result = bool_;
  for (const DType dtype : strong) result = result_type(result, dtype);
  for (const Value& item : items) {
    if (is_weak(item)) result = with_weak_number(result, item);
  }
  return {result};
}

Value call_can_cast(Args args) {
  return {Number(can_cast(dtype_argument(args, "from_"), to_dtype(args["to"], args.role("to"))))};
}

bool has_kind(DType dtype, const Value& kind, const Role& role) {
  if (const auto* other = kind.get<DType>()) return dtype == *other;
  if (const auto* kinds = kind.get<Sequence>()) {
    // Every entry is checked, also after a match.
    return std::ranges::count_if(kinds->items(), [&](const Value& item) { return has_kind(dtype, item, role); }) > 0;
  }
  const auto* name = kind.get<std::string>();
  if (name == nullptr) reject(kind, role, "a dtype, the name of a kind, or a tuple of those");
  if (*name == "bool") return dtype == bool_;
  if (*name == "signed integer") return is_signed(dtype);
  if (*name == "unsigned integer") return is_unsigned(dtype);
  if (*name == "integral") return is_integer(dtype);
  if (*name == "real floating") return is_float(dtype);
  if (*name == "complex floating") return is_complex(dtype);
  if (*name == "field") return is_field(dtype);
  if (*name == "numeric") return dtype != bool_ && !is_field(dtype);
  fail<ValueError>(
      "isdtype: unknown kind {}; the kinds are bool, signed integer, unsigned integer, integral, real floating, "
      "complex floating, numeric and field",
      io::in_quotes(*name));
}

Value call_isdtype(Args args) {
  return {Number(has_kind(to_dtype(args["dtype"], args.role("dtype")), args["kind"], args.role("kind")))};
}

Value call_finfo(Args args) {
  const FloatInfo info = finfo(dtype_argument(args, "type"));
  std::vector<Value> fields = {integer_to_value(info.bits)};
  for (const double limit : {info.eps, info.max, info.min, info.smallest_normal}) fields.push_back({Number(limit)});
  fields.push_back({info.dtype});
  return {Sequence(Sequence::Kind::Tuple, std::move(fields), &records::float_info)};
}

Value call_iinfo(Args args) {
  const IntegerInfo info = iinfo(dtype_argument(args, "type"));
  std::vector<Value> fields = {integer_to_value(info.bits), Value{Number(Integer{info.max})},
                               integer_to_value(info.min), Value{info.dtype}};
  return {Sequence(Sequence::Kind::Tuple, std::move(fields), &records::integer_info)};
}

}  // namespace

Entries dtype_entries() {
  return {
      {"astype", "x, dtype, /, *, copy=True, device=None", call_astype,
       "The elements converted to a dtype. Integers wrap; a float is truncated and clamped to an integer dtype, and "
       "NaN becomes 0. With copy=False, x itself is returned if nothing changes."},
      {"result_type", "*arrays_and_dtypes", call_result_type,
       "The dtype that these tensors, dtypes and numbers promote to."},
      {"can_cast", "from_, to, /", call_can_cast, "Whether promoting from_ with the dtype `to` gives `to`."},
      {"isdtype", "dtype, kind", call_isdtype,
       "Whether a dtype is of a kind: a dtype, 'bool', 'signed integer', 'unsigned integer', 'integral', "
       "'real floating', 'complex floating', 'numeric', 'field', or any in a tuple of those."},
      {"finfo", "type, /", call_finfo, "The bits, eps, max, min and smallest_normal of a floating dtype."},
      {"iinfo", "type, /", call_iinfo, "The bits, max and min of an integer dtype."},
  };
}

}  // namespace tenure::table
