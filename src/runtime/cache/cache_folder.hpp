#pragma once

#include <sys/stat.h>

#include <string>
#include <utility>

// Opens the folders under TENURE_CACHE_DIR, if they can be trusted. They hold machine code that this user will run, so
// whoever can change them can act as this user. Checks are made on open descriptors, which no later renaming affects.

namespace tenure::runtime {

/// Closes a file descriptor. A negative one stands for none.
class OwnedDescriptor {
 public:
  explicit OwnedDescriptor(int descriptor = -1) : descriptor_(descriptor) {}
  OwnedDescriptor(OwnedDescriptor&& other) noexcept : descriptor_(other.release()) {}
  OwnedDescriptor& operator=(OwnedDescriptor&& other) noexcept {
    std::swap(descriptor_, other.descriptor_);
    return *this;
  }
  ~OwnedDescriptor();

  explicit operator bool() const { return descriptor_ >= 0; }
  int get() const { return descriptor_; }
  int release() { return std::exchange(descriptor_, -1); }

 private:
  int descriptor_;
};

/// Whether a file or folder belongs to this user or to root, and no one else may write it.
bool is_trusted(const struct stat& status);

struct CacheFolder {
  /// For `openat` and the like. None if the folder is missing or cannot be trusted.
  OwnedDescriptor descriptor;
  std::string path;
  /// Why there is no descriptor.
  std::string problem = {};
};

enum class IfMissing { Fail, Create };

/// `section` is a path within the cache folder. The cache folder may be a link, but nothing within it.
CacheFolder open_cache_folder(const std::string& section, IfMissing if_missing);

}  // namespace tenure::runtime
