#include "io/formats/cf_packing.hpp"

#include <cmath>

#include "base/dtype.hpp"

namespace tenure::io {
namespace {

/// xarray's choice. `scale` and `offset` may be null.
DType unpacked_dtype(DType stored, const Numbers* scale, const Numbers* offset) {
  if (scale == nullptr && offset == nullptr)
    return is_float(stored) ? stored : itemsize(stored) <= 2 ? float32 : float64;
  if (scale == nullptr || scale->dtype != float32) return float64;
  if (offset == nullptr) return float32;
  return offset->dtype == float32 && !(is_integer(stored) && itemsize(stored) == 4) ? float32 : float64;
}

}  // namespace

bool is_packing_attribute(std::string_view name) {
  return name == "_FillValue" || name == "missing_value" || name == "scale_factor" || name == "add_offset" ||
         name == "_Unsigned";
}

void remove_packing(Attributes& attributes) {
  // The valid range is in the stored units.
  const bool is_rescaled =
      attributes.contains("scale_factor") || attributes.contains("add_offset") || attributes.contains("_Unsigned");
  std::erase_if(attributes, [&](const auto& attribute) {
    const std::string& name = attribute.first;
    return is_packing_attribute(name) ||
           (is_rescaled && (name == "valid_range" || name == "valid_min" || name == "valid_max"));
  });
}

void find_cf_packing(Meaning& meaning, DType dtype, const std::map<std::string, Numbers>& numbers) {
  if (!is_integer(dtype) && !is_float(dtype)) return;
  const auto find = [&](const std::string& name) {
    const auto found = numbers.find(name);
    return found == numbers.end() || found->second.values.empty() ? nullptr : &found->second;
  };
  Packed packed{dtype};
  if (const auto sign = meaning.attributes.find("_Unsigned"); sign != meaning.attributes.end() && is_integer(dtype)) {
    if (sign->second == "\"true\"") packed.stored_dtype = unsigned_like(dtype);
    if (sign->second == "\"false\"") packed.stored_dtype = signed_like(dtype);
  }
  const Numbers* scale = find("scale_factor");
  const Numbers* offset = find("add_offset");
  if (scale != nullptr) packed.scale = scale->values[0];
  if (offset != nullptr) packed.offset = offset->values[0];
  packed.dtype = unpacked_dtype(packed.stored_dtype, scale, offset);

  for (const Numbers* missing : {find("_FillValue"), find("missing_value")}) {
    for (double value : missing != nullptr ? missing->values : std::vector<double>()) {
      if (const double range = std::ldexp(1.0, bit_width(dtype)); packed.stored_dtype != dtype)
        value += is_signed(dtype) ? (value < 0 ? range : 0) : (value >= range / 2 ? -range : 0);
      if (!std::isnan(value)) packed.missing_values.push_back(value);
    }
  }
  const bool has_floats = packed.scale || packed.offset || !packed.missing_values.empty();
  if (!has_floats) packed.dtype = packed.stored_dtype;
  if (has_floats || packed.stored_dtype != dtype) meaning.encoding = std::move(packed);
}

}  // namespace tenure::io
