#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <memory>
#include <string_view>
#include <vector>

#include "base/shape.hpp"
#include "compiler/ir/layout.hpp"
#include "compiler/ir/op.hpp"

namespace tenure::ir {

struct UserCall;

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
  /// The first input is a view with the node's shape. The second, of `int64`, broadcasts to that shape and moves each
  /// of the view's positions. The moved positions must be in range.
  Gather,
  /// `reducer` over `axes` of the input, none of extent 1. The shape may keep those axes with extent 1, or drop them.
  Reduce,
  /// The running `reducer` along the one axis in `axes`, the element itself included.
  Scan,
  /// (..., m, k) times (..., k, n), of integers, reals or a prime field, with the same batch axes in both.
  Matmul,
  /// Memory with no values, for an Update to fill.
  Empty,
  /// The first input, which is no view, with the second written at the row-major positions that `layout` gives over the
  /// second's shape. A third input moves those positions as in a Gather; with it, `op` may be Add or Maximum, to
  /// combine the values with what is there, in any order.
  Update,
  /// Puts each row of a packed matrix of unsigned keys in rising order; equal keys keep theirs. See `SortResult`.
  Sort,
  /// Launches a user's kernel, `call`, on any number of inputs, none of them a view. It has no value of its own.
  Call,
  /// The result of its input, a Call, at the position `result`.
  Result,
  /// Elements that stay in their file. This kind and the next are in no Graph: streaming replaces them, block by block.
  File,
  /// A function of each row of a matrix that a file feeds.
  Rows,
};

/// Whether a node of this kind is never fused into its consumers, and shares its kernels with no other result.
constexpr bool is_always_stored(NodeKind kind) {
  return kind == NodeKind::Scan || kind == NodeKind::Matmul || kind == NodeKind::Empty || kind == NodeKind::Update ||
         kind == NodeKind::Sort || kind == NodeKind::Call || kind == NodeKind::Result || kind == NodeKind::Rows;
}

/// Product is for integers and fields. Floats have the two after it, which compiler/math/scaled.hpp describes.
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
  /// Where in its row each key came from.
  Positions,
  Keys,
  /// The keys too, but the two in the middle of their range count as equal: they stand for a float's two zeros.
  FloatKeys,
};

/// What a node computes. It holds everything but the node's inputs, addresses and run-time numbers.
struct Operation {
  NodeKind kind = NodeKind::Input;
  DType dtype = float64;
  Shape shape = {};
  Op op = Op::Copy;
  Reducer reducer = Reducer::Sum;
  SortResult sort_result = SortResult::Positions;
  AxisMask axes = 0;
  Layout layout = {};
  std::shared_ptr<const UserCall> call = nullptr;
  std::size_t result = 0;
};

/// The offset of a value that an Update leaves out.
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
};

/// A piece of the lazy graph in which every node follows its inputs, and none but a Call's Input has zero elements:
/// whole tensors, before any fusion.
using Graph = std::vector<GraphNode>;

}  // namespace tenure::ir
