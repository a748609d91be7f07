// Tensor files. The Python part gives them their public form. Paths and names cross as bytes, which need not be UTF-8.

#include <algorithm>
#include <cstring>

#include "bindings.hpp"
#include "objects.hpp"
#include "tenure/detail/text.hpp"
#include "tenure/error.hpp"
#include "tenure/io.hpp"

namespace tenure::python {
namespace {

using namespace nb::literals;

std::string to_text(nb::handle bytes) {
  const auto checked_bytes = nb::cast<nb::bytes>(bytes);
  return {checked_bytes.c_str(), checked_bytes.size()};
}

nb::bytes to_bytes(const std::string& text) { return nb::bytes(text.data(), text.size()); }

nb::list names_of(const Archive& archive) {
  nb::list names;
  for (const std::string& name : archive.names()) names.append(to_bytes(name));
  return names;
}

nb::dict dict_of(const Metadata& texts) {
  nb::dict dict;
  for (const auto& [key, value] : texts) dict[to_bytes(key)] = to_bytes(value);
  return dict;
}

Metadata to_texts(const nb::dict& dict) {
  Metadata texts;
  for (const auto [key, value] : dict) texts.emplace(to_text(key), to_text(value));
  return texts;
}

std::vector<std::string> to_names(const nb::list& list) {
  std::vector<std::string> names;
  for (const nb::handle name : list) names.push_back(to_text(name));
  return names;
}

Shape to_extents(nb::handle integers) {
  Shape shape;
  for (const nb::handle integer : integers) shape.push_back(nb::cast<std::int64_t>(integer));
  return shape;
}

nb::dict member_info(const Archive& archive, const nb::bytes& name, bool decode) {
  const MemberInfo info = archive.info(to_text(name), decode);
  nb::dict fields;
  fields["dtype"] = info.dtype ? wrap(*info.dtype) : nb::none();
  fields["shape"] = info.shape ? wrap(*info.shape) : nb::none();
  fields["nbytes"] = info.size_bytes;
  fields["is_compressed"] = info.is_compressed;
  fields["problem"] = info.dtype ? nb::none() : nb::object(wrap(info.problem));
  fields["stored_as"] = to_bytes(info.dtype ? info.stored_as : info.dtype_name);
  fields["chunks"] = wrap(info.chunks);
  nb::list dimensions;
  for (const std::string& dimension : info.dimensions) dimensions.append(to_bytes(dimension));
  fields["dimensions"] = dimensions;
  fields["attributes"] = dict_of(info.attributes);
  return fields;
}

/// For a member whose dtype only NumPy has: its literal, whether it is in Fortran's order, and its shape.
nb::object numpy_form(const Archive& archive, const nb::bytes& name) {
  const MemberInfo info = archive.info(to_text(name));
  if (!info.foreign || info.foreign->format != FileFormat::Npy) return nb::none();
  return nb::make_tuple(to_bytes(info.foreign->name), info.foreign->fortran_order, wrap(info.shape.value()));
}

LoadMode to_mode(std::string_view name) {
  return name == "shared" ? LoadMode::Shared : name == "stream" ? LoadMode::Stream : LoadMode::Copy;
}

nb::list read_members(const Archive& archive, const nb::list& names, nb::handle device, const nb::str& mode,
                      bool decode) {
  const LoadOptions options{.device = to_device(device), .mode = to_mode(mode.c_str()), .decode = decode};
  nb::list tensors;
  for (const auto& [name, tensor] : archive.read_many(to_names(names), options))
    tensors.append(wrap_new(Handle(tensor), options.device));
  return tensors;
}

/// Keeps a Python function for the library, which may drop it on any thread.
struct Callback {
  explicit Callback(nb::handle callable)
      : function(callable), owner(deferred_owner([callable] { callable.dec_ref(); })) {
    callable.inc_ref();
  }

  nb::handle function;
  std::shared_ptr<const void> owner;
};

/// Copies from an object with the buffer protocol, and gives its size. The GIL is held.
std::size_t copy_from_buffer(nb::handle object, std::span<std::byte> room) {
  const nb::object bytes = checked(PyBytes_FromObject(object.ptr()));
  const auto size_bytes = static_cast<std::size_t>(PyBytes_Size(bytes.ptr()));
  if (size_bytes > room.size()) throw ValueError("load: the file's read() gave more bytes than it was asked for");
  std::memcpy(room.data(), PyBytes_AsString(bytes.ptr()), size_bytes);
  return size_bytes;
}

/// `source` is a descriptor, or a function like a file's `read`.
Archive open_stream(nb::handle source, const nb::bytes& name) {
  if (nb::isinstance<nb::int_>(source)) return Archive(OpenFile{nb::cast<int>(source), to_text(name)});
  const auto read = [source](std::span<std::byte> room) {
    const nb::gil_scoped_acquire gil;
    return copy_from_buffer(call_user_function(source, nb::int_(room.size())), room);
  };
  return Archive(OpenFile{.name = to_text(name), .read = read});
}

/// `fill` takes the starts, the extents and the steps of a slice, and a view of the bytes to fill.
nb::object load_sliced(nb::handle fill, const nb::bytes& name, const nb::bytes& dtype, nb::handle shape,
                       nb::handle chunks, nb::handle device, const nb::str& mode) {
  const auto read = [callback = Callback(fill)](const Shape& starts, const Shape& extents, const Shape& steps,
                                                std::span<std::byte> elements) {
    const nb::gil_scoped_acquire gil;
    constexpr int writable = 0x200;
    const nb::object view =
        checked(PyMemoryView_FromMemory(reinterpret_cast<char*>(elements.data()), std::ssize(elements), writable));
    call_user_function(callback.function, nb::make_tuple(wrap(starts), wrap(extents), wrap(steps), view));
  };
  const SlicedArray array{to_text(name), dtype_from_name(to_text(dtype)).value(), to_extents(shape), to_extents(chunks),
                          read};
  const LoadOptions options{.device = to_device(device), .mode = to_mode(mode.c_str())};
  return wrap_new(Handle(load(array, options)), options.device);
}

SaveOptions save_options(bool overwrite, bool compress, const nb::dict& metadata, nb::handle shard_bytes, int version,
                         const nb::bytes& codec, nb::handle chunks, nb::handle shards, const nb::list& dimensions,
                         const nb::dict& attributes) {
  return {.overwrite = overwrite,
          .compress = compress,
          .metadata = to_texts(metadata),
          .shard_bytes = shard_bytes.is_none() ? std::nullopt : std::optional(parse_size(to_text(shard_bytes))),
          .zarr = {version, to_text(codec), to_extents(chunks), to_extents(shards), to_names(dimensions),
                   to_texts(attributes)}};
}

/// A tensor; or an array that only NumPy can hold, as its dtype's literal, its shape and a tensor of its bytes.
void give_value(DeferredTensor& member, nb::handle value) {
  const bool is_foreign = nb::isinstance<nb::tuple>(value);
  const Tensor tensor = to_handle(is_foreign ? nb::handle(value[2]) : value, "save").value();
  member.make = [tensor] { return tensor; };
  member.dtype = tensor.dtype();
  // The bytes of a foreign member do not have its shape.
  if (is_foreign || !member.foreign) member.shape = is_foreign ? to_extents(value[1]) : tensor.shape();
  if (is_foreign)
    member.foreign = {FileFormat::Npy, to_text(value[0]), false, static_cast<std::uint64_t>(tensor.size())};
}

/// `content` is a tensor, or a dict of such values.
void save_file(const nb::bytes& path, nb::handle content, const SaveOptions& options) {
  if (!nb::isinstance<nb::dict>(content)) return save(to_text(path), to_handle(content, "save").value(), options);
  std::vector<DeferredTensor> members;
  for (const auto [name, value] : nb::borrow<nb::dict>(content))
    give_value(members.emplace_back(DeferredTensor{to_text(name)}), value);
  if (std::ranges::any_of(members, [](const DeferredTensor& member) { return member.foreign.has_value(); }))
    return save_deferred(to_text(path), members, options);
  NamedTensors tensors;
  for (const DeferredTensor& member : members) tensors.emplace_back(member.name, member.make());
  save(to_text(path), tensors, options);
}

/// `kept` has the members that have been read, and may have been assigned to. The others are streamed.
void save_archive(const Archive& archive, const nb::bytes& path, const nb::dict& kept, bool decode,
                  const SaveOptions& options) {
  std::vector<DeferredTensor> members;
  for (const std::string& name : archive.names()) {
    members.push_back(
        archive.defer(name, {.device = Device("cpu"), .mode = LoadMode::StreamIfLarge, .decode = decode}));
    if (kept.contains(to_bytes(name))) give_value(members.back(), kept[to_bytes(name)]);
  }
  save_deferred(to_text(path), members, options);
}

}  // namespace

void bind_files(nb::module_& module) {
  const nb::class_<SaveOptions> options(module, "_SaveOptions");
  module.def("_save_options", save_options, "overwrite"_a, "compress"_a, "metadata"_a, "shard_size"_a.none(),
             "version"_a, "codec"_a, "chunks"_a, "shards"_a, "dimensions"_a, "attributes"_a);
  nb::class_<Archive>(module, "_Archive")
      .def("__init__", [](Archive* self, const nb::bytes& path) { new (self) Archive(to_text(path)); })
      .def("format", [](const Archive& self) { return wrap(std::string(format_name(self.format()))); })
      .def("is_one_array", &Archive::is_one_array)
      .def("names", names_of)
      .def("metadata", [](const Archive& self) { return dict_of(self.metadata()); })
      .def("attributes", [](const Archive& self) { return dict_of(self.attributes()); })
      .def("info", member_info)
      .def("numpy_form", numpy_form)
      .def("first_name",
           [](const Archive& self, const nb::bytes& name) {
             return to_bytes(self.info(to_text(name)).same_as.value_or(to_text(name)));
           })
      .def("size_bytes", [](const Archive& self, std::size_t at) { return self.info(self.names().at(at)).size_bytes; })
      .def("read", read_members, "names"_a, "device"_a.none(), "mode"_a, "decode"_a)
      .def("save", save_archive);
  module.def("_open_stream", open_stream);
  module.def("_load_sliced", load_sliced, "fill"_a, "name"_a, "dtype"_a, "shape"_a, "chunks"_a, "device"_a.none(),
             "mode"_a);
  module.def("_save", save_file, "path"_a, "content"_a.none(), "options"_a);
}

}  // namespace tenure::python
