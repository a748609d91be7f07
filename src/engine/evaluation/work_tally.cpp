#include "engine/evaluation/work_tally.hpp"

#include <algorithm>

#include "base/dtype.hpp"
#include "engine/evaluation/pending_work.hpp"

namespace tenure::engine {
namespace {

using ir::NodeKind;

/// A kernel of a NumPy program has about four operations.
constexpr double launches_per_fused_operation = 0.25;
/// The additions that take as long as reading or writing an element at an offset that is itself read.
constexpr double indexed_access_operations = 20;
/// For each element of a sort or a transform, which makes several passes.
constexpr double composite_operations = 100;

/// What a kernel reads for this input. A pending elementwise value is computed on chip, and its inputs were counted.
double bytes_read_for(const graph::NodePtr& input) {
  const graph::Node& base = *graph::base_of(input);
  // The shifted slices of a stencil share their reads. The base has a period once a pending result has read it.
  const bool is_most = input->size < base.size && 2 * input->size > base.size;
  if (is_most && base.counted_in.load(std::memory_order_relaxed) == PendingWork::of_this_thread(base.context).period())
    return 0;
  const bool is_fused = base.kind() == NodeKind::Elementwise || base.kind() == NodeKind::Gather ||
                        base.kind() == NodeKind::Iota || base.kind() == NodeKind::Scalar;
  if (is_fused && !base.is_evaluated.load(std::memory_order_relaxed)) return 0;
  return static_cast<double>(std::min(input->size_bytes(), base.size_bytes()));
}

}  // namespace

void WorkTally::add(const graph::NodePtr& node) {
  const NodeKind kind = node->kind();
  if (node->is_small && kind == NodeKind::Elementwise) {
    launches += launches_per_fused_operation;
    operations += static_cast<double>(node->size * node->operation_work);
    return;
  }
  const graph::Inputs& inputs = node->inputs;
  // An Update touches only what it writes, and a Gather only what it picks.
  const bool skips_first = kind == NodeKind::Update || kind == NodeKind::Gather;
  const graph::Node& extent = kind == NodeKind::Update ? *inputs[1] : *node;
  auto elements = static_cast<double>(extent.size);
  bool is_wide = part_dtype(node->dtype()) == float64;
  for (std::size_t position = skips_first ? 1 : 0; position < inputs.size(); ++position) {
    if (!inputs[position]) continue;
    traffic_bytes += bytes_read_for(inputs[position]);
    elements = std::max(elements, static_cast<double>(inputs[position]->size));
    is_wide = is_wide || part_dtype(inputs[position]->dtype()) == float64;
  }
  if (kind != NodeKind::Elementwise) traffic_bytes += static_cast<double>(extent.size_bytes());
  launches += kind == NodeKind::Elementwise || kind == NodeKind::Gather ? launches_per_fused_operation : 1;

  double multiplications = 0;
  double per_element = kind == NodeKind::Elementwise ? node->operation_work : 1;
  if (kind == NodeKind::Contraction) {
    multiplications =
        static_cast<double>(node->size) * static_cast<double>(element_count(inputs[0]->shape(), node->operation.axes));
  } else if (kind == NodeKind::Composite && inputs[0]) {
    multiplications = node->operation.composite->multiplications(inputs[0]->shape(), node->shape());
    if (multiplications == 0) per_element = composite_operations;
  } else if (kind == NodeKind::Gather || (kind == NodeKind::Update && inputs[2])) {
    // Offsets that are broadcast pick whole runs.
    per_element += indexed_access_operations * static_cast<double>(inputs[kind == NodeKind::Gather ? 1 : 2]->size) /
                   std::max(elements, 1.0);
  }
  const double flops = 2 * multiplications * (inputs[0] && is_complex(inputs[0]->dtype()) ? 4 : 1);
  (is_wide ? flops_float64 : flops_float32) += flops;
  operations += elements * per_element;
  has_float64 = has_float64 || is_wide;
  if (const double work = elements * per_element + flops; work > heaviest_work) {
    heaviest = node;
    heaviest_work = work;
  }
}

}  // namespace tenure::engine
