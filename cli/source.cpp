#include "source.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <charconv>
#include <system_error>

#include "glob.hpp"
#include "loss.hpp"
#include "output.hpp"
#include "progress_bar.hpp"
#include "tenure/detail/formats.hpp"
#include "tenure/elementwise.hpp"
#include "tenure/error.hpp"

namespace tenure::cli {
namespace {

bool exists(const std::string& path) {
  struct stat status {};
  return path == "-" || ::stat(path.c_str(), &status) == 0;
}

std::optional<int> stream_descriptor(std::string_view path) {
  if (path == "-" || path == "/dev/stdin") return STDIN_FILENO;
  for (const std::string_view folder : {"/dev/fd/", "/proc/self/fd/"}) {
    int number = 0;
    if (path.starts_with(folder) && std::from_chars(path.begin() + folder.size(), path.end(), number).ptr == path.end())
      return number;
  }
  return std::nullopt;
}

}  // namespace

Source::Source(const std::string& argument) : path(argument) {
  if (exists(path)) return;
  const std::string cause = std::generic_category().message(errno);
  for (std::size_t colon = argument.rfind(':'); colon != 0 && colon != std::string::npos;
       colon = argument.rfind(':', colon - 1)) {
    path = argument.substr(0, colon);
    key = argument.substr(colon + 1);
    if (exists(path)) return;
  }
  throw FileError("cannot load '" + argument + "': " + cause);
}

bool Source::is_stream() const { return stream_descriptor(path).has_value(); }

Archive Source::open() const {
  const std::optional<int> descriptor = stream_descriptor(path);
  if (!descriptor) return Archive(path);
  const std::string name = *descriptor == STDIN_FILENO ? "stdin" : path;
  if (::isatty(*descriptor) != 0)
    throw FileError("cannot load '" + name + "': it is a terminal; pipe a .npy file into it");
  ProgressBar bar("receiving", 0);
  return Archive(OpenFile{*descriptor, name}, bar.callback());
}

std::vector<std::string> Source::names_in(const Archive& archive) const {
  return key ? std::vector{archive.info(*key).name} : archive.names();
}

std::string Source::one_name_in(const Archive& archive) const {
  if (key) return *key;
  try {
    return archive.only_name();
  } catch (const FileError& error) {
    if (archive.names().empty()) throw;
    throw FileError(std::string(error.what()) + "; choose one with FILE:KEY");
  }
}

MemberInfo loadable_info(const Archive& archive, const std::string& name, bool decode) {
  MemberInfo info = archive.info(name, decode);
  if (!info.dtype) {
    throw FileError("cannot load '" + archive.path() +
                    "': " + (archive.is_one_array() ? "" : "tensor '" + name + "': ") + info.problem +
                    (info.foreign ? "; --no-decode gives its bytes" : ""));
  }
  return info;
}

void check_decoding_is_exact(const Archive& archive, const MemberInfo& member, LoadOptions options) {
  // A scaled value is rounded anyway.
  if (!may_round_in_decoding(member) || member.attributes.contains("scale_factor") ||
      member.attributes.contains("add_offset"))
    return;
  options.progress = nullptr;
  const Tensor decoded = archive.read(member.name, options);
  options.decode = false;
  const Tensor stored = where(isnan(astype(decoded, float64)), 0, archive.read(member.name, options));
  if (const std::optional<Loss> loss = find_loss(stored, astype(stored, float64))) {
    throw ValueError("marking the missing values of '" + member.name + "' as NaN would round " +
                     std::to_string(loss->count) + " of its integers; --no-decode keeps them as they are stored");
  }
}

DeferredTensor carried_over(const Archive& archive, const std::string& name, const LoadOptions& options,
                            FileFormat target) try {
  DeferredTensor member = archive.defer(name, options);
  if (const std::optional<std::string> cause = member.foreign ? why_not_held(target, member) : std::nullopt)
    throw FileError(*cause);
  if (options.decode) check_decoding_is_exact(archive, archive.info(name), options);
  return member;
} catch (const FileError& error) {
  if (archive.names().size() == 1) throw;
  throw FileError(std::string(error.what()) + "; --skip " + shell_word(glob_for(name)) + " leaves it out");
}

}  // namespace tenure::cli
