#include <sys/stat.h>

#include <filesystem>

#include "commands/options.hpp"
#include "tenure/detail/text.hpp"
#include "tenure/io.hpp"

namespace tenure::nushell {
namespace {

/// The plugin's own current folder is not the shell's. And the shell takes `..` from the text, even after a link.
std::string absolute_path(const Call& call) {
  const Value& argument = call.positional(0);
  std::string path(argument.string());
  if (path.empty()) throw Failure("the path is empty", argument.span(), "this path");
  if (path.find('\0') != std::string::npos) throw Failure("a path cannot hold a NUL", argument.span(), "this path");
  const std::filesystem::path folder = path.starts_with('/') ? "" : call.exchange.current_folder();
  return (folder / path).lexically_normal();
}

/// Does `work`, and points the library's errors at the path.
template <class Work>
auto blaming_file(const Call& call, const Work& work) {
  return blaming(call.positional(0).span(), "this file", work);
}

Progress interruptible(const Call& call) {
  return [&exchange = call.exchange](std::uint64_t) { exchange.check_interrupt(); };
}

Archive open_archive(const Call& call) {
  return blaming_file(call, [&] { return Archive(absolute_path(call)); });
}

LoadOptions load_options(const Call& call) {
  return {chosen_device(call), call.flag("shared") ? LoadMode::Shared : LoadMode::Copy, interruptible(call)};
}

void give_member(const Call& call, const Archive& archive, std::string_view name) {
  call.exchange.give(blaming_file(call, [&] { return archive.read(name, load_options(call)); }));
}

void give_all_members(const Call& call, const Archive& archive) {
  for (const std::string& name : archive.names()) {
    // Escaping it would change the name that is saved again, and could make two names one.
    if (printable(name) != name) {
      throw Failure("the member '" + printable(name) + "' has a name that is not printable text",
                    call.positional(0).span(), "this file", "--key loads one member");
    }
  }
  const NamedTensors members = blaming_file(call, [&] { return archive.read_all(load_options(call)); });
  call.exchange.result().record(members.size(), [&] {
    for (const auto& [name, tensor] : members) {
      call.exchange.result().field(name);
      call.exchange.give(tensor);
    }
  });
}

void run_from_npy(const Call& call) {
  const Archive archive = open_archive(call);
  if (archive.format() != FileFormat::Npy || !archive.is_one_array())
    throw Failure("this is an archive, not a .npy file", call.positional(0).span(), "use `tenure load`");
  give_member(call, archive, archive.only_name());
}

void run_load(const Call& call) {
  const Archive archive = open_archive(call);
  if (const std::optional<Value> key = call.option("key"))
    return give_member(call, archive,
                       blaming(key->span(), "this key", [&] { return archive.info(key->string()).name; }));
  if (archive.is_one_array()) return give_member(call, archive, archive.only_name());
  give_all_members(call, archive);
}

template <class Content>
void save_to(const Call& call, const Content& content) {
  const std::string path = absolute_path(call);
  const SaveOptions options = {.overwrite = call.flag("force").has_value(),
                               .compress = call.flag("compress").has_value(),
                               .progress = interruptible(call)};
  // First what --force would not cure.
  blaming_file(call, [&] { check_save(path, {.compress = options.compress}); });
  struct stat status {};
  if (!options.overwrite && ::lstat(path.c_str(), &status) == 0) {
    throw Failure("cannot save '" + printable(path) + "': the file already exists", call.positional(0).span(),
                  "this file", "--force replaces it");
  }
  try {
    save(path, content, options);
  } catch (const FileError& error) {
    // Saving also computes the tensors, and the errors of that are not the file's.
    throw Failure(printable(error.what()), call.positional(0).span(), "this file");
  }
}

void run_to_npy(const Call& call) {
  const Tensor tensor = call.input_tensor();
  const Value& path = call.positional(0);
  if (!path.string().ends_with(".npy"))
    throw Failure("the file's name must end in .npy", path.span(), "this file", "`tenure save` writes other formats");
  save_to(call, tensor);
}

void run_save(const Call& call) {
  if (!call.input.is_record()) return save_to(call, call.input_tensor());
  NamedTensors members;
  for (const auto& [name, value] : call.input.fields()) members.emplace_back(name, call.exchange.tensor_of(value));
  save_to(call, members);
}

}  // namespace

std::vector<Command> file_commands() {
  constexpr Parameter path = {"path", Type::Path, "The file"};
  constexpr Parameter shared = {"shared", Type::Switch,
                                "Compute on the file's mapping, with no copy. The file must not be changed in place"};
  constexpr Parameter force = {"force", Type::Switch, "Replace the file if it exists", 'f'};
  return {
      {.name = "tenure from-npy",
       .summary = "Load a .npy file as a tensor.",
       .input = Type::Nothing,
       .required = {path},
       .named = {device_parameter, shared},
       .examples = {{"Write a file and read it",
                     "tenure identity 3 | tenure to-npy eye.npy; tenure from-npy eye.npy | tenure sum", "3.0"}},
       .run = run_from_npy},
      {.name = "tenure to-npy",
       .summary = "Compute a tensor, and save it as a .npy file.",
       .details = "The file appears whole or not at all.",
       .output = Type::Nothing,
       .required = {path},
       .named = {force},
       .examples = {{"Write a file", "tenure zeros 2 3 | tenure to-npy zeros.npy"}},
       .run = run_to_npy},
      {.name = "tenure load",
       .summary = "Load a .npy file or a Zarr array as a tensor, or an archive of any format as a record of tensors.",
       .input = Type::Nothing,
       .required = {path},
       .named = {device_parameter, shared, {"key", Type::String, "Load only this member, as a tensor"}},
       .examples = {{"Write an archive and read one member",
                     "{w: (tenure identity 3)} | tenure save w.npz; tenure load w.npz --key w | get shape", "[3, 3]"}},
       .run = run_load},
      {.name = "tenure save",
       .summary = "Save a tensor or a record of tensors, in the format of the file's extension.",
       .details = "The formats are .npy, .npz, .safetensors and .zarr. The file appears whole or not at all.",
       .input = Type::Any,
       .output = Type::Nothing,
       .required = {path},
       .named = {force, {"compress", Type::Switch, "Compress a .npz or a .zarr"}},
       .examples = {{"Write two tensors",
                     "{weight: (tenure identity 3), bias: (tenure zeros 3)} | tenure save layer.safetensors"}},
       .run = run_save},
  };
}

}  // namespace tenure::nushell
