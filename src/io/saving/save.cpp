#include <set>

#include "base/dtype.hpp"
#include "base/error.hpp"
#include "base/escape.hpp"
#include "io/files/atomic_file.hpp"
#include "io/formats/listing.hpp"
#include "io/formats/npy_header.hpp"
#include "io/formats/zip_format.hpp"
#include "io/loading/pipe.hpp"
#include "io/loading/transfer.hpp"
#include "io/saving/safetensors_writer.hpp"
#include "io/saving/zarr_writer.hpp"
#include "io/saving/zip_writer.hpp"
#include "library/core/tensor_nodes.hpp"
#include "library/streaming/streamer.hpp"
#include "runtime/threads/waiting.hpp"
#include "tenure/detail/formats.hpp"
#include "tenure/field.hpp"
#include "tenure/io.hpp"

namespace tenure {
namespace {

using io::BadContent;
using io::Content;
using io::Declaration;
using io::write_text;

/// So that the elements can be mapped by themselves.
constexpr std::size_t npy_header_bytes = 4096;

FileFormat format_of(const std::string& path, const SaveOptions& options) {
  const FileFormat format = io::format_to_write(path);
  const bool is_zarr = format == FileFormat::Zarr;
  if (options.compress && format != FileFormat::Npz && !is_zarr)
    fail<BadContent>("only a .npz can be compressed, and a .zarr");
  if (!options.metadata.empty() && (format == FileFormat::Npy || format == FileFormat::Npz))
    fail<BadContent>("only .safetensors has a place for metadata, and .zarr");
  if (options.shard_bytes && format != FileFormat::ShardedSafetensors)
    fail<BadContent>("with a size of shards, the path must be their .safetensors.index.json");
  if (options.zarr != ZarrOptions{} && !is_zarr)
    fail<BadContent>("only a .zarr has a version, a codec, chunks, dimensions and attributes to choose");
  return format;
}

bool is_safetensors(FileFormat format) {
  return format == FileFormat::Safetensors || format == FileFormat::ShardedSafetensors;
}

/// Links are treated as each format's own library treats them. In a model hub's cache, a `.safetensors` is a link to a
/// file that several revisions share.
io::Destination destination_of(const std::string& path, FileFormat format, const SaveOptions& options) {
  return {path, options.overwrite,
          is_safetensors(format) ? io::LinkPolicy::ReplaceLink : io::LinkPolicy::ReplaceTarget};
}

void check_dtype(FileFormat format, const Declaration& member) {
  if (const auto cause = why_not_held(format, {.name = member.name, .dtype = member.dtype, .foreign = member.foreign}))
    throw BadContent(*cause);
}

void check_members(FileFormat format, const std::vector<Declaration>& members) {
  std::set<std::string_view> names;
  for (const Declaration& member : members) {
    const std::string& name = member.name;
    check_shape("save", member.shape);
    check_dtype(format, member);
    if (!names.insert(name).second) fail<BadContent>("the name {} is given twice", in_quotes(name));
    if (!is_utf8(name)) fail<BadContent>("the name {} is not UTF-8", in_quotes(name));
    const bool fits_zip =
        name.find('\0') == std::string::npos && name.size() + io::zip::member_suffix.size() <= io::zip::max_16_bits;
    if (format == FileFormat::Npz && !fits_zip)
      fail<BadContent>("the name {} has a null character, or is too long for a zip archive", in_quotes(name));
  }
}

void write_npy(io::AtomicFile& file, const Content& content) {
  const Declaration& member = content.members.at(0);
  const std::string header = io::format_npy_header(member, npy_header_bytes);
  file.reserve(header.size() + content.size_bytes());
  write_text(file, header);
  content.write(0, file);
}

void write_npz(io::AtomicFile& file, const Content& content, bool compress) {
  // This reserves too little, since it leaves out the headers.
  if (!compress) file.reserve(content.size_bytes());
  io::ZipWriter zip(file, compress);
  for (std::size_t position = 0; position < content.members.size(); ++position) {
    const Declaration& member = content.members[position];
    const std::string header = io::format_npy_header(member, io::ZipWriter::alignment_bytes);
    zip.begin(member.name + std::string(io::zip::member_suffix), header.size() + member.size_bytes());
    write_text(zip, header);
    content.write(position, zip);
    zip.end();
  }
  zip.finish();
}

/// A dry run counts the work, and writes nothing.
void count_write(const Tensor& tensor) {
  runtime::MemorySink unused(nullptr);
  if (!core::context_of(tensor).properties().holds_values) io::write_tensor(tensor, unused, nullptr);
}

/// `make` gives the tensor at a position. `prepare` runs after all checks of the path and the members have passed.
void save_members(const std::string& path, std::vector<Declaration> members,
                  const std::function<Tensor(std::size_t)>& make, const SaveOptions& options,
                  const std::function<void()>& prepare = nullptr) try {
  // One scope for all members. With one for each, many small members would never be interrupted.
  const runtime::WaitScope scope;
  runtime::may_block();
  const FileFormat format = format_of(path, options);
  std::optional<io::Destination> destination;
  format == FileFormat::Zarr ? io::check_zarr_destination(path, options)
                             : void(destination = destination_of(path, format, options));
  for (Declaration& member : members) std::tie(member.dtype, member.shape) = as_words(member.dtype, member.shape);
  check_members(format, members);
  if (prepare) prepare();
  if (runtime::is_dry_run()) {
    for (std::size_t position = 0; position < members.size(); ++position) count_write(canonical(make(position)));
    return;
  }
  const Content content{std::move(members), [&](std::size_t position, runtime::ByteSink& sink) {
                          io::write_tensor(canonical(make(position)), sink, options.progress);
                        }};
  if (!destination) return io::write_zarr(path, content, options);
  if (format == FileFormat::ShardedSafetensors) return io::write_shards(path, content, options);
  io::AtomicFile file(*std::move(destination));
  if (format == FileFormat::Npy) write_npy(file, content);
  if (format == FileFormat::Npz) write_npz(file, content, options.compress);
  if (format == FileFormat::Safetensors) io::write_safetensors(file, content, options.metadata);
  file.commit();
} catch (const BadContent& cause) {
  io::fail_file("save", path, cause.what());
}

FileFormat format_for(const std::string& path, const SaveOptions& options) try {
  return format_of(path, options);
} catch (const BadContent& cause) {
  io::fail_file("save", path, cause.what());
}

void check_holds_names(const std::string& path, const SaveOptions& options) {
  if (format_for(path, options) == FileFormat::Npy)
    io::fail_file("save", path, "a .npy file holds one tensor, with no name; save a .npz or a .safetensors");
}

class DescriptorSink final : public runtime::ByteSink {
 public:
  /// The header waits for the first elements, so that a failed evaluation writes nothing.
  DescriptorSink(const OpenFile& file, std::string header) : file_(file), header_(std::move(header)) {}

  void write(std::span<const std::byte> bytes) override {
    const std::string header = std::exchange(header_, {});
    if (!io::write_all(file_.descriptor, std::as_bytes(std::span(header))) || !io::write_all(file_.descriptor, bytes))
      io::fail_file_errno("save", file_.name);
  }

 private:
  const OpenFile& file_;
  std::string header_;
};

}  // namespace

void save(const std::string& path, const Tensor& tensor, const SaveOptions& options) {
  const char* name = format_for(path, options) == FileFormat::Zarr ? "" : "arr_0";
  save_members(
      path, {{name, tensor.dtype(), tensor.shape()}}, [&](std::size_t /*position*/) { return tensor; }, options);
}

void save(const std::string& path, const NamedTensors& tensors, const SaveOptions& options) {
  check_holds_names(path, options);
  std::vector<Declaration> members;
  std::vector<Tensor> whole;
  for (const auto& [name, tensor] : tensors) {
    members.push_back({name, tensor.dtype(), tensor.shape()});
    if (graph::is_whole(*core::node_of(tensor))) whole.push_back(tensor);
  }
  // Whole tensors are evaluated together, so that they can share kernels. A view computes only its own part, when it is
  // written.
  save_members(
      path, std::move(members), [&](std::size_t position) { return tensors[position].second; }, options,
      [&] {
        for (const auto& [name, tensor] : tensors) streaming::check_writing_fits(tensor);
        core::prepare_to_read(whole);
      });
}

void save_deferred(const std::string& path, const std::vector<DeferredTensor>& tensors, const SaveOptions& options) {
  if (tensors.size() != 1 || !tensors[0].name.empty()) check_holds_names(path, options);
  std::vector<Declaration> members;
  members.reserve(tensors.size());
  for (const DeferredTensor& tensor : tensors) {
    if (!tensor.make) fail<ValueError>("save: {} has no function that makes it", in_quotes(tensor.name));
    members.push_back({tensor.name, tensor.foreign ? uint8 : tensor.dtype, tensor.shape, tensor.foreign,
                       tensor.dimensions, tensor.attributes});
  }
  const auto make = [&](std::size_t position) {
    const DeferredTensor& declared = tensors[position];
    const Tensor made = declared.make();
    const bool is_as_declared = declared.foreign
                                    ? made.dtype() == uint8 && std::cmp_equal(made.size(), declared.foreign->size_bytes)
                                    : made.dtype() == declared.dtype && made.shape() == declared.shape;
    if (!is_as_declared) {
      fail<ValueError>("save: {} was declared as {} of {}, but made as {} of {}", in_quotes(declared.name),
                       to_string(declared.shape), dtype_name(declared.dtype), to_string(made.shape()),
                       dtype_name(made.dtype()));
    }
    return made;
  };
  save_members(path, std::move(members), make, options);
}

void save(const OpenFile& file, const Tensor& tensor, const Progress& progress) try {
  if (is_field(tensor.dtype())) return save(file, canonical(tensor), progress);
  check_dtype(FileFormat::Npy, {"", tensor.dtype()});
  if (runtime::is_dry_run()) return count_write(tensor);
  DescriptorSink sink(file, io::format_npy_header({"", tensor.dtype(), tensor.shape()}, npy_header_bytes));
  io::write_tensor(tensor, sink, progress);
  sink.write({});
} catch (const BadContent& cause) {
  io::fail_file("save", file.name, cause.what());
}

FileFormat check_save(const std::string& path, const SaveOptions& options) try {
  const FileFormat format = format_of(path, options);
  format == FileFormat::Zarr ? io::check_zarr_destination(path, options) : void(destination_of(path, format, options));
  return format;
} catch (const BadContent& cause) {
  io::fail_file("save", path, cause.what());
}

std::optional<std::string> why_not_held(FileFormat format, const DeferredTensor& member) {
  const std::string whose = format == FileFormat::Npy ? "" : ", the dtype of " + in_quotes(member.name);
  const std::string_view extension = is_safetensors(format)       ? ".safetensors"
                                     : format == FileFormat::Zarr ? ".zarr"
                                                                  : ".npy";
  if (const std::optional<ForeignDType>& foreign = member.foreign) {
    const bool is_numpys = foreign->format == FileFormat::Npy;
    if (is_numpys ? extension == ".npy" : foreign->format == FileFormat::Safetensors && is_safetensors(format))
      return std::nullopt;
    return formatted("{} has no name for {}{}{}", extension, escaped(foreign->name.substr(0, 100)), whose,
                     is_numpys                                    ? "; a .npz has"
                     : foreign->format == FileFormat::Safetensors ? "; a .safetensors has"
                                                                  : "");
  }
  const DType dtype = as_words(member.dtype, {}).first;
  if (format == FileFormat::Zarr ||
      !(is_safetensors(format) ? std::string(outside_names(dtype).safetensors) : io::format_numpy_type(dtype)).empty())
    return std::nullopt;
  return formatted("{} has no name for {}{}; convert it with astype, to {} for example, or save a {}", extension,
                   dtype_name(dtype), whose, is_safetensors(format) ? "complex64" : "float32",
                   is_safetensors(format) ? ".npz" : ".safetensors");
}

void abandon_saves() noexcept { io::remove_temporary_names(); }

}  // namespace tenure
