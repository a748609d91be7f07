#pragma once

#include <optional>
#include <string>

#include "tenure/io.hpp"

namespace tenure::cli {

/// An argument NAME=FILE[:KEY].
struct Input {
  std::string name;
  /// FILE[:KEY].
  std::string argument;
};

/// An argument FILE[:KEY]. The file "-" is stdin.
struct Source {
  /// A path may hold colons too: the longest start that names a file is the path. Throws FileError if none does.
  explicit Source(const std::string& argument);

  /// Stdin, or a pipe of the shell's such as /dev/fd/63.
  bool is_stream() const;
  /// Of a stream, each call gives the next file.
  Archive open() const;
  /// The key's member, or all of them.
  std::vector<std::string> names_in(const Archive& archive) const;
  /// The key, or else the only member's name.
  std::string one_name_in(const Archive& archive) const;

  std::string path;
  std::optional<std::string> key;
};

/// Throws the member's FileError if it cannot be loaded.
MemberInfo loadable_info(const Archive& archive, const std::string& name, bool decode);

/// Whether it is stored in integers of which `float64`, its decoded dtype, holds only some.
inline bool may_round_in_decoding(const MemberInfo& member) {
  return member.stored_as == "int64" || member.stored_as == "uint64";
}

/// For a member that is to be copied: throws ValueError if that rounds any.
void check_decoding_is_exact(const Archive& archive, const MemberInfo& member, LoadOptions options);

/// The member as `target` is to get it. Throws FileError, which names `--skip`, if it cannot be read or held.
DeferredTensor carried_over(const Archive& archive, const std::string& name, const LoadOptions& options,
                            FileFormat target);

}  // namespace tenure::cli
