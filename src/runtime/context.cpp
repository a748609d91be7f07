#include "runtime/context.hpp"

#include <algorithm>

#include "runtime/thread_pool.hpp"
#include "runtime/waiting.hpp"

namespace tenure::runtime {
namespace {

/// A copy within the host is over too soon to let another thread in, up to this size.
constexpr std::size_t quick_copy_bytes = std::size_t{64} << 10;

}  // namespace

Context::Context(const Device& device, std::unique_ptr<Backend> backend)
    : device_(device),
      backend_(std::move(backend)),
      queue_(backend_->make_queue()),
      fork_watch_(device.name(), backend_->properties().is_host),
      pool_(*backend_, *queue_, device.name()),
      staging_(*backend_, *queue_),
      kernels_(*backend_, counters_) {}

Queue& Context::queue() {
  fork_watch_.check();
  return *queue_;
}

void Context::finish() {
  const WaitScope scope;
  if (!backend_->properties().is_host) may_block();
  queue().finish();
}

std::shared_ptr<const Buffer> Context::upload(const ByteSource& source, std::size_t size_bytes) {
  const WaitScope scope;
  if (size_bytes > quick_copy_bytes || !backend_->properties().is_host) may_block();
  std::shared_ptr<const Buffer> buffer = pool_.allocate(size_bytes);
  if (backend_->properties().is_host) {
    constexpr std::size_t piece_bytes = std::size_t{4} << 20;
    parallel_for((size_bytes + piece_bytes - 1) / piece_bytes, [&](std::size_t piece) {
      const std::size_t offset = piece * piece_bytes;
      source.read_at(offset, {host_pointer(buffer->address() + offset), std::min(piece_bytes, size_bytes - offset)});
    });
  } else if (size_bytes > 0) {
    staging_.upload(buffer->address(), source, size_bytes);
  }
  counters_.uploaded_bytes += static_cast<std::int64_t>(size_bytes);
  return buffer;
}

void Context::download(ByteSink& sink, Address source, std::size_t size_bytes) {
  if (size_bytes == 0) return;
  fork_watch_.check();
  const WaitScope scope;
  if (size_bytes > quick_copy_bytes || !backend_->properties().is_host) may_block();
  if (backend_->properties().is_host) {
    constexpr std::size_t piece_bytes = std::size_t{64} << 20;
    for (std::size_t offset = 0; offset < size_bytes; offset += piece_bytes) {
      poll();
      sink.write({host_pointer(source + offset), std::min(piece_bytes, size_bytes - offset)});
    }
  } else {
    staging_.download(sink, source, size_bytes);
  }
  counters_.downloaded_bytes += static_cast<std::int64_t>(size_bytes);
}

}  // namespace tenure::runtime
