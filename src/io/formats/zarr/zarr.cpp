#include "io/formats/zarr/zarr.hpp"

#include <algorithm>
#include <filesystem>

#include "base/dtype.hpp"
#include "base/error.hpp"
#include "base/escape.hpp"
#include "io/formats/cf_packing.hpp"
#include "io/formats/zarr/grid.hpp"
#include "runtime/threads/waiting.hpp"

namespace tenure::io {
namespace zarr {
namespace {

constexpr std::uint64_t max_metadata_bytes = std::uint64_t{256} << 20;
constexpr int max_group_depth = 64;
/// xarray's place for the names of the axes in version 2.
constexpr std::string_view dimensions_key = "_ARRAY_DIMENSIONS";

/// In version 3, xarray writes a floating `_FillValue` as the eight bytes of a `float64` in Base64.
std::optional<double> base64_number(std::string_view text) {
  constexpr std::string_view digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  constexpr std::size_t length = 11;
  if (text.size() != length + 1 || text.find_first_not_of(digits) != length) return std::nullopt;
  std::uint64_t bits = 0;
  for (const char digit : text.substr(0, length - 1)) bits = bits << 6 | digits.find(digit);
  return std::bit_cast<double>(__builtin_bswap64(bits << 4 | digits.find(text[length - 1]) >> 2));
}

std::map<std::string, Numbers> packing_numbers(const Json& attributes) {
  std::map<std::string, Numbers> numbers;
  for (const Json& attribute : attributes.items) {
    if (!is_packing_attribute(attribute.key)) continue;
    for (const Json& item :
         attribute.kind == Json::Kind::Array ? std::span(attribute.items) : std::span(&attribute, 1)) {
      if (const std::optional<double> number = number_in(item) ? number_in(item) : base64_number(item.text))
        numbers[attribute.key].values.push_back(*number);
    }
  }
  return numbers;
}

class StoreWalk {
 public:
  StoreWalk(std::shared_ptr<const Store> store, std::shared_ptr<const InputFile> file)
      : store_(std::move(store)), file_(std::move(file)) {}

  Listing run() && {
    listing_.format = FileFormat::Zarr;
    if (!visit("", 0)) fail<BadContent>("its Zarr metadata is missing");
    return std::move(listing_);
  }

 private:
  std::optional<Json> read_json(const std::string& key) {
    const std::optional<StoredFile> file = store_->open(key);
    if (!file) return std::nullopt;
    if (file->size_bytes > max_metadata_bytes - metadata_bytes_)
      fail<BadContent>("the store's metadata is over the limit of {} bytes", max_metadata_bytes);
    metadata_bytes_ += file->size_bytes;
    std::string text(file->size_bytes, '\0');
    file->read_at(0, std::as_writable_bytes(std::span(text)));
    try {
      Json json = parse_python_json(text);
      if (json.kind != Json::Kind::Object) fail<BadContent>("it is not a JSON object");
      return json;
    } catch (const BadContent& cause) {
      fail<BadContent>("{}: {}", in_quotes(key), cause.what());
    }
  }

  /// Gives whether there is a node under that prefix.
  bool visit(const std::string& prefix, int depth) {
    runtime::poll();
    if (depth > max_group_depth) fail<BadContent>("its groups are nested past the limit of {} levels", max_group_depth);
    for (const std::string_view name : metadata_names) {
      const std::string key = prefix + std::string(name);
      const std::optional<Json> json = read_json(key);
      if (!json) continue;
      const bool is_version_3 = name == metadata_names[0];
      const Json* version = json->find("zarr_format");
      if (version == nullptr || version->count != (is_version_3 ? 3 : 2)) {
        fail<BadContent>("Zarr version {} is not supported in {}", in_quotes(version != nullptr ? version->text : ""),
                         in_quotes(key));
      }
      const Json* own_attributes = is_version_3 ? json->find("attributes") : nullptr;
      const Json attributes = own_attributes != nullptr ? *own_attributes
                              : is_version_3            ? Json{}
                                                        : read_json(prefix + ".zattrs").value_or(Json{});
      const Json* type = json->find("node_type");
      const bool is_group = is_version_3 ? type != nullptr && type->text == "group" : name == metadata_names[2];
      if (is_group || depth == 0) {
        for (const Json& item : attributes.items) listing_.attributes.emplace(prefix + item.key, json_text(item));
      }
      listing_.is_one_array = listing_.is_one_array || (depth == 0 && !is_group);
      is_group ? visit_children(prefix, depth) : add(prefix, array_payload(key, *json, attributes, is_version_3));
      return true;
    }
    return false;
  }

  void visit_children(const std::string& prefix, int depth) {
    for (const std::string& child : store_->folders_in(prefix)) {
      // A bad node makes only itself unreadable.
      try {
        visit(prefix + child + '/', depth + 1);
      } catch (const BadContent& cause) {
        add(prefix + child + '/', Unreadable{cause.what()});
      }
    }
  }

  void add(const std::string& prefix, decltype(Member::content) content) {
    listing_.members.push_back(
        {prefix.substr(0, prefix.find_last_of('/') + (prefix.empty() ? 1 : 0)), file_, std::move(content)});
  }

  decltype(Member::content) array_payload(const std::string& key, const Json& json, const Json& attributes,
                                          bool is_version_3) const {
    const ArrayMetadata array = is_version_3 ? parse_version_3(json) : parse_version_2(json);
    const DType dtype = array.type.dtype.value_or(uint8);
    try {
      require_libraries(array.codecs);
    } catch (const BadContent& cause) {
      return Unreadable{cause.what(), std::string(dtype_name(dtype)), array.shape, byte_size(array.shape, dtype)};
    }
    Meaning meaning;
    for (const Json& item : attributes.items) {
      if (item.key != dimensions_key) meaning.attributes.emplace(item.key, json_text(item));
    }
    const Json* names = is_version_3 ? json.find("dimension_names") : attributes.find(dimensions_key);
    if (names != nullptr && names->items.size() == array.shape.size()) {
      for (const Json& name : names->items) meaning.dimensions.push_back(name.text);
    }
    Shape stored_shape = in_order(array.shape, array.axes);
    Shape axes = array.axes;
    if (array.type.dtype) {
      std::map<std::string, Numbers> numbers = packing_numbers(attributes);
      // In version 2, xarray keeps `_FillValue` as the array's own fill value.
      const Json* fill = !is_version_3 && names != nullptr ? json.find("fill_value") : nullptr;
      if (const std::optional<double> number = fill != nullptr ? number_in(*fill) : std::nullopt) {
        numbers["_FillValue"].values = {is_float(dtype) ? float_value(dtype, float_bits(dtype, *number)) : *number};
        meaning.attributes["_FillValue"] = json_text(*fill);
      }
      find_cf_packing(meaning, dtype, numbers);
    } else {
      const ForeignDType foreign{FileFormat::Npy, '\'' + array.type_text + '\'', false,
                                 stated_bytes(array.shape, array.type.size_bytes)};
      meaning.encoding = Foreign{foreign, array.shape, array.type.cause};
      axes.push_back(static_cast<std::int64_t>(axes.size()));
      stored_shape.push_back(static_cast<std::int64_t>(array.type.size_bytes));
      check_stated_shape(stored_shape);
    }
    if (!std::ranges::is_sorted(axes)) meaning.view = view_in_order(stored_shape, axes);
    Payload payload{{dtype, array.type.byte_order, false, stored_shape}};
    payload.grid = grid_of(store_, key, array);
    payload.meaning = std::make_shared<const Meaning>(std::move(meaning));
    return payload;
  }

  const std::shared_ptr<const Store> store_;
  /// It names the store in messages.
  const std::shared_ptr<const InputFile> file_;
  std::uint64_t metadata_bytes_ = 0;
  Listing listing_;
};

}  // namespace
}  // namespace zarr

bool is_zarr_folder(const std::string& path) {
  return std::ranges::any_of(zarr::metadata_names, [&](std::string_view name) {
    std::error_code unknown;
    return exists(std::filesystem::path(path) / name, unknown);
  });
}

bool is_zarr_zip(const std::vector<ZipEntry>& entries) { return zarr::root_in_zip(entries).has_value(); }

Listing list_zarr_folder(const std::string& path) {
  return zarr::StoreWalk(zarr::folder_store(path), InputFile::standing_for(path)).run();
}

Listing list_zarr_zip(const std::shared_ptr<const InputFile>& file, std::vector<ZipEntry> entries) {
  return zarr::StoreWalk(zarr::zip_store(file, std::move(entries)), file).run();
}

}  // namespace tenure::io
