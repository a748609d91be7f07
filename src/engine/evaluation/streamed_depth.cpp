#include "engine/evaluation/streamed_depth.hpp"
#include "engine/evaluation/streamer.hpp"

#include <algorithm>
#include <optional>

namespace tenure::engine {
namespace {

using graph::Node;
using graph::NodePtr;
using ir::NodeKind;

/// A stage is a reduction, a shifted slice, or a step that brings in another part of a file.
constexpr int stage_depth = 256;
/// Eight stages: `standardize` takes three, and a job of sixteen takes four times as long to plan as two of eight.
constexpr int max_depth = 8 * stage_depth;
/// Any other step on a small result.
constexpr int step_depth = stage_depth / 8;
/// A job holds all the results that it adds up. With this, that is three of them at most.
constexpr int accumulation_depth = max_depth / 2;
/// Sixty-four smaller results take no more memory than a few small ones.
constexpr std::size_t min_accumulated_bytes = 64 << 10;

bool reads_streamed(const NodePtr& input) { return input && input->is_streamed(); }
int depth_behind(const NodePtr& input) { return graph::base_of(input)->streamed_depth.load(std::memory_order_relaxed); }

/// Names the part of a file whose rows the input's first axis follows. Zero if it follows none.
std::uint64_t rows_of(const NodePtr& input) {
  const Node& base = *graph::base_of(input);
  if (base.shape().empty() || input->shape().empty() || input->shape()[0] == 1) return 0;
  const ir::Layout layout = graph::layout_of(*input);
  if (base.kind() == NodeKind::File) {
    if (layout.stride(0) == 0 || layout.stride(0) != std::ranges::max(layout.strides)) return 0;
    return reinterpret_cast<std::uintptr_t>(&base) * 0x9e3779b97f4a7c15 + static_cast<std::uint64_t>(layout.offset) + 1;
  }
  // A large value may be cut into blocks within its rows, and a shifted slice then widens their halo.
  if (input->size < base.size && !is_small_result(base)) return 0;
  const bool keeps_rows = graph::is_whole(*input) ||
                          (input->shape()[0] == base.shape()[0] && layout.stride(0) == base.size / base.shape()[0]);
  return keeps_rows ? base.streamed_rows.load(std::memory_order_relaxed) : 0;
}

bool has_short_rows(const Node& node) {
  return node.size_bytes() <= max_short_row_bytes * static_cast<std::size_t>(node.shape()[0]);
}

/// The same as `rows_of`, if each row of the node is made from the same row of this input alone.
std::uint64_t rows_passed_on(const Node& node, const NodePtr& input) {
  const bool is_aligned = [&] {
    switch (node.kind()) {
      case NodeKind::Reduce:
      case NodeKind::Scan: return !has_axis(node.operation.axes, 0) && has_short_rows(*input);
      case NodeKind::Contraction: return !has_axis(node.operation.axes, 0) && input->shape()[0] == node.shape()[0];
      case NodeKind::Gather:
        if (&input == &node.inputs[0]) return false;
        [[fallthrough]];
      default:
        return input->shape().size() == node.shape().size() && !node.shape().empty() &&
               input->shape()[0] == node.shape()[0];
    }
  }();
  return is_aligned ? rows_of(input) : 0;
}

/// What reading a streamed input across rows adds to its base's depth. Nothing if the depth is not passed on: a small
/// part of a large value needs little of the work behind it.
std::optional<int> depth_of_reading(const NodePtr& input) {
  const Node& base = *graph::base_of(input);
  if (base.kind() == NodeKind::File) return 0;
  if (is_small_result(base)) return step_depth;
  if (is_small_result(*input)) return std::nullopt;
  return input->size < base.size ? stage_depth : 0;
}

bool is_reduction(const Node& node) {
  return node.kind() == NodeKind::Reduce || node.kind() == NodeKind::Contraction || node.kind() == NodeKind::Scan ||
         node.kind() == NodeKind::Rows;
}

/// Whether the node combines sizeable results of reductions, as `total + batch.T @ batch` does.
bool accumulates(const Node& node) {
  const auto is_result = [](const NodePtr& input) {
    return reads_streamed(input) && !input->is_view() && input->kind() != NodeKind::Update &&
           input->size_bytes() > min_accumulated_bytes && depth_behind(input) >= stage_depth && rows_of(input) == 0;
  };
  return node.kind() == NodeKind::Elementwise && std::ranges::count_if(node.inputs, is_result) > 1 &&
         node.inputs[0] != node.inputs[1];
}

struct Measure {
  /// The depth of the deepest input, and the node's own.
  int before = 0;
  int depth = 0;
  std::uint64_t rows = 0;
};

Measure measure(const Node& node) {
  Measure result;
  int shallowest = 0;
  bool stays_in_rows = true;
  bool joins_parts = false;
  for (const NodePtr& input : node.inputs) {
    if (!reads_streamed(input)) continue;
    const std::uint64_t rows = rows_passed_on(node, input);
    const int behind = depth_behind(input);
    stays_in_rows = stays_in_rows && rows != 0;
    joins_parts = joins_parts || (rows != 0 && result.rows != 0 && rows != result.rows);
    // The part that came in last is the likeliest to be used again, as a mask is by each layer.
    if (rows != 0 && (result.rows == 0 || behind < shallowest)) {
      result.rows = rows;
      shallowest = behind;
    }
    const std::optional<int> added = rows != 0 ? 0 : depth_of_reading(input);
    if (!added) continue;
    result.before = std::max(result.before, behind);
    result.depth = std::max(result.depth, behind + *added);
  }
  // Large files that are combined row by row are simply read side by side.
  if (joins_parts && is_small_result(node)) {
    result.depth += stage_depth;
  } else if (stays_in_rows) {
    result.depth += is_small_result(node) || is_reduction(node) ? 1 : 0;
  } else {
    result.depth += is_reduction(node) ? stage_depth : accumulates(node) ? accumulation_depth : 0;
  }
  return result;
}

}  // namespace

void measure_depth(Node& node) {
  const Measure measured = measure(node);
  node.streamed_depth.store(measured.depth, std::memory_order_relaxed);
  node.streamed_rows.store(measured.rows, std::memory_order_relaxed);
}

bool is_deep(const Node& node) {
  return node.is_streamed() && node.streamed_depth.load(std::memory_order_relaxed) >= max_depth;
}

bool deepens(const Node& node, const NodePtr& input) {
  if (!input || !is_deep(*graph::base_of(input)) || !depth_of_reading(input)) return false;
  const Measure measured = measure(node);
  return measured.depth > measured.before;
}

}  // namespace tenure::engine
