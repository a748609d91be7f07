#include "compiler/schedules/reduce/split.hpp"

namespace tenure::schedules {
namespace {

/// A region with a chunk axis added, and the layout of a temporary with one element for each row and chunk.
struct Chunked {
  Chunked(const Region& whole, const Chunking& chunking)
      : region(whole), axis(whole.axes.size()), along_row(chunking.along_row) {
    const std::int64_t chunks = ceil_div(whole.count_of(AxisRole::Row), chunking.length);
    region.axes.push_back({chunks, AxisRole::Chunk});
    region.chunk_length = chunking.length;
    region.outputs.clear();

    AxisList order = whole.axes_of(AxisRole::Outer);
    order.insert(chunking.along_row ? order.end() : order.begin(), axis);
    for (std::size_t i = order.size(); i-- > 0;) {
      const std::int64_t extent = region.axes[order[i]].extent;
      partial_layout.set_stride(order[i], extent > 1 ? partial_count : 0);
      partial_count *= extent;
    }
  }

  /// The same axes, but with the chunks as the row.
  Region over_chunks() const {
    Region result = region;
    for (Axis& each : result.axes) {
      if (each.role == AxisRole::Row) each.extent = 1;
    }
    result.axes[axis].role = AxisRole::Row;
    result.chunk_length = 0;
    result.order.along_row = along_row;
    result.order.columns = along_row ? 1 : result.order.rows;
    result.order.streams_columns = true;
    result.order.by_lines = false;
    return result;
  }

  /// Stores the expression for each chunk, and returns the access that reads it back.
  Access store_partial(ExprId expr, const NewSlot& new_slot) {
    const DType dtype = region.exprs[expr].dtype;
    const std::size_t slot = new_slot(dtype, partial_count);
    region.add_output(expr, partial_layout, slot);
    return {AccessKind::Read, dtype, partial_layout, slot};
  }

  Region region;
  std::size_t axis;
  bool along_row;
  ir::Layout partial_layout;
  std::int64_t partial_count = 1;
};

}  // namespace

SplitReduction split_reduction(const Region& region, const Chunking& chunking, const NewSlot& new_slot) {
  Chunked partials(region, chunking);
  Region rest = partials.over_chunks();
  rest.exprs.clear();
  ExprList renamed;
  for (ExprId id = 0; id < region.exprs.size(); ++id) {
    Expr expr = region.exprs[id];
    if (!expr.reduces_row()) {
      for (ExprId& operand : expr.operands) operand = renamed[operand];
    } else if (ir::finds_position(expr.reducer)) {
      // For argmin and argmax, each chunk stores its extreme value as well as its position, so that chunks can be
      // compared.
      const ExprId extreme =
          partials.region.add({.kind = ExprKind::Reduce,
                               .dtype = region.exprs[expr.operands[0]].dtype,
                               .operands = {expr.operands[0]},
                               .reducer = expr.reducer == ir::Reducer::ArgMin ? ir::Reducer::Min : ir::Reducer::Max});
      expr.operands = {rest.add_value_of(partials.store_partial(extreme, new_slot)),
                       rest.add_value_of(partials.store_partial(id, new_slot))};
    } else {
      expr.operands = {rest.add_value_of(partials.store_partial(id, new_slot))};
    }
    renamed.push_back(rest.add(std::move(expr)));
  }
  for (const Output& output : region.outputs) rest.outputs.push_back({renamed[output.expr], output.access});
  return {prune(std::move(partials.region)), std::move(rest)};
}

SplitScan split_scan(const Region& region, const Chunking& chunking, const NewSlot& new_slot) {
  const Output output = region.outputs[0];
  Expr scan = region.exprs[output.expr];

  Chunked totals(region, chunking);
  Region chunks = totals.region;
  Region carries = totals.over_chunks();
  totals.region.exprs[output.expr].kind = ExprKind::Reduce;
  Access partial = totals.store_partial(output.expr, new_slot);

  Expr scan_of_totals = scan;
  scan_of_totals.operands = {carries.add_value_of(partial)};
  partial.slot = new_slot(partial.dtype, totals.partial_count);
  carries.add_output(carries.add(std::move(scan_of_totals)), partial.layout, partial.slot);

  // A chunk starts from the running total of the chunk before it.
  partial.layout.offset = -partial.layout.stride(totals.axis);
  scan.operands.push_back(chunks.add_value_of(partial));
  chunks.outputs.push_back({chunks.add(std::move(scan)), output.access});
  return {prune(std::move(totals.region)), std::move(carries), prune(std::move(chunks))};
}

}  // namespace tenure::schedules
