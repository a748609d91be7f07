#include "io/formats/hdf5/attributes.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#include "base/dtype.hpp"
#include "base/error.hpp"
#include "io/formats/hdf5/types.hpp"
#include "io/formats/json.hpp"

namespace tenure::io::hdf5 {
namespace {

class Attribute {
 public:
  Attribute(const Session& h5, Id object, const std::string& name, GlobalHeap& heap, std::uint64_t& left_bytes)
      : h5_(h5),
        id_(h5->Aopen(object, name.c_str(), by_default)),
        type_(h5->Aget_type(id_)),
        space_(h5->Aget_space(id_)),
        shape_(space_of(h5, space_).shape),
        count_(static_cast<std::size_t>(element_count(shape_))),
        heap_(heap),
        left_bytes_(left_bytes) {
    // Each value takes about this much as text.
    constexpr std::uint64_t value_bytes = 32;
    spend(stated_bytes(shape_, h5->Tget_size(type_) + value_bytes));
  }

  TypeClass kind() const { return h5_->Tget_class(type_); }

  std::vector<std::string> strings() const {
    std::vector<std::string> texts;
    if (kind() != TypeClass::String || count_ == 0) return texts;
    if (h5_->Tis_variable_str(type_) == 0) {
      const std::size_t size_bytes = h5_->Tget_size(type_);
      const std::vector<char> all = bytes();
      for (std::size_t i = 0; i < count_; ++i)
        texts.emplace_back(&all[i * size_bytes], ::strnlen(&all[i * size_bytes], size_bytes));
      return texts;
    }
    for (const std::string_view text : heap_.values_of(h5_, id_, count_)) {
      spend(text.size());
      texts.emplace_back(text.substr(0, text.find('\0')));
    }
    return texts;
  }

  /// None if the values are no real numbers.
  std::optional<DType> real_dtype() const try {
    const std::optional<DType> dtype = type_of(h5_, type_).dtype;
    return dtype && !is_complex(*dtype) ? dtype : std::nullopt;
  } catch (const BadContent&) {
    return std::nullopt;
  }

  /// The bits of the values, which have a real dtype.
  std::vector<Bits> bits() const {
    const NumpyType type = type_of(h5_, type_);
    std::vector<char> all = bytes();
    std::vector<Bits> values(count_);
    for (std::size_t i = 0; i < count_; ++i) {
      const std::span own(&all[i * type.size_bytes], type.size_bytes);
      if (type.byte_order != std::endian::native) std::ranges::reverse(own);
      std::memcpy(&values[i], own.data(), own.size());
    }
    return values;
  }

  /// Of a list of references for each axis, the first of each.
  std::vector<std::uint64_t> first_addresses() const {
    std::vector<std::uint64_t> addresses;
    if (kind() != TypeClass::Vlen || count_ == 0 ||
        h5_->Tget_class(Handle(h5_->Tget_super(type_))) != TypeClass::Reference)
      return addresses;
    for (const std::string_view list : heap_.values_of(h5_, id_, count_)) addresses.push_back(heap_.address_in(list));
    return addresses;
  }

  /// One value stands alone, as in NetCDF. Several are nested by the attribute's shape.
  std::string json_of(std::vector<std::string> values) const {
    if (values.size() <= 1) return !values.empty() ? values[0] : kind() == TypeClass::String ? "\"\"" : "[]";
    for (std::size_t axis = shape_.size(); axis-- > 0;) {
      const auto extent = static_cast<std::size_t>(shape_[axis]);
      for (std::size_t list = 0; list < values.size() / extent; ++list)
        values[list] = '[' + joined(std::span(values).subspan(list * extent, extent)) + ']';
      values.resize(values.size() / extent);
    }
    return values[0];
  }

 private:
  /// For a type of fixed size.
  std::vector<char> bytes() const {
    std::vector<char> all(count_ * h5_->Tget_size(type_));
    if (count_ > 0) h5_.checked(h5_->Aread(id_, type_, all.data()));
    return all;
  }

  void spend(std::uint64_t size_bytes) const {
    if (size_bytes > left_bytes_) fail<BadContent>("the file's attributes are over the limit of their size");
    left_bytes_ -= size_bytes;
  }

  const Session& h5_;
  const Handle id_;
  const Handle type_;
  const Handle space_;
  const Shape shape_;
  const std::size_t count_;
  GlobalHeap& heap_;
  std::uint64_t& left_bytes_;
};

/// Its values as numbers, and as JSON.
std::pair<Numbers, std::vector<std::string>> values_of(const Attribute& attribute) {
  Numbers numbers;
  std::vector<std::string> texts;
  for (const std::string& text : attribute.strings()) texts.push_back(json_string(text));
  const std::optional<DType> dtype = attribute.real_dtype();
  if (!dtype) return {numbers, texts};
  numbers.dtype = *dtype;
  for (const Bits bits : attribute.bits()) {
    const std::int64_t integer = is_float(*dtype) ? 0 : integer_value(*dtype, bits);
    numbers.values.push_back(is_float(*dtype)    ? float_value(*dtype, bits)
                             : is_signed(*dtype) ? static_cast<double>(integer)
                                                 : static_cast<double>(bits));
    texts.push_back(is_float(*dtype)    ? json_number(numbers.values.back())
                    : *dtype == bool_   ? (bits != 0 ? "true" : "false")
                    : is_signed(*dtype) ? std::to_string(integer)
                                        : std::to_string(bits));
  }
  return {numbers, texts};
}

}  // namespace

ObjectAttributes read_attributes(const Session& h5, Id object, GlobalHeap& heap, std::uint64_t& left_bytes) {
  std::vector<std::string> names;
  const auto add_name = [](Id /*object*/, const char* name, const void* /*info*/, void* list) {
    static_cast<std::vector<std::string>*>(list)->emplace_back(name);
    return 0;
  };
  h5.checked(h5->Aiterate2(object, 0, 0, nullptr, add_name, &names));

  ObjectAttributes found;
  for (const std::string& name : names) {
    if (name == "REFERENCE_LIST" || name == "_NCProperties" || name == "_nc3_strict") continue;
    const Attribute attribute(h5, object, name, heap, left_bytes);
    auto [numbers, texts] = values_of(attribute);
    if (name == "DIMENSION_LIST") {
      found.scale_addresses = attribute.first_addresses();
    } else if (name == "DIMENSION_LABELS") {
      found.labels = attribute.strings();
    } else if (name == "_Netcdf4Dimid" || name == "_Netcdf4Coordinates") {
      (name == "_Netcdf4Dimid" ? found.dimension_id : found.dimension_ids) = numbers.values;
    } else if (attribute.kind() == TypeClass::String || attribute.real_dtype()) {
      found.json.emplace(name, attribute.json_of(std::move(texts)));
      if (is_packing_attribute(name)) found.numbers.emplace(name, std::move(numbers));
    }
  }
  const auto kind = found.json.find("CLASS");
  found.is_scale = kind != found.json.end() && kind->second == "\"DIMENSION_SCALE\"";
  if (found.is_scale) {
    found.is_only_dimension = found.json["NAME"].starts_with("\"This is a netCDF dimension but not a netCDF variable");
    found.json.erase("CLASS");
    found.json.erase("NAME");
  }
  return found;
}

}  // namespace tenure::io::hdf5
