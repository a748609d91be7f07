#include "runtime/transfer/array_transfer.hpp"

#include "runtime/threads/waiting.hpp"

namespace tenure::runtime {
namespace {

Place host_place(const Place& like) {
  return place_of(*like.context, like.context->allocate(like.size_bytes, nullptr, MemorySpace::Host));
}

ArrayStore& store_of(const Place& place) { return *place.context->backend().arrays(); }

}  // namespace

bool keeps_arrays(Context& context) { return context.backend().arrays() != nullptr; }
bool is_array(const Place& place) {
  return place.buffer->space() == MemorySpace::Device && keeps_arrays(*place.context);
}

void fill_array(const Place& destination, const TensorType& type, const ByteSource& source) {
  may_block();
  if (const std::byte* bytes = source.in_memory()) {
    destination.buffer->array = store_of(destination).upload(type, {bytes, destination.size_bytes});
    return;
  }
  const Place staged = host_place(destination);
  fill_on_host(std::array{Upload{staged, &source}});
  destination.buffer->array = store_of(destination).upload(type, staged.bytes());
}

void copy_to_array(const Place& destination, const TensorType& type, const Place& source) {
  ArrayPtr& array = destination.buffer->array;
  if (is_array(source)) array = store_of(destination).copy(*source.buffer->array, type);
  if (!array) array = store_of(destination).upload(type, on_host(source).bytes());
  array->wait();
}

Place on_host(const Place& source) {
  if (source.buffer->is_on_host()) return source;
  Place copy = host_place(source);
  if (is_array(source)) {
    source.buffer->array->read(source.offset_bytes, copy.bytes());
  } else {
    source.context->download_ring().download(copy.bytes().data(), source);
  }
  return copy;
}

}  // namespace tenure::runtime
