#include "compiler/schedules/contraction/tiling.hpp"

#include <algorithm>
#include <bit>

#include "base/dtype.hpp"
#include "base/shape.hpp"
#include "compiler/schedules/launch.hpp"
#include "compiler/schedules/reduce/teams.hpp"

namespace tenure::schedules {
namespace {

bool is_thin(const ir::ProductShape& sizes) {
  constexpr std::int64_t min_long_side = 64;
  const auto [few, many] = std::minmax(sizes.rows, sizes.columns);
  return few <= max_thin_side && std::min(many, sizes.depth) >= min_long_side &&
         many * sizes.depth > ir::max_small_elements;
}

/// Chunks give a small result enough groups or tasks. Their partial sums take at most a quarter of the operands'
/// memory.
std::int64_t chunk_count(const ir::ProductShape& sizes, const ir::Target& target) {
  const std::int64_t side = target.has_groups() ? 128 : 256;
  const std::int64_t wanted_tiles = target.has_groups() ? 256 : 32;
  const std::int64_t tiles = sizes.batch * ceil_div(sizes.rows, side) * ceil_div(sizes.columns, side);
  const std::int64_t min_depth = std::max<std::int64_t>(
      target.has_groups() ? 512 : 1024, 4 * (sizes.rows * sizes.columns / (sizes.rows + sizes.columns)));
  return std::max(std::min(wanted_tiles / tiles, sizes.depth / min_depth), ceil_div(sizes.depth, max_chunk_depth));
}

}  // namespace

bool has_small_matrices(const ir::ProductShape& sizes) {
  return sizes.batch >= 256 && sizes.rows <= 16 && sizes.columns <= 16 && sizes.depth <= 32;
}

bool suits_contraction(const ir::ProductShape& sizes, DType dtype, const ir::Target& target) {
  const std::int64_t few = std::min(sizes.rows, sizes.columns);
  if (few >= min_tiled_side) return true;
  // A product with a vector is bound by memory whichever way it is computed.
  if (few <= 1 || !is_inexact(dtype)) return false;
  // An item multiplies tiny matrices by itself, and so can do that inside a factorisation's kernel.
  const bool is_tiny = std::max({sizes.rows, sizes.depth, sizes.columns}) <= 4;
  return is_thin(sizes) || (target.has_groups() && is_float(dtype) && has_small_matrices(sizes) && !is_tiny);
}

bool uses_matrix_instructions(const ir::ProductShape& sizes, DType factor, const ir::Target& target) {
  return target.has_fragments(factor) && !has_small_matrices(sizes);
}

ir::ReductionOrder contraction_order(const ir::ProductShape& sizes, DType dtype, bool is_along_depth,
                                     const ir::Target& target) {
  ir::ReductionOrder order{.rows = sizes.batch * sizes.rows * sizes.columns};
  order.along_row = is_along_depth && target.has_vector_loops() && is_float(dtype) && is_thin(sizes);
  order.float_bytes = is_float(dtype) ? static_cast<std::uint8_t>(itemsize(dtype)) : 0;
  order.is_tiled = true;
  // Lanes along the depth read each line in one go, and a task needs only a few lines.
  const bool has_enough_lines = order.along_row && sizes.batch * std::max(sizes.rows, sizes.columns) >= 512;
  order.chunks =
      static_cast<std::int32_t>(has_enough_lines ? ceil_div(sizes.depth, max_chunk_depth) : chunk_count(sizes, target));
  return order;
}

bool suits_tiled_reduction(const ir::ProductShape& sizes) {
  // A shorter reduction is unrolled inside its consumer. With fewer results, a longer one does better with lanes along
  // it.
  constexpr std::int64_t max_depth = 1 << 13;
  constexpr std::int64_t min_results = 1 << 12;
  return sizes.depth > max_short_row && sizes.depth <= max_depth &&
         sizes.rows * sizes.columns >= std::max(min_results, 64 * sizes.depth);
}

bool suits_attention(const ir::ProductShape& sizes) {
  // A group goes through all the keys, so they must not be too many for the groups that the queries give.
  constexpr std::int64_t max_keys = 1 << 17;
  return sizes.rows >= min_tiled_side && sizes.columns <= max_head_size && sizes.columns <= sizes.depth &&
         sizes.depth <= std::min(max_keys, 16 * sizes.batch * sizes.rows);
}

std::int64_t lines_in_block(std::int64_t count, std::int64_t line_bytes, std::int64_t depth, const ir::Target& target) {
  constexpr std::int64_t min_blocks = 16;
  // Each block has launches of its own.
  constexpr std::int64_t max_blocks = 8192;
  // The blocks of the CPU stay in its cache. Those of a GPU take long enough to hide their launches.
  const std::int64_t wanted_bytes = std::clamp<std::int64_t>(
      count * line_bytes / min_blocks, max_stored_product_bytes / 4, target.has_groups() ? 256 << 20 : 16 << 20);
  const std::int64_t wanted = std::max(wanted_bytes / line_bytes, ceil_div(count, max_blocks));
  // Every block reads the whole of the other operand. So it has a tile's lines, unless it would be larger than that.
  const std::int64_t unit = depth == 0 ? 1 : wanted >= 128 ? 128 : power_of_two_for(depth, 16, 128);
  return std::max<std::int64_t>(wanted / unit, 1) * unit;
}

std::pair<AxisMask, AxisMask> split_between(const std::vector<AxisMask>& reads, const Shape& extents) {
  const auto largest_beyond = [&](AxisMask known) {
    AxisMask best = 0;
    for (const AxisMask read : reads) {
      if ((read & ~known) != 0 && element_count(extents, read) > element_count(extents, best)) best = read;
    }
    return best;
  };
  const AxisMask first = largest_beyond(0);
  const AxisMask second = largest_beyond(first);
  return {first & ~second, second & ~first};
}

void Tiling::add_to(KeyBuilder& key) const {
  if (block_rows == 0) return;
  key.add(rows, columns, tile_rows, tile_columns, depth, stages, unit, block_rows, block_columns, is_symmetric,
          has_blocks, value_columns, value_width, score_lanes, has_partial_keys);
  for (const Staging& operand : staging) key.add(operand.is_along_depth, operand.lanes, operand.copies_words);
}

}  // namespace tenure::schedules
