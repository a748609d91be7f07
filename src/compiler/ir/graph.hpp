#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "base/shape.hpp"
#include "compiler/ir/layout.hpp"
#include "compiler/ir/op.hpp"

// The graph of whole-tensor operations, in the form in which fusion and the StableHLO emitter read it.

namespace tenure::schedules {
class Composite;
}

namespace tenure::ir {

/// The primitives that every tensor operation is composed of.
enum class NodeKind : std::uint8_t {
  /// A packed row-major buffer.
  Input,
  /// A run-time number, of rank 0.
  Scalar,
  /// Each element's row-major position, as `int64`.
  Iota,
  /// The elements of the input at the row-major positions that `layout` gives.
  View,
  /// `op` on the inputs, which broadcast to the node's shape.
  Elementwise,
  /// Indexed read. The first input is a view with the node's shape. The second holds `int64` offsets, which broadcast
  /// to that shape and are added to the view's positions. The resulting positions must be in range.
  Gather,
  /// `reducer` over `axes` of the input, none of extent 1. The shape may keep those axes with extent 1, or drop them.
  Reduce,
  /// The inclusive scan with `reducer` along the one axis in `axes`.
  Scan,
  /// The sum of the products of two inputs over `axes`, in which no product is rounded by itself. The inputs have the
  /// axes (batch..., rows..., `axes`..., columns...); the first has extent 1 along the columns, and the second along
  /// the
  /// rows. The result drops `axes`. The inputs are integers, reals or a prime field of the result's dtype, or else
  /// narrow
  /// floats for which the device has matrix instructions.
  Contraction,
  /// A Contraction whose first input is replaced by its softmax along the one axis in `axes`. It is never recorded:
  /// see engine/graph/attention.hpp.
  Attention,
  /// Uninitialised memory, for an Update to fill.
  Empty,
  /// The first input, which must not be a view, with the second written into it at the row-major positions that
  /// `layout` gives over the second's shape. An optional third input adds offsets to those positions, as in a Gather.
  /// In that case `op` may be Add or Maximum, which combines the values with the existing elements in an unspecified
  /// order.
  Update,
  /// An operation with kernels of its own, or a vendor's routine: see compiler/schedules/composite.hpp.
  Composite,
  /// Result number `result` of its input, which is a Composite with a list of results.
  Result,
  /// A tensor that stays in its file. File and Rows never appear in a Graph: streaming replaces them block by block.
  File,
  /// A function applied to each row of a matrix that is computed from a file.
  Rows,
};

/// Whether a node of this kind is never fused into its consumers, and shares its kernels with no other result.
constexpr bool is_always_stored(NodeKind kind) {
  return kind == NodeKind::Scan || kind == NodeKind::Empty || kind == NodeKind::Update || kind == NodeKind::Composite ||
         kind == NodeKind::Result || kind == NodeKind::Rows;
}

/// Product is for integers and fields. Floats use ScaledProduct and SignificandProduct: see compiler/math/scaled.hpp.
enum class Reducer : std::uint8_t { Sum, Product, ScaledProduct, SignificandProduct, Min, Max, ArgMin, ArgMax };

constexpr bool finds_position(Reducer reducer) { return reducer == Reducer::ArgMin || reducer == Reducer::ArgMax; }

/// The elementwise op that combines two partial results. Not for a reducer that finds positions.
constexpr Op combining_op(Reducer reducer) {
  constexpr std::array ops = {Op::Add, Op::Mul, Op::ScaledMul, Op::SignificandMul, Op::Minimum, Op::Maximum};
  return ops[static_cast<std::size_t>(reducer)];
}

constexpr std::string_view reducer_name(Reducer reducer) {
  constexpr std::array names = {"sum", "prod", "prod", "prod", "min", "max", "argmin", "argmax"};
  return names[static_cast<std::size_t>(reducer)];
}

enum class SortResult : std::uint8_t {
  /// The original position of each key within its row (argsort).
  Positions,
  Keys,
  /// The sorted keys, where the two keys in the middle of the range compare equal, because they encode -0.0 and +0.0.
  FloatKeys,
};

/// Work on tensors of at most this many elements is *small*: it takes less time than finding and launching a kernel for
/// it would add. An addition of this many `float64` takes 2 µs on one core.
inline constexpr std::int64_t max_small_elements = 8192;

/// All that decides the order in which a reduction or a Scan combines its elements, besides the row's length and the
/// device. It is fixed when the node is recorded, so the bits of a result depend neither on what is fused with it nor
/// on which part of it is computed.
struct ReductionOrder {
  /// The number of results; for a scan, of rows.
  std::int64_t rows = 1;
  /// Unless `along_row`: how many results are neighbours in memory.
  std::int64_t columns = 1;
  /// Whether vectors lie along the reduced axes. If not, they lie along the columns.
  bool along_row = true;
  /// Unless `along_row`: whether the columns read different elements, as opposed to all reading the same.
  bool streams_columns = true;
  /// On the CPU, for a row of several axes: whether each line along the last of them starts at the first lane. If not,
  /// a vector runs on from one line into the next.
  bool by_lines = false;
  /// The size of one real part of a floating value. Zero if any order gives the same result, as for integers.
  std::uint8_t float_bytes = 0;

  /// Whether a tile schedule computes it, as it does every Contraction and Attention. A result's terms are then
  /// combined one after another, in blocks. But `along_row` gives each lane of a CPU's vector a sum of its own.
  bool is_tiled = false;
  /// For a Contraction: the number of chunks that are summed separately, so that a small result keeps a device busy.
  std::int32_t chunks = 1;

  constexpr bool affects_bits() const { return float_bytes != 0; }
  friend bool operator==(const ReductionOrder&, const ReductionOrder&) = default;
};

/// The sizes of a Contraction, as a batch of matrix products.
struct ProductShape {
  static ProductShape of(const Shape& first, const Shape& second, AxisMask axes) {
    ProductShape sizes;
    for (std::size_t axis = 0; axis < first.size(); ++axis) {
      if ((axes >> axis) == 0) {
        sizes.columns *= second[axis];
      } else {
        (has_axis(axes, axis) ? sizes.depth : second[axis] == 1 ? sizes.rows : sizes.batch) *= first[axis];
      }
    }
    return sizes;
  }

  std::int64_t batch = 1;
  std::int64_t rows = 1;
  std::int64_t depth = 1;
  std::int64_t columns = 1;
};

/// The order that suits both, if one loop can do both reductions.
constexpr std::optional<ReductionOrder> common_order(ReductionOrder a, ReductionOrder b) {
  if (!a.affects_bits()) std::swap(a, b);
  if (!b.affects_bits()) {
    b.float_bytes = a.float_bytes;
    b.by_lines = a.by_lines;
  }
  return a == b ? std::optional(a) : std::nullopt;
}

/// What a node computes. It holds everything but the node's inputs, addresses and run-time numbers.
struct Operation {
  NodeKind kind = NodeKind::Input;
  DType dtype = float64;
  Shape shape = {};
  Op op = Op::Copy;
  Reducer reducer = Reducer::Sum;
  AxisMask axes = 0;
  Layout layout = Layout();
  std::shared_ptr<const schedules::Composite> composite = nullptr;
  std::size_t result = 0;
  ReductionOrder order = {};
};

/// A tensor that so few Updates make from an Empty may be fused into a composite: see engine/fusion/pieces.hpp. The
/// padding of a matrix has as many.
inline constexpr std::size_t max_fused_pieces = 5;

/// An offset with this value makes an Update skip that element.
inline constexpr std::int64_t skipped_offset = std::numeric_limits<std::int64_t>::min();

/// The narrower of `int32` and `int64` that holds positions up to `count`, with room for a kernel's padding.
constexpr DType position_dtype(std::int64_t count) {
  return count < (std::int64_t{1} << 31) - (1 << 20) ? int32 : int64;
}

struct GraphNode {
  Operation operation;
  /// Positions of earlier nodes.
  std::vector<std::size_t> inputs;
  /// Whether the caller wants the value, packed in row-major order. Never set on an Input or a View.
  bool is_output = false;
  /// Of a View or an Update: whether each run gives the layout's offset, as the node's run-time number. The offset in
  /// `operation` then only stands for those with the same alignment.
  bool has_run_time_offset = false;
};

/// A subgraph of the lazy graph, before any fusion, in topological order: every node comes after its inputs. Only an
/// Input of a Composite may have zero elements.
using Graph = std::vector<GraphNode>;

}  // namespace tenure::ir
