// The schedule for a GPU's batches of small products, whose sizes are compiled in. A group copies the operands of
// several products to shared memory, with neighbouring items at neighbouring elements, and each item then computes a
// few results.
#include <algorithm>

#include "compiler/schedules/contraction/slabs.hpp"
#include "compiler/schedules/reduce/teams.hpp"

namespace tenure::schedules {
namespace {

using tracing::Value;

/// Each item moves about this many elements of an operand, all of whose loads are in flight together.
constexpr int elements_of_item = 6;

/// A line is whole vectors, and an odd number of them, which spreads neighbouring lines over the banks.
int pitch_of(const Tiling& tiling) {
  return (static_cast<int>(ceil_div(tiling.depth, group_vector_lanes)) | 1) * group_vector_lanes;
}

void configure(Launch& launch, const ir::Target& target) {
  const Region& region = launch.region;
  Tuning& tuning = launch.tuning;
  Tiling& tiling = tuning.tiling;
  choose_sides(region, tiling);
  const Product product(region, tiling);
  tiling.block_rows = tiling.tile_rows = static_cast<int>(region.count_of(tiling.rows));
  tiling.tile_columns = static_cast<int>(region.count_of(tiling.columns));
  tiling.depth = static_cast<int>(region.count_of(AxisRole::Depth));
  tiling.staging[0].is_along_depth = is_along_depth(region, product.left);
  tiling.staging[1].is_along_depth = is_along_depth(region, product.right);
  tuning.group_size = default_group_size(target);
  const int largest =
      std::max(std::max(tiling.tile_rows, tiling.tile_columns) * tiling.depth, tiling.tile_rows * tiling.tile_columns);
  const auto matrix_bytes = static_cast<std::int64_t>(itemsize(summed_as(region.exprs[product.sum.value()].dtype))) *
                            (tiling.tile_rows + tiling.tile_columns) * pitch_of(tiling);
  tuning.rows = static_cast<int>(std::clamp<std::int64_t>(target.shared_bytes / 2 / matrix_bytes, 1,
                                                          std::max(1, elements_of_item * tuning.group_size / largest)));
  launch.group_count = ceil_div(region.count_of(AxisRole::Outer) / tiling.tile_rows / tiling.tile_columns, tuning.rows);
}

/// An element of one of the group's matrices.
struct Element {
  Value matrix;
  Value outer;
  Value inner;
  /// The matrix's coordinates are clamped.
  Point point;
  Value is_own;
};

void trace(const Frame& frame, const Tuning& tuning) {
  const Region& region = frame.region();
  const Tiling& tiling = tuning.tiling;
  const Product product(region, tiling);
  const DType dtype = region.exprs[product.sum.value()].dtype;
  const int pitch = pitch_of(tiling);
  const Value first_matrix = tracing::group_id(frame.index()) * tuning.rows;
  const Value matrix_count = frame.count(product.batch);

  // The item's share of the elements of all the group's matrices, in row-major order.
  const auto elements_of = [&](const AxisList& outer_axes, int outer_count, const AxisList& inner_axes,
                               int inner_count) {
    const int count = tuning.rows * outer_count * inner_count;
    std::vector<Element> elements;
    for (int first = 0; first < count; first += tuning.group_size) {
      const Value wanted = tracing::item_id(uint32) + first;
      const bool may_pass_end = first + tuning.group_size > count;
      const Value place = may_pass_end ? lesser(wanted, count - 1) : wanted;
      const Value matrix = convert(place / (outer_count * inner_count), int32);
      const Value outer = convert(place / inner_count % outer_count, int32);
      const Value inner = inner_count == 1 ? tracing::constant(int32, 0) : convert(place % inner_count, int32);
      const Value number = first_matrix + convert(matrix, frame.index());
      const Point point = Point(frame)
                              .at(product.batch, lesser(number, matrix_count - 1))
                              .at(outer_axes, convert(outer, frame.index()))
                              .at(inner_axes, convert(inner, frame.index()));
      elements.push_back({matrix, outer, inner, point, may_pass_end ? wanted < count : Value(true)});
    }
    return elements;
  };

  const std::array operands = {&product.left, &product.right};
  const std::array lines = {tiling.tile_rows, tiling.tile_columns};
  std::vector<std::vector<Element>> reads;
  for (std::size_t side = 0; side < operands.size(); ++side) {
    const Operand& operand = *operands[side];
    reads.push_back(tiling.staging[side].is_along_depth
                        ? elements_of(operand.lines, lines[side], operand.depth, tiling.depth)
                        : elements_of(operand.depth, tiling.depth, operand.lines, lines[side]));
    for (Element& element : reads.back()) element.point.start_reads(operand.exprs);
  }
  std::vector<tracing::Array> arrays;
  for (std::size_t side = 0; side < operands.size(); ++side) {
    arrays.push_back(tracing::Array::shared(summed_as(dtype), std::int64_t{tuning.rows} * lines[side] * pitch));
    for (Element& element : reads[side]) {
      const bool is_deep = tiling.staging[side].is_along_depth;
      const Value line = element.matrix * lines[side] + (is_deep ? element.outer : element.inner);
      arrays[side].store(line * pitch + (is_deep ? element.inner : element.outer),
                         convert(element.point.value(operands[side]->exprs[0]), summed_as(dtype)), element.is_own);
    }
  }
  tracing::barrier();

  for (Element& result : elements_of(product.left.lines, lines[0], product.right.lines, lines[1])) {
    const Total total({summed_as(dtype)});
    for (int step = 0; step < tiling.depth;) {
      const auto lanes =
          static_cast<int>(std::bit_floor(static_cast<unsigned>(std::min(group_vector_lanes, tiling.depth - step))));
      const Value left = arrays[0].load_run((result.matrix * lines[0] + result.outer) * pitch + step, lanes);
      const Value right = arrays[1].load_run((result.matrix * lines[1] + result.inner) * pitch + step, lanes);
      for (int lane = 0; lane < lanes; ++lane, ++step) total.add(extract(left, lane), extract(right, lane));
    }
    result.point.define(*product.sum, convert(total.get(), dtype));
    tracing::if_then(result.is_own & (first_matrix + convert(result.matrix, frame.index()) < matrix_count),
                     [&] { result.point.store(region.outputs); });
  }
}

}  // namespace

const Schedule small_matrices_schedule = {"small matmuls", configure, trace};

}  // namespace tenure::schedules
