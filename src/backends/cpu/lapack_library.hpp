#pragma once

#include <algorithm>
#include <cstdint>
#include <deque>
#include <string>
#include <type_traits>

#include "base/vendor_library.hpp"

// Finds a LAPACK, and calls its Fortran functions.

namespace tenure::cpu {

struct LapackLibrary {
  /// The best that is installed, or null. It is looked for once.
  static const LapackLibrary* get();

  /// Calls a function such as "dgetrf". Characters and numbers are passed by address, and pointers as they are. An
  /// `std::int64_t` that starts as zero can take a result of either width, since the host is little-endian.
  template <class... Arguments>
  void call(const std::string& name, Arguments... arguments) const {
    // gfortran passes the length of each string after the other arguments.
    using Function = void (*)(std::conditional_t<true, const void*, Arguments>..., std::size_t, std::size_t,
                              std::size_t, std::size_t);
    std::deque<std::int64_t> numbers;
    const auto pass = [&]<class T>(T argument) -> const void* {
      if constexpr (std::is_pointer_v<T>) {
        return argument;
      } else {
        return &numbers.emplace_back(argument);
      }
    };
    const Function function = library[prefix + name + suffix];
    function(pass(arguments)..., 1, 1, 1, 1);
  }

  VendorLibrary library;
  /// What its symbols have around their usual names.
  std::string prefix;
  std::string suffix;
  std::size_t integer_bytes = 4;
  /// Whether it is OpenBLAS or MKL. The reference implementation is slower than Tenure's own kernels.
  bool is_optimized = false;
};

}  // namespace tenure::cpu
