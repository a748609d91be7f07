#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "tenure/tensor.hpp"

#pragma GCC visibility push(default)
namespace tenure {

// Functions that build a tensor from pieces or from repeats.

struct ConcatOptions {
  /// With none, the tensors are flattened first.
  std::optional<std::int64_t> axis = 0;
};

Tensor concat(const std::vector<Tensor>& arrays, const ConcatOptions& options = {});
/// `concat` along the first axis, with vectors as rows.
Tensor vstack(const std::vector<Tensor>& arrays);
/// `concat` along the second axis, or along the only axis of vectors.
Tensor hstack(const std::vector<Tensor>& arrays);
/// `concat` along the third axis, after `atleast_3d`.
Tensor dstack(const std::vector<Tensor>& arrays);
/// `concat` along the second axis, with vectors as columns.
Tensor column_stack(const std::vector<Tensor>& arrays);
/// A block matrix: each list is joined along the last axis, and the results along the last but one.
Tensor block(const std::vector<std::vector<Tensor>>& rows);

struct StackOptions {
  std::int64_t axis = 0;
};

Tensor stack(const std::vector<Tensor>& arrays, const StackOptions& options = {});
/// Views of the slices along an axis.
std::vector<Tensor> unstack(const Tensor& x, const StackOptions& options = {});

struct RollOptions {
  /// By default the flattened tensor is rolled.
  Axes axis = {};
};

/// `shift` has one entry, or one for each axis.
Tensor roll(const Tensor& x, const Shape& shift, const RollOptions& options = {});
Tensor tile(const Tensor& x, const Shape& repetitions);

struct RepeatOptions {
  /// By default the tensor is flattened.
  std::optional<std::int64_t> axis = std::nullopt;
};

/// `repeats` is one count, or a tensor with one for each slice; then the call waits for their sum.
Tensor repeat(const Tensor& x, const Operand& repeats, const RepeatOptions& options = {});

struct PadOptions {
  /// "constant", "edge", "reflect", "symmetric" or "wrap".
  std::string mode = "constant";
  /// What goes before and after: one pair, or one for each axis. By default zeros.
  std::vector<std::pair<Scalar, Scalar>> constant_values = {};
};

/// `pad_width` counts the elements before and after: one pair, or one for each axis.
Tensor pad(const Tensor& x, const std::vector<std::pair<std::int64_t, std::int64_t>>& pad_width,
           const PadOptions& options = {});

struct EditOptions {
  /// By default the tensor is flattened.
  std::optional<std::int64_t> axis = std::nullopt;
};

Tensor append(const Tensor& x, const Tensor& values, const EditOptions& options = {});
/// Puts `values` before these positions: an integer, a slice, positions, or a tensor of integers or bools.
Tensor insert(const Tensor& x, const Index& positions, const Tensor& values, const EditOptions& options = {});
/// NumPy's `delete`: leaves these positions out. With a tensor or several positions, it waits for the count.
Tensor delete_(const Tensor& x, const Index& positions, const EditOptions& options = {});
/// The elements in row-major order, cut short or repeated to fill a shape.
Tensor resize(const Tensor& x, const Shape& shape);

struct TrimOptions {
  /// "f" for the front, "b" for the back, or both.
  std::string trim = "fb";
  Axes axis = {};
};

/// A view without the slices at the ends that are all zeros. It waits for their count.
Tensor trim_zeros(const Tensor& x, const TrimOptions& options = {});

}  // namespace tenure
#pragma GCC visibility pop
