#pragma once

#include <memory>

#include "base/error.hpp"
#include "compiler/schedules/contraction/slabs.hpp"

// On a GPU: the sums of a tile in the registers of a group's items, and the three ways to add a product of slabs to
// them.

namespace tenure::schedules {

/// Where a tile lies. `base` has the coordinates of the batch.
struct Tile {
  Point base;
  tracing::Value first_row;
  tracing::Value first_column;
};

/// Which of a tile's sums an item holds: those of some rows and some columns.
struct Share {
  /// The tile has `tile_columns`, and an item or a subgroup has a block of `block_rows` by `block_columns`.
  Share(Tiling::Unit unit, int tile_rows, int tile_columns, int block_rows, int block_columns);

  /// Within the tile, as `int32`.
  std::vector<tracing::Value> rows;
  std::vector<tracing::Value> columns;
  /// The columns come in aligned runs of this many.
  int run_length = 1;
  /// Items whose numbers differ by the XOR of some of these hold the same rows.
  std::vector<int> row_distances;
  /// The corner of the subgroup's block, for matrix instructions.
  tracing::Value block_row = 0;
  tracing::Value block_column = 0;
};

class Sums {
 public:
  virtual ~Sums() = default;

  /// Adds the product of one stage of each operand. `steps` tells which part of the depth those hold, and where it
  /// ends. `meanwhile` traces work that may overlap the product.
  virtual void add(const tracing::Value& left_stage, const tracing::Value& right_stage, const Range& steps,
                   const tracing::Block& meanwhile) = 0;
  /// Indexed by a Share's row, and then by its column.
  virtual std::vector<std::vector<tracing::Value>> get() const = 0;
  /// Gives `count` fragments of a left factor, from number `first` on along the depth, for one of the block's sets of
  /// 16 rows.
  using Fragments = std::function<tracing::Value(int row_number, int first, int count)>;
  /// Like `add`, with the left factor in registers. Only for matrix instructions.
  virtual void add_from_registers(const Fragments& /*left*/, const tracing::Value& /*right_stage*/) {
    broken("these sums take no fragments");
  }
  /// Multiplies each row by a factor. Only for a floating Dot.
  virtual void scale(const std::vector<tracing::Value>& /*factors*/) const { broken("these sums cannot be scaled"); }
};

/// Sums that start from zero, or from the identity of a Reduce.
std::unique_ptr<Sums> make_sums(const Product& product, const Tiling& tiling, const Share& share, const Slabs& left,
                                const Slabs& right, const Tile& tile);

/// The sums of a subgroup as fragments: see compiler/ir/matrix.hpp.
class FragmentSums {
 public:
  FragmentSums(DType factor, int block_rows, int block_columns);

  /// `left` and `right` give a fragment from its number among the block's rows, or columns.
  void add(const std::function<tracing::Value(int)>& left, const std::function<tracing::Value(int)>& right) const;
  std::vector<std::vector<tracing::Value>> get() const;
  /// Multiplies each row of the item's share by a factor.
  void scale(const std::vector<tracing::Value>& factors) const;

 private:
  DType factor_;
  std::vector<std::vector<tracing::Variable>> fragments_;
};

/// Fragment `number` of the lines from `block_line` on, at a step of a stage.
tracing::Value load_fragment(const Slabs& slabs, const tracing::Value& stage, const tracing::Value& block_line,
                             int number, int step, bool is_right);

/// Exchanges values between the items of a group, all of which must take part.
class Exchange {
 public:
  static std::int64_t shared_bytes(int group_size) { return std::int64_t{8} * group_size; }

  Exchange() : words_(tracing::Array::shared(uint64, tracing::current_kernel().group_size)) {}

  /// The real or integer `x` of the item whose number differs by `distance`.
  tracing::Value operator()(const tracing::Value& x, int distance) const;

 private:
  tracing::Array words_;
};

}  // namespace tenure::schedules
