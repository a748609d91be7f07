#include "runtime/memory/buffer.hpp"

#include <algorithm>

#include "runtime/memory/memory_pool.hpp"
#include "runtime/trace.hpp"

namespace tenure::runtime {
namespace {

std::atomic<std::uint64_t> next_id = 1;

}  // namespace

Buffer::Buffer(MemoryPool& pool, Block block, std::size_t size_bytes)
    : pool_(pool), size_bytes_(size_bytes), id_(next_id++), block_(std::move(block)) {}

Buffer::Buffer(MemoryPool& pool, Address address, std::size_t size_bytes, std::shared_ptr<const void> owner)
    : pool_(pool),
      size_bytes_(size_bytes),
      id_(next_id++),
      is_foreign_(true),
      owner_(std::move(owner)),
      block_{address} {}

Buffer::Buffer(std::shared_ptr<const Buffer> slab, std::size_t offset_bytes, std::size_t size_bytes)
    : pool_(slab->pool_),
      size_bytes_(size_bytes),
      id_(next_id++),
      slab_(std::move(slab)),
      block_{slab_->address() + offset_bytes} {}

Buffer::~Buffer() {
  if (!slab_) {
    pool_.take_back(*this);
    return;
  }
  for (const Point& use : block_.uses) slab_->note_read(use);
}

MemorySpace Buffer::space() const { return pool_.space(); }
bool Buffer::is_on_host() const { return space() != MemorySpace::Device || pool_.is_of_host_device(); }
bool Buffer::is_on_device() const { return space() == MemorySpace::Device || pool_.is_of_host_device(); }

Point Buffer::last_write() const {
  const std::lock_guard lock(mutex_);
  return last_write_;
}

std::vector<Point> Buffer::uses() const {
  const std::lock_guard lock(mutex_);
  return block_.uses;
}

void Buffer::order_read(Stream& stream) const { stream.wait_for(last_write()); }

void Buffer::order_write(Stream& stream) const {
  const std::lock_guard lock(mutex_);
  for (const Point& use : block_.uses) stream.wait_for(use);
  // This stream now waits for the other streams' uses, so one use on it can replace them.
  const auto is_covered = [&](const Point& use) { return use.stream != &stream && use.epoch != Point::open; };
  if (std::erase_if(block_.uses, is_covered) > 0) add_point(block_.uses, stream.now());
}

void Buffer::note_read(const Point& point) const {
  const std::lock_guard lock(mutex_);
  add_point(block_.uses, point);
}

void Buffer::note_write(const Point& point) const {
  const std::lock_guard lock(mutex_);
  last_write_ = point;
  add_point(block_.uses, point);
}

void Buffer::wait_to_read() const {
  if (pending_copy) pending_copy->wait();
  if (array) return array->wait();
  last_write().wait();
}

void Buffer::wait_to_write() const {
  for (const Point& use : uses()) use.wait();
}

bool Buffer::is_readable() const {
  if (pending_copy && !pending_copy->is_done()) return false;
  return array ? array->is_ready() : last_write().is_done();
}
bool Buffer::is_writable() const { return std::ranges::all_of(uses(), &Point::is_done); }

Submission::Submission(Stream& stream, Buffers reads, Buffers writes, std::string_view category, std::string_view name)
    : stream_(stream), reads_(reads), writes_(writes), category_(category), name_(name) {
  if (!stream.is_immediate()) {
    stream.begin_work();
    for (const Buffer* buffer : reads) buffer->order_read(stream);
    for (const Buffer* buffer : writes) buffer->order_write(stream);
  }
  if (!category.empty() && is_observed()) start_ = stream.queue().mark(Timing::Timed);
}

Submission::~Submission() {
  if (!stream_.is_immediate()) {
    const Point point = stream_.now();
    for (const Buffer* buffer : reads_) buffer->note_read(point);
    for (const Buffer* buffer : writes_) buffer->note_write(point);
  }
  if (start_) trace_queued_work(stream_, std::move(start_), category_, name_);
}

}  // namespace tenure::runtime
