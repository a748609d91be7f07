#pragma once

#include <optional>
#include <string_view>

#include "exchange.hpp"

namespace tenure::nushell {

struct UploadOptions {
  DType dtype;
  Device device;
  /// Whether `null`, an empty string, and a cell that its row lacks become NaN.
  bool missing_as_nan = false;
  /// Takes only this column of a table, as a vector.
  std::optional<std::string_view> column = std::nullopt;
};

/// Uploads a number, a nested list or a table. An element that the dtype cannot hold is a Failure that points at it,
/// and names its row and its column.
HeldTensor from_nu(const Exchange& exchange, const Value& value, const UploadOptions& options);

/// The columns that any row of a list has, in the order in which they first appear.
std::vector<std::string> columns_in(const Value& list);

}  // namespace tenure::nushell
