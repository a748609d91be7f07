#pragma once

#include "library/streaming/job_graph.hpp"
#include "tenure/tensor.hpp"

// For each kind of vertex: which boxes of its inputs a box of it takes, and how it is made from those.

namespace tenure::streaming {

/// The smallest box around `wanted` that the vertex can make.
Box computable_box(const Vertex& vertex, Box wanted);
/// For such a box of a vertex that is no view.
std::vector<VertexBox> inputs_for(const JobGraph& graph, const Vertex& vertex, const Box& box);
/// Records the box from the values of those parts. Of a carried scan it gives the scan of the box alone.
Tensor compute(const JobGraph& graph, const Vertex& vertex, const Box& box, std::span<const Tensor> inputs);

/// The same two for a box of the vertex's `loops_of`, whose result is partial unless the reduced loops are whole.
std::vector<VertexBox> inputs_for_loops(const Vertex& vertex, const Box& loops);
/// The reduced axes stay, with extent 1.
Tensor reduced(const Tensor& x, ir::Reducer reducer, AxisMask axes);
/// One step of a reduction or a scan that finds no position.
Tensor combined(ir::Reducer reducer, const Tensor& earlier, const Tensor& later);

inline std::size_t scan_axis(const Vertex& scan) {
  return static_cast<std::size_t>(std::countr_zero(scan.operation.axes));
}

/// A view of the elements of `box` in a tensor that has those of `holder`.
Tensor view_of(const Tensor& values, const Box& holder, const Box& box);

}  // namespace tenure::streaming
