#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tenure {

/// A shared library that is loaded at its first use, and stays loaded: vendor libraries leave threads and exit
/// handlers behind that point into their code.
class VendorLibrary {
 public:
  /// Loads the first of `candidates` that can be loaded. Otherwise throws a DeviceError that ends with `remedy`.
  VendorLibrary(std::string_view title, const std::vector<std::string>& candidates, std::string_view remedy);
  /// Throws a DeviceError with the loader's reason.
  explicit VendorLibrary(const std::string& name);

  /// Loads a copy that shares no state with the rest of the process, not even the C library's. Throws as above.
  static VendorLibrary isolated(const std::string& path);

  /// The name or the path that it was loaded by.
  const std::string& file() const { return file_; }

  /// Converts to any function pointer, so that a table of functions states each type once.
  struct Symbol {
    void* address;

    template <class Function>
    operator Function*() const {
      return reinterpret_cast<Function*>(address);
    }
  };

  /// Throws DeviceError if the library lacks the symbol.
  Symbol operator[](const std::string& name) const;

  /// Null if the library lacks it.
  Symbol find(const std::string& name) const;

  /// The real path and size of the file that holds `symbol`, which tell one build of a library from another.
  std::string identity(const std::string& symbol) const;

 private:
  VendorLibrary(std::string file, void* handle);

  std::string file_;
  void* handle_ = nullptr;
};

}  // namespace tenure
