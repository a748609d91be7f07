#include "io/formats/hdf5/types.hpp"

#include <array>

#include "base/dtype.hpp"
#include "base/error.hpp"
#include "io/formats/member.hpp"

namespace tenure::io::hdf5 {
namespace {

std::optional<DType> float_dtype(const Session& h5, Id type, std::size_t size_bytes) {
  std::size_t sign_place = 0;
  std::size_t exponent_place = 0;
  std::size_t exponent_bits = 0;
  std::size_t fraction_place = 0;
  std::size_t fraction_bits = 0;
  h5.checked(h5->Tget_fields(type, &sign_place, &exponent_place, &exponent_bits, &fraction_place, &fraction_bits));
  for (const DType dtype : {float16, bfloat16, float32, float64}) {
    const detail::FloatLayout& layout = float_layout(dtype);
    if (itemsize(dtype) == size_bytes && std::cmp_equal(layout.fraction_bits, fraction_bits) &&
        std::cmp_equal(layout.exponent_bits, exponent_bits) && std::cmp_equal(layout.bias(), h5->Tget_ebias(type)) &&
        fraction_place == 0 && exponent_place == fraction_bits)
      return dtype;
  }
  return std::nullopt;
}

NumpyType number_type(const Session& h5, Id type) {
  const TypeClass kind = h5->Tget_class(type);
  const std::size_t size_bytes = h5->Tget_size(type);
  if (kind != TypeClass::Integer && kind != TypeClass::Float && kind != TypeClass::Bitfield)
    fail<BadContent>("its datatype is not supported: it is no number and no string of fixed length");
  const int order = h5.checked(h5->Tget_order(type));
  const bool is_signed = kind == TypeClass::Integer && h5->Tget_sign(type) == 1;
  const std::optional<DType> dtype = kind == TypeClass::Float
                                         ? float_dtype(h5, type, size_bytes)
                                         : find_dtype(is_signed ? DTypeKind::Signed : DTypeKind::Unsigned, size_bytes);
  if (!dtype || order > 1 || h5->Tget_precision(type) != 8 * size_bytes)
    fail<BadContent>("its datatype is not supported: it is a number of {} bits in {} bytes", h5->Tget_precision(type),
                     size_bytes);
  return {dtype, order == 1 ? std::endian::big : std::endian::little, size_bytes};
}

/// Whether an enumeration or a compound has just two members, with these names.
bool has_members(const Session& h5, Id type, std::string_view first, std::string_view second) {
  const auto is_named = [&](unsigned member, std::string_view wanted) {
    char* name = h5->Tget_member_name(type, member);
    const bool is_equal = name != nullptr && name == wanted;
    h5->free_memory(name);
    return is_equal;
  };
  return h5->Tget_nmembers(type) == 2 && is_named(0, first) && is_named(1, second);
}

NumpyType complex_type(const NumpyType& part, std::size_t size_bytes) {
  if ((part.dtype != float32 && part.dtype != float64) || size_bytes != 2 * part.size_bytes)
    fail<BadContent>("its datatype is not supported: it is a complex number of {} bytes", size_bytes);
  return {part.dtype == float32 ? complex64 : complex128, part.byte_order, size_bytes};
}

}  // namespace

NumpyType type_of(const Session& h5, Id type) {
  const std::size_t size_bytes = h5->Tget_size(type);
  switch (h5.checked(h5->Tget_class(type))) {
    case TypeClass::String:
      if (h5->Tis_variable_str(type) != 0)
        fail<BadContent>("it holds strings of varying length, which are not supported");
      return parse_numpy_type(formatted("|S{}", size_bytes));
    case TypeClass::Enum:
      if (size_bytes == 1 && has_members(h5, type, "FALSE", "TRUE")) return {bool_, std::endian::little, 1};
      return number_type(h5, Handle(h5->Tget_super(type)));
    case TypeClass::Complex: return complex_type(number_type(h5, Handle(h5->Tget_super(type))), size_bytes);
    case TypeClass::Compound: {
      if (!has_members(h5, type, "r", "i") || h5->Tget_member_offset(type, 0) != 0)
        fail<BadContent>("it holds a structured array, which is not supported");
      const NumpyType real = number_type(h5, Handle(h5->Tget_member_type(type, 0)));
      const NumpyType imaginary = number_type(h5, Handle(h5->Tget_member_type(type, 1)));
      return complex_type(real.dtype == imaginary.dtype && real.byte_order == imaginary.byte_order ? real : NumpyType{},
                          size_bytes);
    }
    default: return number_type(h5, type);
  }
}

Space space_of(const Session& h5, Id space) {
  // HDF5 has the same limit.
  std::array<Size, max_rank> extents{};
  std::array<Size, max_rank> limits{};
  const auto rank =
      static_cast<std::size_t>(h5.checked(h5->Sget_simple_extent_dims(space, extents.data(), limits.data())));
  Space result;
  for (std::size_t axis = 0; axis < rank; ++axis) {
    result.shape.push_back(static_cast<std::int64_t>(extents.at(axis)));
    result.is_unlimited.push_back(limits.at(axis) == ~Size{0});
  }
  // A null dataspace has no axes and no element.
  if (rank == 0 && h5->Sget_simple_extent_npoints(space) == 0) return {{0}, {false}};
  check_stated_shape(result.shape);
  return result;
}

}  // namespace tenure::io::hdf5
