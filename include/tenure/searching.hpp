#pragma once

#include <optional>
#include <string>

#include "tenure/tensor.hpp"

#pragma GCC visibility push(default)
namespace tenure {

struct SearchOptions {
  /// "left" or "right".
  std::string side = "left";
  /// The indices that sort the haystack.
  std::optional<Tensor> sorter = std::nullopt;
};

/// Where each needle would go in a sorted tensor of one axis.
Tensor searchsorted(const Tensor& haystack, const Operand& needles, const SearchOptions& options = {});

struct IsinOptions {
  bool invert = false;
};

/// Whether each of `elements` equals one of `candidates`.
Tensor isin(const Operand& elements, const Operand& candidates, const IsinOptions& options = {});

struct UniqueResult {
  /// Sorted. Each NaN is a value of its own.
  Tensor values;
  /// The row-major position of each value's first occurrence.
  Tensor indices;
  /// With the shape of the input: each element's place in `values`.
  Tensor inverse_indices;
  Tensor counts;
};

/// Waits for the number of values. The members are lazy, so one that is never read costs nothing more.
UniqueResult unique_all(const Tensor& x);
Tensor unique_values(const Tensor& x);

struct UniqueCountsResult {
  Tensor values;
  Tensor counts;
};

struct UniqueInverseResult {
  Tensor values;
  Tensor inverse_indices;
};

UniqueCountsResult unique_counts(const Tensor& x);
UniqueInverseResult unique_inverse(const Tensor& x);

struct UniqueOptions {
  bool return_index = false;
  bool return_inverse = false;
  bool return_counts = false;
};

/// NumPy's older function, for which all NaNs are one value.
Tensor unique(const Tensor& x);
/// The values, and then those of the indices, the inverse indices and the counts that are asked for.
std::vector<Tensor> unique(const Tensor& x, const UniqueOptions& options);

}  // namespace tenure
#pragma GCC visibility pop
