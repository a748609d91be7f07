#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "compiler/trace/trace.hpp"

// How a kernel's bounds checks report. A launch has one `int64`, which the first item with a fault claims: the high
// half is the number of a site, which is unique in the process, and the low half is the index.

namespace tenure::lang {

/// One axis of one array.
struct FaultSite {
  /// Such as "axis 0 of 'x'".
  std::string place;
  /// The call's argument, if the array is one.
  std::optional<std::size_t> argument = std::nullopt;
  std::size_t axis = 0;
  /// If it is not.
  std::int64_t extent = 0;
};

/// An item's latest fault.
class FaultLog {
 public:
  /// `site` counts from the kernel's first, and `index` is an `int64`.
  void note(const trace::Value& site, const trace::Value& index) const;
  trace::Value is_clean() const { return site_.get() < 0; }
  /// The last thing that an item does. `report` has the two halves.
  void send(const trace::Array& report, const trace::Value& first_site) const;

 private:
  trace::Variable site_{trace::constant(int32, -1)};
  trace::Variable index_{trace::constant(int64, 0)};
};

/// Gives the number of the first site. Equal calls give the same.
std::int32_t register_sites(const std::string& kernel, const std::vector<FaultSite>& sites);
std::int32_t site_of(std::int64_t report);
/// It names the kernel, the index and the site.
std::string describe_fault(std::int64_t report);

}  // namespace tenure::lang
