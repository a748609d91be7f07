#pragma once

#include "library/streaming/job_graph.hpp"
#include "tenure/tensor.hpp"

// The rules for each kind of vertex: which boxes of its inputs a box of it needs, and how to compute it from those.

namespace tenure::streaming {

/// The smallest box that contains `wanted` and that the vertex can compute.
Box computable_box(const Vertex& vertex, Box wanted);
/// The input boxes needed for a `computable_box` of a vertex that is not a view.
std::vector<VertexBox> inputs_for(const JobGraph& graph, const Vertex& vertex, const Box& box);
/// Records the computation of `box` from the values of `inputs_for`. For a carried scan, it scans only the box, without
/// the carry from earlier blocks.
Tensor compute(const JobGraph& graph, const Vertex& vertex, const Box& box, std::span<const Tensor> inputs);

/// Like `inputs_for`, for a box of the vertex's `loops_of`. The result is partial unless the box spans the reduced
/// axes.
std::vector<VertexBox> inputs_for_loops(const JobGraph& graph, const Vertex& vertex, const Box& loops);
/// Records a reduction that keeps the reduced axes, with extent 1.
Tensor reduced(const Tensor& x, ir::Reducer reducer, AxisMask axes);
/// Combines two partial results of a reduction or a scan. Not for `argmin` and `argmax`.
Tensor combined(ir::Reducer reducer, const Tensor& earlier, const Tensor& later);

inline std::size_t scan_axis(const Vertex& scan) {
  return static_cast<std::size_t>(std::countr_zero(scan.operation.axes));
}

/// A view of the elements of `box`, in a tensor `values` that holds the elements of the larger box `holder`.
Tensor view_of(const Tensor& values, const Box& holder, const Box& box);

}  // namespace tenure::streaming
