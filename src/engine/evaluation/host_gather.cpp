#include "engine/evaluation/host_gather.hpp"

#include <algorithm>
#include <cstring>

#include "base/error.hpp"
#include "runtime/memory/host_memory.hpp"
#include "runtime/threads/thread_pool.hpp"
#include "runtime/threads/waiting.hpp"

namespace tenure::engine {
namespace {

constexpr std::int64_t elements_per_task = 1 << 16;

/// Copies `count` elements that lie `stride` elements apart. A constant size makes each copy one instruction.
template <std::int64_t ElementBytes>
void copy_run(std::byte* to, const std::byte* from, std::int64_t stride, std::int64_t count) {
  for (std::int64_t i = 0; i < count; ++i)
    std::memcpy(to + i * ElementBytes, from + i * stride * ElementBytes, ElementBytes);
}

decltype(&copy_run<1>) run_copier(std::size_t element_bytes) {
  switch (element_bytes) {
    case 1: return copy_run<1>;
    case 2: return copy_run<2>;
    case 4: return copy_run<4>;
    case 8: return copy_run<8>;
    case 16: return copy_run<16>;
    default: broken("no host copy for this element size");
  }
}

std::int64_t position_of(std::int64_t element, const Shape& shape, const ir::Layout& layout) {
  std::int64_t position = layout.offset;
  for (std::size_t axis = shape.size(); axis-- > 0; element /= shape[axis])
    position += element % shape[axis] * layout.stride(axis);
  return position;
}

}  // namespace

runtime::Place gather_on_host(const runtime::Place& whole, const graph::Node& view) {
  runtime::Context& context = view.context;
  const Shape& shape = view.shape();
  const ir::Layout layout = graph::layout_of(view);
  const auto element_bytes = static_cast<std::int64_t>(itemsize(view.dtype()));
  const auto copy = run_copier(itemsize(view.dtype()));
  const runtime::WaitScope scope;
  runtime::Place packed =
      runtime::place_of(context, context.allocate(byte_size(shape, view.dtype()), nullptr, MemorySpace::Host));
  if (packed.size_bytes > runtime::quick_copy_bytes) runtime::may_block();
  runtime::parallel_for(static_cast<std::size_t>(ceil_div(view.size, elements_per_task)), [&](std::size_t task) {
    std::int64_t element = static_cast<std::int64_t>(task) * elements_per_task;
    for (const std::int64_t end = std::min(element + elements_per_task, view.size); element < end;) {
      const std::int64_t count = std::min(end - element, shape.back() - element % shape.back());
      copy(packed.bytes().data() + element * element_bytes,
           whole.bytes().data() + position_of(element, shape, layout) * element_bytes, layout.stride(shape.size() - 1),
           count);
      element += count;
    }
  });
  return packed;
}

}  // namespace tenure::engine
