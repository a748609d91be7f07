#include "compiler/interpreter/strided.hpp"

#include <array>
#include <cstring>

namespace tenure::interpreter {
namespace {

template <std::int64_t Bytes>
void copy_elements(std::int64_t count, std::byte* to, std::int64_t to_stride, const std::byte* from,
                   std::int64_t from_stride) {
  if (from_stride == 0 && to_stride == 1) {
    std::array<std::byte, Bytes> element{};
    std::memcpy(element.data(), from, Bytes);
    for (std::int64_t i = 0; i < count; ++i) std::memcpy(to + i * Bytes, element.data(), Bytes);
    return;
  }
#pragma GCC unroll 4
  for (std::int64_t i = 0; i < count; ++i)
    std::memcpy(to + i * to_stride * Bytes, from + i * from_stride * Bytes, Bytes);
}

struct CopyAxis {
  std::int64_t extent;
  std::int64_t to_stride;
  std::int64_t from_stride;
};

/// Short lines, for which a call each would take longer than the copy. Runs of 16 bytes are one instruction.
template <std::int64_t Bytes>
void copy_short_lines(const CopyAxis& line, const CopyAxis& outer, std::byte* to, const std::byte* from) {
  constexpr std::int64_t run = 16 / Bytes;
  const bool has_runs = line.to_stride == 1 && line.extent >= run && (line.from_stride == 0 || line.from_stride == 1);
  for (std::int64_t i = 0; i < outer.extent; ++i, to += outer.to_stride * Bytes, from += outer.from_stride * Bytes) {
    if (!has_runs) {
      for (std::int64_t at = 0; at < line.extent; ++at)
        std::memcpy(to + at * line.to_stride * Bytes, from + at * line.from_stride * Bytes, Bytes);
      continue;
    }
    std::array<std::byte, 16> repeated;  // NOLINT(cppcoreguidelines-pro-type-member-init)
    for (std::int64_t at = 0; at < run; ++at) std::memcpy(&repeated[at * Bytes], from, Bytes);
    // The last run may overlap the one before it.
    const std::int64_t last = (line.extent - run) * Bytes;
    if (line.from_stride == 0) {
      for (std::int64_t at = 0; at < last; at += 16) std::memcpy(to + at, repeated.data(), 16);
      std::memcpy(to + last, repeated.data(), 16);
    } else {
      for (std::int64_t at = 0; at < last; at += 16) std::memcpy(to + at, from + at, 16);
      std::memcpy(to + last, from + last, 16);
    }
  }
}

/// It recurses once for each axis. They are given innermost first.
void copy_axes(const CopyAxis* axes, std::size_t count, std::size_t element_bytes, std::byte* to,
               const std::byte* from) {
  const CopyAxis& outer = axes[count - 1];
  if (count == 1) return copy_line(outer.extent, element_bytes, to, outer.to_stride, from, outer.from_stride);
  constexpr std::int64_t max_short_length = 64;
  if (count == 2 && axes[0].extent <= max_short_length) {
    if (element_bytes == 4) return copy_short_lines<4>(axes[0], outer, to, from);
    if (element_bytes == 8) return copy_short_lines<8>(axes[0], outer, to, from);
    if (element_bytes == 16) return copy_short_lines<16>(axes[0], outer, to, from);
  }
  const auto size = static_cast<std::int64_t>(element_bytes);
  for (std::int64_t i = 0; i < outer.extent; ++i)
    copy_axes(axes, count - 1, element_bytes, to + i * outer.to_stride * size, from + i * outer.from_stride * size);
}

}  // namespace

void copy_line(std::int64_t count, std::size_t element_bytes, void* to, std::int64_t to_stride, const void* from,
               std::int64_t from_stride) {
  auto* target = static_cast<std::byte*>(to);
  const auto* source = static_cast<const std::byte*>(from);
  if (to_stride == 1 && from_stride == 1 && count > 1) {
    std::memcpy(to, from, static_cast<std::size_t>(count) * element_bytes);
    return;
  }
  switch (element_bytes) {
    case 1: return copy_elements<1>(count, target, to_stride, source, from_stride);
    case 2: return copy_elements<2>(count, target, to_stride, source, from_stride);
    case 4: return copy_elements<4>(count, target, to_stride, source, from_stride);
    case 8: return copy_elements<8>(count, target, to_stride, source, from_stride);
    case 16: return copy_elements<16>(count, target, to_stride, source, from_stride);
    default:
      const auto size = static_cast<std::int64_t>(element_bytes);
      for (std::int64_t i = 0; i < count; ++i)
        std::memcpy(target + i * to_stride * size, source + i * from_stride * size, element_bytes);
  }
}

void copy_strided(const Shape& shape, std::size_t element_bytes, void* to, const ir::Layout& to_layout,
                  const void* from, const ir::Layout& from_layout) {
  // Axes of extent 1 are dropped, and neighbours that are contiguous on both sides are merged.
  std::array<CopyAxis, max_rank + 1> axes;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  std::size_t count = 0;
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    const CopyAxis next{shape[axis], to_layout.stride(axis), from_layout.stride(axis)};
    if (next.extent == 1) continue;
    CopyAxis* inner = count > 0 ? &axes[count - 1] : nullptr;
    if (inner != nullptr && next.to_stride == inner->to_stride * inner->extent &&
        next.from_stride == inner->from_stride * inner->extent) {
      inner->extent *= next.extent;
    } else {
      axes[count++] = next;
    }
  }
  if (count == 0) axes[count++] = {1, 1, 1};
  // Each line has a fixed cost, so a very short axis does not go innermost.
  constexpr std::int64_t short_line = 3;
  if (count > 1 && axes[0].extent <= short_line && axes[1].extent > axes[0].extent) std::swap(axes[0], axes[1]);
  const auto size = static_cast<std::int64_t>(element_bytes);
  copy_axes(axes.data(), count, element_bytes, static_cast<std::byte*>(to) + to_layout.offset * size,
            static_cast<const std::byte*>(from) + from_layout.offset * size);
}

}  // namespace tenure::interpreter
