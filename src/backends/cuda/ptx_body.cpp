#include "backends/cuda/ptx_body.hpp"

#include "base/dtype.hpp"

namespace tenure::cuda {

DType register_dtype(DType dtype) {
  if (!is_integer(dtype) || itemsize(dtype) >= 4) return dtype;
  return is_signed(dtype) ? int32 : uint32;
}

std::string ptx_type(DType dtype) {
  return formatted("{}{}", is_float(dtype) ? 'f' : is_signed(dtype) ? 's' : 'u', bit_width(dtype));
}

std::string_view register_type(DType dtype) { return dtype == bool_ ? "pred" : itemsize(dtype) == 8 ? "b64" : "b32"; }

std::string ptx_literal(DType dtype, std::uint64_t bits) {
  // As bits, so that no digit is lost, and NaN and infinity need no spelling.
  if (dtype == float32) return formatted("0f{:08X}", bits);
  if (dtype == float64) return formatted("0d{:016X}", bits);
  return dtype == uint64 ? formatted("{}U", bits) : formatted("{}", integer_value(dtype, bits));
}

std::string PtxBody::new_register(DType dtype) {
  if (dtype == bool_) return formatted("%p{}", predicate_count_++);
  return itemsize(dtype) == 8 ? formatted("%d{}", double_word_count_++) : formatted("%r{}", word_count_++);
}

std::string PtxBody::copy(DType dtype, const std::string& operand) {
  return compute(dtype, formatted("mov.{}", register_type(dtype)), operand);
}

std::string PtxBody::in_register(DType dtype, const std::string& operand) {
  return operand.starts_with('%') ? operand : copy(dtype, operand);
}

std::array<std::string, 2> PtxBody::split(const std::string& wide) {
  std::array words = {new_register(uint32), new_register(uint32)};
  add("mov.b64 {{{}, {}}}, {}", words[0], words[1], in_register(uint64, wide));
  return words;
}

std::string PtxBody::join(const std::string& low, const std::string& high) {
  return compute(uint64, "mov.b64", formatted("{{{}, {}}}", low, high));
}

std::string PtxBody::text() const {
  return formatted("  .reg .pred %p<{}>;\n  .reg .b32 %r<{}>;\n  .reg .b64 %d<{}>;\n{}", predicate_count_ + 1,
                   word_count_ + 1, double_word_count_ + 1, text_);
}

}  // namespace tenure::cuda
