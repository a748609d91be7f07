// Merkle trees, composed of sponges and gathers.

#include <algorithm>
#include <bit>

#include "base/error.hpp"
#include "library/fft/methods.hpp"
#include "library/fields/poseidon2.hpp"
#include "library/ops/operands.hpp"
#include "library/ops/update.hpp"
#include "tenure/creation.hpp"
#include "tenure/elementwise.hpp"
#include "tenure/field.hpp"
#include "tenure/indexing.hpp"
#include "tenure/joining.hpp"
#include "tenure/reduction.hpp"

namespace tenure {
namespace {

constexpr std::int64_t digest_bytes = 32;

/// The two hash functions of a tree.
class Hasher {
 public:
  Hasher(std::string_view operation, DType dtype, const MerkleOptions& options)
      : digest_length(digest_bytes / static_cast<std::int64_t>(itemsize(part_dtype(dtype)))),
        compression_(ops::constants_for(operation, part_dtype(dtype), options.compression, 2 * digest_length)),
        sponge_(options.sponge ? ops::constants_for(operation, part_dtype(dtype), options.sponge, 0) : compression_) {
    const std::int64_t width = std::min(std::ssize(compression_.diagonal), std::ssize(sponge_.diagonal));
    if (width < 2 * digest_length)
      fail<ValueError>("{}: a permutation needs the width of two digests, {}, but has {}", operation, 2 * digest_length,
                       width);
  }

  /// A digest for each of so many rows, which make up the tensor.
  Tensor hash(const Tensor& rows, std::int64_t count) const {
    const Tensor words = is_extension(rows.dtype()) ? coefficients(rows) : rows;
    return ops::sponge(reshape(words, {count, count == 0 ? 0 : words.size() / count}), sponge_,
                       std::ssize(sponge_.diagonal) - digest_length, digest_length);
  }

  /// A digest for each two neighbours.
  Tensor compress(const Tensor& digests) const {
    const std::int64_t length = 2 * digest_length;
    return ops::sponge(reshape(digests, {digests.size() / length, length}), compression_, length, digest_length);
  }

  const std::int64_t digest_length;

 private:
  Poseidon2Constants compression_;
  Poseidon2Constants sponge_;
};

/// Where each level below the root starts among a tree's digests.
std::vector<std::int64_t> level_starts(std::int64_t row_count) {
  std::vector<std::int64_t> starts;
  for (std::int64_t count = row_count, start = 0; count > 1; count = ceil_div(count, 2)) {
    starts.push_back(start);
    start += round_up(count, 2);
  }
  return starts;
}

void require_rows(std::string_view operation, DType dtype, const Shape& shape) {
  if (!is_field(dtype)) fail<TypeError>("{}: needs a field, not {}", operation, dtype_name(dtype));
  if (shape.empty() || shape[0] < 1)
    fail<ValueError>("{}: needs at least one row along the first axis, but the shape is {}", operation,
                     to_string(shape));
}

Tensor indices_of(std::string_view operation, const Operand& index, const Tensor& beside) {
  const DType dtype = index.tensor() != nullptr ? index.tensor()->dtype() : core::natural_dtype(*index.scalar());
  if (!is_integer(dtype)) fail<TypeError>("{}: an index must be an integer, not {}", operation, dtype_name(dtype));
  if (index.tensor() != nullptr) core::check_same_device(operation, beside, *index.tensor());
  return ops::as_tensor(operation, index, dtype, beside);
}

Shape followed_by(Shape shape, std::span<const std::int64_t> more) {
  for (const std::int64_t extent : more) shape.push_back(extent);
  return shape;
}

/// A gather would need all of a streamed file in memory, so its rows are read one by one.
Tensor rows_at(const Tensor& rows, const Tensor& positions) {
  if (!core::node_of(rows)->is_streamed()) return ops::take_unchecked(rows, positions, 0);
  std::vector<Tensor> picked = {ops::along(rows, 0, slice(0, 0))};
  for (const std::int64_t position : positions.to_vector<std::int64_t>())
    picked.push_back(ops::materialized("merkle_open", ops::along(rows, 0, slice(position, position + 1))));
  return reshape(concat(picked),
                 followed_by(positions.shape(), std::span(rows.shape().begin(), rows.shape().size()).subspan(1)));
}

}  // namespace

MerkleTree merkle_tree(const Tensor& rows, const MerkleOptions& options) {
  require_rows("merkle_tree", rows.dtype(), rows.shape());
  const Hasher hasher("merkle_tree", rows.dtype(), options);
  const Tensor committed = core::snapshot_if_shared(rows);
  // Openings read the rows again, so work that makes them is not fused into the hash, to be done twice.
  const graph::NodePtr& node = core::node_of(committed);
  if (!node->is_streamed() && !engine::is_recording_only()) engine::evaluate_unasked({&node, 1});

  std::vector<Tensor> levels = {hasher.hash(committed, rows.shape()[0])};
  if (node->is_streamed()) levels[0] = ops::materialized("merkle_tree", levels[0]);
  while (levels.back().shape()[0] > 1) {
    levels.back() = fft::zero_extended(levels.back(), 0, round_up(levels.back().shape()[0], 2));
    levels.push_back(hasher.compress(levels.back()));
  }
  const Tensor digests = concat(levels);
  return {digests.index({-1}), committed, digests, options};
}

MerkleOpening MerkleTree::open(const Operand& index) const { return merkle_open(*this, index); }

MerkleOpening merkle_open(const MerkleTree& tree, const Operand& index) {
  const Tensor& rows = tree.rows;
  const std::int64_t row_count = rows.shape()[0];
  const Tensor given = indices_of("merkle_open", index, rows);
  if (const Scalar* number = index.scalar()) {
    const auto position = core::real_part<core::WideInteger>(*number);
    if (position < -row_count || position >= row_count)
      fail<IndexError>("merkle_open: index {} is out of range for {} rows", position, row_count);
  }
  // Taking the positions checks them, and counts negative ones from the end.
  const Tensor positions = take(ops::count_up(row_count, rows), given, {.axis = 0});
  const std::vector<std::int64_t> starts = level_starts(row_count);
  const Shape depth = {std::ssize(starts)};
  const Tensor siblings = (expand_dims(positions, -1) >> ops::count_up(depth[0], rows)) ^ 1;
  const Tensor offsets = asarray(starts, depth, {.device = rows.device()});
  return {rows_at(rows, positions), ops::take_unchecked(tree.digests, offsets + siblings, 0)};
}

Tensor MerkleTree::verify(const Operand& index, const Tensor& row, const Tensor& path) const {
  return merkle_verify(root, rows.shape(), rows.dtype(), index, row, path, options);
}

Tensor merkle_verify(const Tensor& root, const Shape& shape, DType dtype, const Operand& index, const Tensor& row,
                     const Tensor& path, const MerkleOptions& options) {
  constexpr std::string_view name = "merkle_verify";
  require_rows(name, dtype, shape);
  const Hasher hasher(name, dtype, options);
  const Tensor given = indices_of(name, index, root);
  const Shape path_shape = {static_cast<std::int64_t>(std::bit_width(static_cast<std::uint64_t>(shape[0] - 1))),
                            hasher.digest_length};
  const auto check = [&](std::string_view what, const Tensor& x, DType field, const Shape& wanted) {
    core::check_same_device(name, root, x);
    if (x.dtype() != field)
      fail<TypeError>("{}: the {} must be of {}, not {}", name, what, dtype_name(field), dtype_name(x.dtype()));
    if (x.shape() != wanted)
      fail<ValueError>("{}: the {} must have the shape {}, not {}", name, what, to_string(wanted),
                       to_string(x.shape()));
  };
  check("root", root, part_dtype(dtype), {hasher.digest_length});
  check("row", row, dtype, followed_by(given.shape(), std::span(shape.begin(), shape.size()).subspan(1)));
  check("path", path, root.dtype(), followed_by(given.shape(), std::span(path_shape.begin(), path_shape.size())));

  const std::int64_t count = given.size();
  const Tensor positions = astype(reshape(given, {count}), int64);
  const Tensor siblings = reshape(path, {count, path_shape[0], hasher.digest_length});
  const Tensor sides = reshape(ops::count_up(2, root), {2, 1});
  Tensor digest = hasher.hash(row, count);
  for (std::int64_t level = 0; level < path_shape[0]; ++level) {
    const Tensor is_own = reshape(positions >> level & 1, {count, 1, 1}) == sides;
    digest = hasher.compress(where(is_own, expand_dims(digest, 1), ops::along(siblings, 1, slice(level, level + 1))));
  }
  return reshape(all(digest == root, {.axis = -1}) & (positions >= 0) & (positions < shape[0]), given.shape());
}

}  // namespace tenure
