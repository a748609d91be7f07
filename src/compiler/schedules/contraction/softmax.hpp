#pragma once

#include "compiler/schedules/contraction/product.hpp"

// What the schedules of attention share: a softmax that takes a block of keys at a time, and the skipping of masked
// keys.

namespace tenure::schedules {

/// A running softmax keeps each row's highest score so far, and weights relative to that. When it rises, what has been
/// summed is scaled down.
struct SoftmaxStep {
  /// `is_rough` allows a cheaper exponential, for weights that are rounded to 16 bits. The weights are scaled by a
  /// power of two so that `key_count` of them add up to less than 1, and so their sum with values cannot overflow.
  SoftmaxStep(const tracing::Value& old_highest, const tracing::Value& new_highest, const tracing::Value& key_count,
              bool is_rough);

  tracing::Value weight(const tracing::Value& score) const;

  bool is_rough;
  /// The weights are divided by two to this power, an `int32`.
  tracing::Value shift;
  /// The highest score, or 0 while all are minus infinity.
  tracing::Value reference;
  /// For the earlier sums.
  tracing::Value factor;
};

/// It may drop a NaN, since that reaches the sums through its weight.
tracing::Value higher(const tracing::Value& a, const tracing::Value& b);
tracing::Value minus_infinity(ir::Type type);

/// The comparisons of positions that the scores depend on, such as `query >= key`. Their sides are linear in the
/// positions, so if one has the same result at a block's four corners, it has that in the whole block.
class PositionTests {
 public:
  PositionTests(const Frame& frame, const Product& product);

  bool is_empty() const { return tests_.empty(); }
  /// Whether the scores depend on the positions through nothing else, but for the Dot.
  bool are_all() const { return are_all_; }

  struct Block {
    /// Whether no test changes within it.
    tracing::Value is_uniform;
    /// Its first corner, where the tests have been evaluated.
    Point corner;
  };
  Block of(const Point& base, const Range& rows, const Range& keys) const;
  /// Gives a point within a uniform block the results of its tests.
  void define(Point& point, Block& block) const;

 private:
  const Product& product_;
  ExprList tests_;
  bool are_all_ = true;
};

/// How those who compute one tile of queries share a scan: a GPU's items, or the lanes of one thread.
struct Scanners {
  tracing::Value rank = 0;
  int count = 1;
  /// The lanes of a vector of scores, of values, of a query and of a key.
  int score_lanes = 1;
  int value_lanes = 1;
  int query_lanes = 1;
  int key_lanes = 1;
  /// Gives all of them the highest of their scalars, or NaN if one has that.
  std::function<tracing::Value(const tracing::Value&)> highest = std::identity();
};

/// Computes the attention of the queries `rows` with `attend`, on as few keys as it can. Keys at either end that a mask
/// hides from all those queries are left out. That is exact only if their weights are zeros, and their values finite;
/// this is checked afterwards, and if it fails all keys are taken after all.
///
/// `attend` takes a range of keys, which starts on a multiple of 64, and may go on past its end. It calls `is_exact`
/// with the lowest of its rows' highest scores, and stores the results if that gives true.
using IsExact = std::function<tracing::Value(const tracing::Value& lowest)>;
void attend_to_unmasked(const Point& base, const Product& product, const Range& rows, int max_rows,
                        const Scanners& scanners,
                        const std::function<void(const Range& keys, const IsExact& is_exact)>& attend);

}  // namespace tenure::schedules
