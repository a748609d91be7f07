#pragma once

#include "compiler/schedules/contraction/product.hpp"

// On a GPU: moves *slabs* of an operand, which are a tile's lines over a part of the depth, into shared memory. Several
// *stages* of it take turns, so that the next slabs are on their way while one is multiplied.

namespace tenure::schedules {

/// The dtype in which plain arithmetic keeps an operand and its sums. A GPU multiplies narrow integers no faster.
DType summed_as(DType dtype);

/// How one operand's slabs lie in shared memory. For plain arithmetic and `float64` a *run* is all lines at one step.
/// For other matrix instructions it is words, along one line or across the lines, whichever way the operand is read.
struct SlabShape {
  bool is_words() const { return unit != Tiling::Unit::Item && factor != float64; }
  bool has_runs_along_depth() const { return is_words() && (staging.is_along_depth || factor == int8); }
  /// The elements in a *piece*, which an item stores at once.
  int piece_length() const;
  /// In elements, or in words: from one run to the next, and from one stage to the next.
  int pitch() const;
  int stage_size() const;

  Tiling::Unit unit = Tiling::Unit::Item;
  /// For matrix instructions.
  DType factor = float16;
  int lines = 0;
  int depth = 0;
  int stages = 1;
  Staging staging = {};
};

/// Decides how to read an operand into pieces of `shape`, whose own `staging` is ignored.
Staging choose_staging(const Region& region, const Operand& operand, SlabShape shape);
std::int64_t shared_bytes_of(const Region& region, const Operand& operand, const SlabShape& shape);

class Slabs {
 public:
  /// The loads of one slab, which are still in flight.
  struct Fetch {
    struct Piece {
      tracing::Value index;
      tracing::Value is_own;
      std::vector<Point> points = {};
      /// For each point, whether it is within the depth.
      std::vector<tracing::Value> is_inside = {};
      std::optional<tracing::Value> words = std::nullopt;
    };
    std::vector<Piece> pieces;
  };

  /// Words go to the array `words`, from the index `start` on.
  Slabs(const Frame& frame, Operand operand, const SlabShape& shape,
        const std::optional<tracing::Array>& words = std::nullopt, int start = 0);

  const SlabShape& shape() const { return shape_; }
  const Operand& operand() const { return operand_; }
  const tracing::Array& array(std::size_t expr = 0) const { return arrays_[expr]; }
  /// The `int32` index of a stage's first element or word.
  tracing::Value start_of(const tracing::Value& stage) const { return stage * shape_.stage_size() + start_; }
  bool is_asynchronous() const;

  /// Starts to read the slab from `first_line` and `steps.begin` on. Steps from `steps.end` on are zeros, and lines
  /// past the last are arbitrary. `base` has the coordinates of the batch.
  Fetch start(const Point& base, const tracing::Value& first_line, const Range& steps,
              const tracing::Value& stage) const;
  /// Computes the operand from what was read, and stores it. Other items see it after `await_slabs` and a barrier.
  void finish(Fetch& fetch) const;

 private:
  tracing::Value index_of(const tracing::Value& line, const tracing::Value& step) const;

  const Frame* frame_;
  Operand operand_;
  SlabShape shape_;
  int start_;
  std::vector<tracing::Array> arrays_;
  std::optional<tracing::Array> source_words_;
};

/// If copies are asynchronous: ends a batch of them.
void commit_slabs(bool is_asynchronous);
/// Waits for the item's copies, but for those of the last `pending` batches.
void await_slabs(bool is_asynchronous, int pending);

/// Packs elements of 8 or 16 bits into `uint32` words.
std::vector<tracing::Value> packed_words(const std::vector<tracing::Value>& elements);

}  // namespace tenure::schedules
