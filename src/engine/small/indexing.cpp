// Gathers, updates and sorts of small nodes.
#include <algorithm>
#include <cstring>
#include <numeric>
#include <span>

#include "compiler/interpreter/element_program.hpp"
#include "compiler/interpreter/strided.hpp"
#include "compiler/schedules/sort/sort.hpp"
#include "engine/small/operands.hpp"
#include "engine/small/primitives.hpp"

namespace tenure::small {
namespace {

/// For each index within `shape`, its position by `layout` plus its offset. An offset that skips stays as it is.
std::span<const std::int64_t> positions_of(const Shape& shape, const ir::Layout& layout, const graph::Node& offsets) {
  const std::int64_t size = element_count(shape);
  auto* positions = reinterpret_cast<std::int64_t*>(scratch(2, static_cast<std::size_t>(size) * sizeof(std::int64_t)));
  positions[0] = layout.offset;
  std::int64_t known = 1;
  for (std::size_t axis = shape.size(); axis-- > 0; known *= shape[axis]) {
    const std::int64_t stride = layout.stride(axis);
    // Each is computed from the first few, since reading the one just written would wait for that store.
    for (std::int64_t step = 1; step < shape[axis]; ++step) {
      for (std::int64_t at = 0; at < known; ++at) positions[step * known + at] = positions[at] + step * stride;
    }
  }
  const Packed packed = broadcast_input(offsets, shape, size, 1);
  const auto* added = reinterpret_cast<const std::int64_t*>(packed.data);
  for (std::int64_t at = 0; at < size; ++at) {
    const std::int64_t offset = added[packed.is_uniform ? 0 : at];
    positions[at] = offset == ir::skipped_offset ? offset : positions[at] + offset;
  }
  return {positions, static_cast<std::size_t>(size)};
}

/// Calls `body` with the size as a constant, for the usual sizes, so that copying an element is one instruction.
template <class Body>
void with_element_bytes(DType dtype, Body body) {
  const auto size_bytes = static_cast<std::int64_t>(itemsize(dtype));
  if (size_bytes == 4) return body(std::integral_constant<std::int64_t, 4>());
  if (size_bytes == 8) return body(std::integral_constant<std::int64_t, 8>());
  body(size_bytes);
}

/// A stable sort by one byte of the keys at a time. It leaves each key's original position in `order`.
template <class Key>
void sort_positions(const Key* keys, std::span<std::uint32_t> order, std::span<std::uint32_t> spare) {
  std::iota(order.begin(), order.end(), 0);
  // Below this length, clearing the counts takes longer than comparing.
  constexpr std::size_t min_radix_length = 32 * sizeof(Key);
  if (order.size() < min_radix_length) {
    std::ranges::sort(order, {}, [&](std::uint32_t at) { return std::pair(keys[at], at); });
    return;
  }
  for (std::size_t shift = 0; shift < 8 * sizeof(Key); shift += 8) {
    const auto digit = [&](std::uint32_t at) { return static_cast<std::uint8_t>(keys[at] >> shift); };
    std::array<std::uint32_t, 256> starts{};
    for (std::uint32_t at = 0; at < order.size(); ++at) ++starts[digit(at)];
    if (starts[digit(0)] == order.size()) continue;
    std::exclusive_scan(starts.begin(), starts.end(), starts.begin(), std::uint32_t{0});
    for (const std::uint32_t at : order) spare[starts[digit(at)]++] = at;
    std::ranges::copy(spare, order.begin());
  }
}

template <class Key>
void sort_rows(const graph::Node& node, std::byte* result) {
  const auto length = static_cast<std::size_t>(node.shape()[1]);
  const auto* keys = reinterpret_cast<const Key*>(packed_input(*node.inputs[0], 0));
  auto* ranked = reinterpret_cast<Key*>(scratch(1, length * sizeof(Key)));
  const std::span both(reinterpret_cast<std::uint32_t*>(scratch(2, 2 * length * sizeof(std::uint32_t))), 2 * length);
  const ir::SortResult wanted = dynamic_cast<const schedules::Sort&>(*node.operation.composite).result;
  const std::size_t element_bytes = itemsize(node.dtype());
  for (std::int64_t row = 0; row < node.shape()[0]; ++row, keys += length) {
    std::copy_n(keys, length, ranked);
    // The key of -0 counts as that of +0, which follows it.
    constexpr Key minus_zero = std::numeric_limits<Key>::max() / 2;
    if (wanted == ir::SortResult::FloatKeys) std::replace(ranked, ranked + length, minus_zero, Key{minus_zero + 1});
    if (is_signed(node.inputs[0]->dtype()))
      std::transform(ranked, ranked + length, ranked, [](Key key) { return static_cast<Key>(key ^ ~minus_zero); });
    sort_positions(ranked, both.first(length), both.last(length));
    for (const std::uint32_t position : both.first(length)) {
      const Bits bits = wanted == ir::SortResult::Positions ? position : keys[position];
      with_element_bytes(node.dtype(),
                         [&](auto size) { std::memcpy(result, &bits, std::min<std::size_t>(size, sizeof bits)); });
      result += element_bytes;
    }
  }
}

}  // namespace

void compute_gather(const graph::Node& node, std::byte* result) {
  const std::byte* source = base_data_of(*node.inputs[0]);
  const std::span positions = positions_of(node.shape(), graph::layout_of(*node.inputs[0]), *node.inputs[1]);
  with_element_bytes(node.dtype(), [&](auto size) {
    for (const std::int64_t position : positions) {
      std::memcpy(result, source + position * size, static_cast<std::size_t>(size));
      result += size;
    }
  });
}

void write_values(std::byte* target, const Shape& shape, const ir::Layout& layout, const graph::Node& values,
                  const graph::Node* offsets, ir::Op combine) {
  const DType dtype = values.dtype();
  if (offsets == nullptr) {
    return interpreter::copy_strided(shape, itemsize(dtype), target, layout, base_data_of(values),
                                     broadcast_layout_of(values, shape));
  }
  const std::span positions = positions_of(shape, layout, *offsets);
  const Packed packed = broadcast_input(values, shape, std::ssize(positions), 0);
  const interpreter::ElementProgram* program =
      combine == ir::Op::Copy ? nullptr
                              : &interpreter::ElementProgram::of(combine, dtype, dtype, values.context.target());
  with_element_bytes(dtype, [&](auto size) {
    for (std::int64_t at = 0; at < std::ssize(positions); ++at) {
      const std::int64_t position = positions[static_cast<std::size_t>(at)];
      if (position == ir::skipped_offset) continue;
      std::byte* place = target + position * size;
      const std::byte* value = packed.data + (packed.is_uniform ? 0 : at * size);
      if (program == nullptr) {
        std::memcpy(place, value, static_cast<std::size_t>(size));
      } else {
        program->run(place, {place, value}, 1, 0);
      }
    }
  });
}

void compute_sort(const graph::Node& node, std::byte* result) {
  switch (itemsize(node.inputs[0]->dtype())) {
    case 1: return sort_rows<std::uint8_t>(node, result);
    case 2: return sort_rows<std::uint16_t>(node, result);
    case 4: return sort_rows<std::uint32_t>(node, result);
    default: return sort_rows<std::uint64_t>(node, result);
  }
}

}  // namespace tenure::small
