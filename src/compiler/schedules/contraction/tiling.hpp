#pragma once

#include <array>
#include <vector>

#include "base/hash.hpp"
#include "compiler/ir/graph.hpp"
#include "compiler/ir/target.hpp"

// The rules by which a sum of products is given to the tile schedules when it is recorded, and the choices that those
// schedules compile into a kernel.

namespace tenure::schedules {

/// The CPU adds this many terms in order, and then adds their sum to the result. So does a GPU, except in a
/// Contraction.
inline constexpr int slab_depth = 256;
/// The longest chunk of a Contraction's depth. It bounds the length of an item's loop, and of the chain of additions.
inline constexpr std::int64_t max_chunk_depth = 1 << 14;
/// With fewer rows or columns, and a short depth, most of a tile would be padding.
inline constexpr std::int64_t min_tiled_side = 8;
/// Up to this depth, computing a product again costs about as much as storing it and reading it back.
inline constexpr std::int64_t max_shallow_depth = 256;
/// A product with at most so many rows or columns is *thin*: reading the other operand takes most of its time.
inline constexpr std::int64_t max_thin_side = 8;
/// A larger product that is only reduced is never stored whole.
inline constexpr std::size_t max_stored_product_bytes = 16 << 20;
/// The most elements in a key and in a value of fused attention, whose sums stay in registers.
inline constexpr std::int64_t max_head_size = 128;

/// If not, a product is recorded as a multiplication and a sum.
bool suits_contraction(const ir::ProductShape& sizes, DType dtype, const ir::Target& target);
/// Whether a GPU's group does better with several whole products than with a tile of one.
bool has_small_matrices(const ir::ProductShape& sizes);
bool uses_matrix_instructions(const ir::ProductShape& sizes, DType factor, const ir::Target& target);
/// `is_along_depth` tells whether the larger operand is contiguous along a depth of one axis.
ir::ReductionOrder contraction_order(const ir::ProductShape& sizes, DType dtype, bool is_along_depth,
                                     const ir::Target& target);
/// For a Reduce of terms that pair each line of one tensor with each of another, as a matrix of distances does.
bool suits_tiled_reduction(const ir::ProductShape& sizes);
/// The sizes are those of the product of the weights with the values.
bool suits_attention(const ir::ProductShape& sizes);
/// A large product that is only reduced is computed a block at a time. Returns how many of its `count` lines a block
/// has. The depth is 0 if the lines are whole matrices of a batch.
std::int64_t lines_in_block(std::int64_t count, std::int64_t line_bytes, std::int64_t depth, const ir::Target& target);

/// Takes the other axes along which each read of a reduction's terms moves. It returns those along which only the
/// largest read moves, and those along which only the largest other one does.
std::pair<AxisMask, AxisMask> split_between(const std::vector<AxisMask>& reads, const Shape& extents);

/// How a tile schedule reads an operand.
struct Staging {
  /// Whether neighbouring lanes or items read along the depth. If not, they read neighbouring lines.
  bool is_along_depth = false;
  /// On a GPU: the elements in one load.
  int lanes = 1;
  /// Whether the operand is a plain read, whose words are copied as they are.
  bool copies_words = false;
};

struct Tiling {
  enum class Unit : std::uint8_t {
    /// Plain arithmetic.
    Item,
    /// Op::MultiplyFragments.
    Subgroup,
    /// Op::StartProduct.
    Group,
  };

  void add_to(KeyBuilder& key) const;

  /// The axes along which only the left operand moves, and only the right one.
  AxisMask rows = 0;
  AxisMask columns = 0;
  /// On a GPU: the results of a group, the depth that it takes at a time, and how many such slabs it keeps.
  int tile_rows = 0;
  int tile_columns = 0;
  int depth = 0;
  int stages = 1;
  /// What multiplies, and the results that an item, a subgroup or the CPU's registers hold.
  Unit unit = Unit::Item;
  int block_rows = 0;
  int block_columns = 0;
  /// On the CPU: whether the operands are the same, so that each sum above the diagonal serves below it too.
  bool is_symmetric = false;
  /// Whether the terms of a Reduce are so many that they are combined in blocks.
  bool has_blocks = false;
  /// For attention: the axes along which only the values move, and the results along them that a group computes.
  AxisMask value_columns = 0;
  int value_width = 0;
  /// For attention on a GPU: the elements of a vector of scores, and whether the last tile of keys is not full.
  int score_lanes = 1;
  bool has_partial_keys = false;
  /// Of the left operand, the right one, and the values of attention.
  std::array<Staging, 3> staging = {};
};

}  // namespace tenure::schedules
