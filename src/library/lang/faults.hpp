#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "compiler/trace/trace.hpp"

// Reporting of out-of-range accesses (faults) in users' kernels. A launch has one `int64` report, which the first item
// with a fault claims atomically. Its high half is the number of the site, unique in the process, and its low half is
// the bad index.

namespace tenure::lang {

/// A place where a bounds check can fail: one axis of one array.
struct FaultSite {
  /// Such as "axis 0 of 'x'".
  std::string place;
  /// The call's argument, if the array is one.
  std::optional<std::size_t> argument = std::nullopt;
  std::size_t axis = 0;
  /// The axis's extent, if the array is not an argument.
  std::int64_t extent = 0;
};

/// Kernel variables that hold an item's most recent fault.
class FaultLog {
 public:
  /// `site` is relative to the kernel's first site, and `index` is an `int64`.
  void note(const tracing::Value& site, const tracing::Value& index) const;
  tracing::Value is_clean() const { return site_.get() < 0; }
  /// Emits the code that writes the fault, if any, at the end of the kernel. `report` is the `int64` as two `int32`
  /// halves.
  void send(const tracing::Array& report, const tracing::Value& first_site) const;

 private:
  tracing::Variable site_{tracing::constant(int32, -1)};
  tracing::Variable index_{tracing::constant(int64, 0)};
};

/// Numbers a kernel's sites, and returns the first number. The same arguments always give the same number.
std::int32_t register_sites(const std::string& kernel, const std::vector<FaultSite>& sites);
std::int32_t site_of(std::int64_t report);
/// It names the kernel, the index and the site.
std::string describe_fault(std::int64_t report);

}  // namespace tenure::lang
