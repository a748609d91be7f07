#pragma once

#include "compiler/schedules/contraction/sums.hpp"

// What the schedules of products and of attention share on a GPU: the loop over the depth, and the epilogue.

namespace tenure::schedules {

/// Feeds the slabs of one or two operands to some sums, with the next ones always on their way.
class Pipeline {
 public:
  /// Starts the first fetches. The right operand's lines advance by a tile each time the depth has been gone through,
  /// until they reach `end_column`. `left` is null if the left factor is in shared memory already, with a stage for
  /// each slab.
  Pipeline(const Slabs* left, const Slabs& right, const Tile& first, Range depth,
           std::optional<tracing::Value> end_column = std::nullopt);

  /// Adds the next tile's products.
  void add_to(Sums& sums) const;
  /// Waits for the copies that have run past the last slab.
  void drain() const { await_slabs(is_asynchronous_, 0); }

 private:
  /// Starts to fetch the next slabs, and passes `around` the work that ends the fetch.
  void fetch(bool may_start_late, const std::function<void(const tracing::Block&)>& around) const;

  const Slabs* left_;
  const Slabs& right_;
  Tile first_;
  Range depth_;
  std::optional<tracing::Value> end_column_;
  bool is_asynchronous_;
  /// What is fetched next, and into which stage.
  tracing::Variable next_step_;
  tracing::Variable next_column_;
  tracing::Variable stage_;
};

/// The shared memory that each of one or two groups on a multiprocessor can have.
std::int64_t shared_bytes_of_group(const ir::Target& target, int groups);

/// The dtype that matrix instructions would multiply for a Dot, if the target has them for it.
std::optional<DType> matrix_factor(const Region& region, const Product& product, const ir::Target& target);

/// `group_vector_lanes` if all accesses that `exprs` and the outputs need, short of `known`, have aligned vectors along
/// the last of `axes`; else 1.
int result_lanes(const Region& region, const AxisList& axes, const ExprList& exprs, ExprId known, bool has_outputs);

/// A point for `lanes` of a tile's results, whose coordinates are clamped.
struct ResultPoint {
  ResultPoint(const Tile& tile, const AxisList& rows, const AxisList& columns, const tracing::Value& row,
              const tracing::Value& column, int lanes, bool may_pass_last_column = true);

  Point point;
  tracing::Value has_row;
  tracing::Value has_column;
};

/// Runs the epilogue, in which `expr` has the values `sums`, and stores the region's outputs.
void store_results(const Tile& tile, const AxisList& rows, const AxisList& columns, const Share& share, ExprId expr,
                   const std::vector<std::vector<tracing::Value>>& sums, int lanes);

}  // namespace tenure::schedules
