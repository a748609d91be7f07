#include "engine/small/operands.hpp"

#include <algorithm>
#include <array>
#include <span>
#include <utility>
#include <vector>

#include "compiler/interpreter/strided.hpp"

namespace tenure::small {

std::byte* scratch(std::size_t block, std::size_t size_bytes) {
  struct alignas(64) CacheLine {
    std::array<std::byte, 64> bytes;
  };
  thread_local std::array<std::vector<CacheLine>, 4> blocks;
  std::vector<CacheLine>& lines = blocks.at(block);
  if (lines.size() * sizeof(CacheLine) < size_bytes) lines.resize(2 * size_bytes / sizeof(CacheLine) + 1);
  return reinterpret_cast<std::byte*>(lines.data());
}

ir::Layout broadcast_layout_of(const graph::Node& input, const Shape& shape) {
  if (!input.is_view()) return ir::broadcast_layout(input.shape(), shape);
  const std::size_t rank = input.shape().size();
  ir::Layout layout{Shape::filled(shape.size() - rank, 0), input.operation.layout.offset};
  for (std::size_t axis = 0; axis < rank; ++axis)
    layout.strides.push_back(input.shape()[axis] > 1 ? input.operation.layout.stride(axis) : 0);
  return layout;
}

Packed broadcast_input(const graph::Node& input, const Shape& shape, std::int64_t size, std::size_t block) {
  if (!input.is_view() && (input.size == size || input.size == 1)) return {data_of(input), input.size == 1};
  const std::size_t element_bytes = itemsize(input.dtype());
  const ir::Layout& own = input.operation.layout;
  if (input.is_view() && (input.size == 1 || (input.size == size && ir::is_packed(input.shape(), own))))
    return {base_data_of(input) + static_cast<std::size_t>(own.offset) * element_bytes, input.size == 1};
  std::byte* copy = scratch(block, static_cast<std::size_t>(size) * element_bytes);
  interpreter::copy_strided(shape, element_bytes, copy, ir::packed_layout(shape), base_data_of(input),
                            broadcast_layout_of(input, shape));
  return {copy};
}

const std::byte* packed_input(const graph::Node& input, std::size_t block) {
  return broadcast_input(input, input.shape(), input.size, block).data;
}

bool are_known_within(const graph::Node& indices, std::int64_t extent) {
  if (indices.size > ir::max_small_elements || base_data_of(indices) == nullptr || indices.is_volatile()) return false;
  const std::byte* data = packed_input(indices, 0);
  const auto are_within = [&]<class T>(T) {
    return std::ranges::all_of(
        std::span(reinterpret_cast<const T*>(data), static_cast<std::size_t>(indices.size)),
        [&](T index) { return std::cmp_greater_equal(index, -extent) && std::cmp_less(index, extent); });
  };
  switch (indices.dtype()) {
    case int32: return are_within(std::int32_t{});
    case int64: return are_within(std::int64_t{});
    case uint32: return are_within(std::uint32_t{});
    case uint64: return are_within(std::uint64_t{});
    default: return false;
  }
}

}  // namespace tenure::small
