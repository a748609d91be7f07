#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "io/files/file.hpp"
#include "io/files/temporary_name.hpp"

// Makes files in a temporary folder beside a path, and then moves that folder, or its files, into place.

namespace tenure::io {

/// The temporary folder is removed with all that is in it, unless it has been moved. Errors name `path`.
class AtomicFolder {
 public:
  AtomicFolder(std::string path, std::filesystem::path target);
  AtomicFolder(const AtomicFolder&) = delete;
  AtomicFolder& operator=(const AtomicFolder&) = delete;

  /// A new file, and the folders that lead to it. Threads may call it at once.
  Descriptor create(const std::string& relative_path) const;
  /// A file that has no name, to read and write.
  Descriptor create_scratch() const;
  /// The path of a file in the temporary folder.
  std::string path_of(const std::string& relative_path) const;

  /// Makes the content durable, and puts the folder at the path in one step. What was there is removed.
  void commit(bool overwrite);
  /// Instead, moves these files in turn to the folder in which the path is. They must be durable already.
  void commit_files(const std::vector<std::string>& names, bool overwrite);

  [[noreturn]] void fail_errno() const;

 private:
  bool replace_in_two_steps(const char* name);

  const std::string path_;
  /// Where the path leads.
  const std::filesystem::path target_;
  const Descriptor parent_;
  TemporaryName temporary_name_{parent_.get()};
  Descriptor folder_;
};

/// Where a folder that is saved to `path` will be: at the end of its links. Throws FileError if nothing can be made
/// there.
std::filesystem::path folder_destination(const std::string& path);

}  // namespace tenure::io
