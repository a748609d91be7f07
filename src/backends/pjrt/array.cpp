#include "backends/pjrt/array.hpp"

#include <algorithm>

#include "base/shape.hpp"

namespace tenure::pjrt {
namespace {

Shape row_major_order(std::size_t rank) {
  Shape axes;
  for (std::size_t axis = rank; axis-- > 0;) axes.push_back(static_cast<std::int64_t>(axis));
  return axes;
}

}  // namespace

Array::Array(const Client& client, abi::Buffer* handle, TensorType type, CompletionPtr made)
    : client_(client),
      handle_(handle),
      type_(std::move(type)),
      made_(made ? std::move(made)
                 : Completion::of(client.plugin, client.plugin.call(abi::Buffer_ReadyEvent{handle}).event)) {}

Array::~Array() {
  if (!client_.fork_watch.is_lost()) client_.plugin.ask(abi::Buffer_Destroy{handle_});
}

Array::Ptr Array::from_host(const Client& client, abi::Memory* memory, const TensorType& type, const void* bytes) {
  client.fork_watch.check();
  const auto sent = client.plugin.call(abi::Client_BufferFromHostBuffer{client.handle,
                                                                        bytes,
                                                                        element_type(type.dtype),
                                                                        {type.shape.begin(), type.shape.size()},
                                                                        {},
                                                                        abi::until_transfer_completes,
                                                                        nullptr,
                                                                        memory});
  const std::optional<Failure> failure = finish(client.plugin, sent.done_with_data);
  auto array = std::make_shared<const Array>(client, sent.buffer, type);
  if (failure) failure->raise("an upload");
  return array;
}

Array::Ptr Array::copy_to(abi::Memory* memory) const {
  client_.fork_watch.check();
  if (client_.plugin.call(abi::Buffer_Memory{handle_}).memory == memory) return nullptr;
  return std::make_shared<const Array>(client_, client_.plugin.call(abi::Buffer_CopyToMemory{handle_, memory}).copy,
                                       type_);
}

void Array::wait() const {
  client_.fork_watch.check();
  made_->wait();
  made_->raise_failure();
}

void Array::read(std::size_t offset_bytes, std::span<std::byte> destination) const {
  wait();
  const std::size_t size_bytes = byte_size(type_.shape, type_.dtype);
  if (destination.size() == size_bytes) return read_whole(destination);
  if (read_part(offset_bytes, destination)) return;
  std::vector<std::byte> whole(size_bytes);
  read_whole(whole);
  std::ranges::copy(std::span(whole).subspan(offset_bytes, destination.size()), destination.begin());
}

void Array::read_whole(std::span<std::byte> destination) const {
  const Shape order = row_major_order(type_.shape.size());
  abi::MemoryLayout layout;
  layout.tiled.minor_to_major = {order.begin(), order.size()};
  const Plugin& plugin = client_.plugin;
  abi::Event* done =
      plugin.call(abi::Buffer_ToHostBuffer{handle_, &layout, destination.data(), destination.size()}).done;
  if (const std::optional<Failure> failure = finish(plugin, done)) failure->raise("a download");
}

bool Array::read_part(std::size_t offset_bytes, std::span<std::byte> destination) const {
  PluginBufferInfo layout;
  add_layout(layout);
  if (layout.minor_to_major != row_major_order(type_.shape.size()) || !layout.tiles.empty()) return false;
  const auto copy = client_.plugin.ask(abi::Buffer_CopyRawToHost{
      handle_, destination.data(), static_cast<std::int64_t>(offset_bytes), std::ssize(destination)});
  return copy && !finish(client_.plugin, copy->done);
}

void Array::add_layout(PluginBufferInfo& info) const {
  const auto told = client_.plugin.ask(abi::Buffer_GetMemoryLayout{handle_});
  if (!told) return;
  const abi::MemoryLayout::Tiled& tiled = told->layout.tiled;
  if (told->layout.is_strided != 0) {
    info.byte_strides = to_shape(tiled.minor_to_major);
    return;
  }
  info.minor_to_major = to_shape(tiled.minor_to_major);
  const std::int64_t* next = tiled.tile_extents;
  for (const std::size_t rank : tiled.tile_ranks)
    info.tiles.push_back(to_shape({std::exchange(next, next + rank), rank}));
}

PluginBufferInfo Array::info() const {
  client_.fork_watch.check();
  const Plugin& plugin = client_.plugin;
  PluginBufferInfo info{dtype_of_element(plugin.call(abi::Buffer_ElementType{handle_}).type),
                        to_shape(plugin.call(abi::Buffer_Dimensions{handle_}).extents)};
  if (const auto dynamic = plugin.ask(abi::Buffer_DynamicDimensionIndices{handle_})) {
    for (const std::size_t axis : dynamic->axes) info.dynamic_axes.push_back(static_cast<std::int64_t>(axis));
  }
  // Ask only if there are dynamic axes, because the plugin waits for the buffer's value before it answers.
  info.unpadded_dimensions = info.dynamic_axes.empty()
                                 ? info.dimensions
                                 : to_shape(plugin.call(abi::Buffer_UnpaddedDimensions{handle_}).extents);
  add_layout(info);
  if (const auto size = plugin.ask(abi::Buffer_OnDeviceSizeInBytes{handle_}))
    info.size_on_device_bytes = size->size_bytes;
  info.memory_kind = to_string(plugin.call(abi::Memory_Kind{plugin.call(abi::Buffer_Memory{handle_}).memory}).kind);
  info.is_on_cpu = plugin.call(abi::Buffer_IsOnCpu{handle_}).is_on_cpu;
  return info;
}

}  // namespace tenure::pjrt
