#include "runtime/transfer/transfer.hpp"

#include <algorithm>
#include <deque>

#include "base/constants.hpp"
#include "base/format.hpp"
#include "base/shape.hpp"
#include "runtime/memory/host_memory.hpp"
#include "runtime/threads/waiting.hpp"
#include "runtime/trace.hpp"
#include "runtime/transfer/array_transfer.hpp"

namespace tenure::runtime {
namespace {

constexpr std::size_t max_copies_in_flight = 64;

void count_upload(const Place& destination) {
  if (destination.buffer->space() != MemorySpace::Device) return;
  destination.context->counters().uploaded_bytes += static_cast<std::int64_t>(destination.size_bytes);
  add_to_profile({.uploaded_bytes = static_cast<std::int64_t>(destination.size_bytes)});
}

void count_download(const Place& source) {
  if (source.buffer->space() != MemorySpace::Device) return;
  source.context->counters().downloaded_bytes += static_cast<std::int64_t>(source.size_bytes);
  add_to_profile({.downloaded_bytes = static_cast<std::int64_t>(source.size_bytes)});
}

/// Whether there is nothing to move, as on the dry-run device.
bool has_nothing_to_copy(const Place& place) {
  const bool is_only_counted = place.context->backend().work_count() != nullptr;
  return place.size_bytes == 0 || (is_only_counted && !place.buffer->is_on_host());
}

void expect_wait(const Place& place) {
  if (place.size_bytes > quick_copy_bytes || !place.buffer->is_on_host()) may_block();
}

std::string copy_name(const Place& from, const Place& to) {
  const auto name = [](const Place& place) {
    return formatted("{} {}", place.context->device().name(), memory_space_name(place.buffer->space()));
  };
  return formatted("{} from {} to {}", format_bytes(static_cast<double>(from.size_bytes)), name(from), name(to));
}

Place new_place(Context& context, MemorySpace space, std::size_t size_bytes) {
  const Stream* writer = space == MemorySpace::Device ? &context.streams().for_uploads() : nullptr;
  return place_of(context, context.allocate(size_bytes, writer, space));
}

/// Whether a stream can make the copy with no help from the host.
bool is_direct(const Place& source, Context& context, MemorySpace space) {
  if (keeps_arrays(context) || !context.properties().holds_values) return false;
  const MemorySpace from = source.buffer->space();
  const bool is_pair = from != space && from != MemorySpace::Host && space != MemorySpace::Host;
  const bool is_host_device = source.buffer->is_on_host() && source.buffer->is_on_device();
  return source.context == &context && is_pair && !is_host_device && !has_nothing_to_copy(source);
}

void queue_direct_copy(const Place& destination, const Place& source, Stream& stream) {
  if (source.buffer->pending_copy) source.buffer->pending_copy->wait();
  const Buffer* read = source.buffer.get();
  const Buffer* written = destination.buffer.get();
  const std::string name = is_tracing() ? copy_name(source, destination) : "";
  stream.seal();
  {
    const Submission submission(stream, {&read, 1}, {&written, 1}, "copy", name);
    if (read->is_on_host()) {
      stream.queue().upload(destination.address(), source.bytes());
    } else {
      stream.queue().download(destination.bytes(), source.address());
    }
  }
  stream.seal();
}

/// Copies between two GPUs, in pieces through host memory.
void relay(const Place& destination, const Place& source) {
  const std::size_t piece_bytes = std::min(64 * mebibyte, source.size_bytes);
  const Place between = new_place(*source.context, MemorySpace::Host, piece_bytes);
  for (std::size_t offset = 0; offset < source.size_bytes; offset += piece_bytes) {
    const std::size_t size_bytes = std::min(piece_bytes, source.size_bytes - offset);
    source.context->download_ring().download(between.bytes().data(), source.part(offset, size_bytes));
    destination.context->upload_ring().upload(destination.part(offset, size_bytes), MemorySource(between.bytes()));
  }
}

void move_bytes(const Place& destination, const Place& source, const TensorType& type) {
  const bool to_host = destination.buffer->is_on_host();
  source.buffer->wait_to_read();
  destination.buffer->wait_to_write();
  if (has_nothing_to_copy(destination)) return;
  if (has_nothing_to_copy(source)) {
    if (to_host) std::ranges::fill(destination.bytes(), std::byte{0});
    if (is_array(destination))
      fill_array(destination, type, MemorySource(std::vector<std::byte>(destination.size_bytes)));
  } else if (is_array(destination)) {
    copy_to_array(destination, type, source);
  } else if (is_array(source) && to_host) {
    source.buffer->array->read(source.offset_bytes, destination.bytes());
  } else if (is_array(source)) {
    destination.context->upload_ring().upload(destination, MemorySource(on_host(source).bytes()));
  } else if (is_direct(source, *destination.context, destination.buffer->space())) {
    StreamPool& streams = source.context->streams();
    queue_direct_copy(destination, source, to_host ? streams.for_downloads() : streams.for_uploads());
    destination.buffer->last_write().wait();
  } else if (source.buffer->is_on_host() && to_host) {
    copy_on_host(destination.bytes().data(), source.bytes());
  } else if (source.buffer->is_on_host()) {
    destination.context->upload_ring().upload(destination, MemorySource(source.bytes()));
  } else if (to_host) {
    source.context->download_ring().download(destination.bytes().data(), source);
  } else {
    relay(destination, source);
  }
}

void copy_to(const Place& destination, const Place& source, const TensorType& type) {
  const WaitScope scope;
  expect_wait(source);
  expect_wait(destination);
  const TraceSpan span("copy", [&] { return copy_name(source, destination); });
  move_bytes(destination, source, type);
  count_download(source);
  count_upload(destination);
}

bool copy_mapped(MappedCopier& copier, const Place& place, const std::optional<FilePlace>& file) {
  if (!file || !copier.copy(place, *file)) return false;
  place.context->counters().mapped_bytes += static_cast<std::int64_t>(place.size_bytes);
  return true;
}

/// Allocates the buffers of small sources as adjacent parts of a few large allocations (slabs): a driver allocates
/// slowly, and one copy can then fill several parts. A live part keeps its whole slab allocated, so slabs are of modest
/// size.
void cut_from_slabs(Context& context, std::span<const TypedSource> sources, std::span<BufferPtr> buffers) {
  constexpr std::size_t slab_bytes = 64 * mebibyte;
  constexpr std::size_t max_part_bytes = slab_bytes / 4;
  for (std::size_t next = 0; next < sources.size();) {
    std::vector<std::pair<std::size_t, std::size_t>> offsets_by_source;
    std::size_t total_bytes = 0;
    for (; next < sources.size() && total_bytes < slab_bytes; ++next) {
      if (sources[next].size_bytes() == 0 || sources[next].size_bytes() > max_part_bytes) continue;
      offsets_by_source.emplace_back(next, total_bytes);
      total_bytes += round_up(sources[next].size_bytes(), allocation_alignment_bytes);
    }
    if (offsets_by_source.size() < 2) continue;
    const BufferPtr slab = new_place(context, MemorySpace::Device, total_bytes).buffer;
    slab->wait_to_write();
    for (const auto& [source, offset_bytes] : offsets_by_source)
      buffers[source] = std::make_shared<Buffer>(slab, offset_bytes, sources[source].size_bytes());
  }
}

std::string upload_name(const Context& context, std::size_t size_bytes) {
  return formatted("{} to {}", format_bytes(static_cast<double>(size_bytes)), context.device().name());
}

/// Every upload must have bytes to move; see `has_nothing_to_copy`.
void fill(Context& context, std::span<const Upload> uploads) {
  const bool is_on_host = uploads[0].destination.buffer->is_on_host();
  std::size_t total_bytes = 0;
  for (const Upload& upload : uploads) total_bytes += upload.destination.size_bytes;
  if (total_bytes > quick_copy_bytes || !is_on_host) may_block();
  const TraceSpan span("copy", [&] { return upload_name(context, total_bytes); });
  if (is_on_host) return fill_on_host(uploads);
  std::vector<Upload> staged;
  for (const Upload& upload : uploads) {
    if (!copy_mapped(context.file_reader(), {upload.destination, &context}, upload.source->file_place()))
      staged.push_back(upload);
  }
  if (!staged.empty()) context.upload_ring().upload(staged);
}

TaskPtr start_job(std::function<bool()> is_ready, std::function<void()> job) {
  Worker& worker = Worker::for_copies();
  worker.drain(max_copies_in_flight - 1);
  return worker.submit(std::move(is_ready), std::move(job));
}

}  // namespace

BufferPtr upload(Context& context, const TypedSource& source) {
  const WaitScope scope;
  const Place destination = new_place(context, MemorySpace::Device, source.size_bytes());
  if (has_nothing_to_copy(destination)) {
    // Nothing to copy; the bytes are only counted.
  } else if (is_array(destination)) {
    const TraceSpan span("copy", [&] { return upload_name(context, destination.size_bytes); });
    fill_array(destination, source.type, *source.source);
  } else {
    fill(context, std::array{Upload{destination, source.source}});
  }
  count_upload(destination);
  return destination.buffer;
}

std::vector<BufferPtr> upload(Context& context, std::span<const TypedSource> sources) {
  const WaitScope scope;
  std::vector<BufferPtr> buffers(sources.size());
  if (keeps_arrays(context)) {
    std::ranges::transform(sources, buffers.begin(), [&](const TypedSource& each) { return upload(context, each); });
    return buffers;
  }
  // No slabs under a memory limit: freeing one part of a slab releases no memory.
  if (!context.pool().has_limit()) cut_from_slabs(context, sources, buffers);
  std::vector<Upload> uploads;
  for (std::size_t i = 0; i < sources.size(); ++i) {
    if (!buffers[i]) buffers[i] = new_place(context, MemorySpace::Device, sources[i].size_bytes()).buffer;
    const Place place = place_of(context, buffers[i]);
    if (!has_nothing_to_copy(place)) uploads.push_back({place, sources[i].source});
  }
  if (!uploads.empty()) fill(context, uploads);
  for (const BufferPtr& buffer : buffers) count_upload(place_of(context, buffer));
  return buffers;
}

std::vector<BufferPtr> upload(Context& context, std::span<const TensorType> types,
                              std::span<const Production> productions) {
  const WaitScope scope;
  may_block();
  // An array is made in one go, from all of its bytes.
  const MemorySpace space = keeps_arrays(context) ? MemorySpace::Host : MemorySpace::Device;
  std::vector<Place> places;
  for (const TensorType& type : types) places.push_back(new_place(context, space, byte_size(type.shape, type.dtype)));
  for (const Production& production : context.properties().holds_values ? productions : productions.first(0)) {
    std::vector<Place> staged;
    std::deque<MemorySource> sources;
    std::vector<Upload> uploads;
    std::vector<std::byte*> memory;
    for (const auto& [buffer, offset_bytes, size_bytes] : production.stretches) {
      const Place destination{places[buffer].part(offset_bytes, size_bytes), &context};
      const bool is_on_host = destination.buffer->is_on_host();
      const Place& filled =
          is_on_host ? destination : staged.emplace_back(new_place(context, MemorySpace::Host, size_bytes));
      filled.buffer->wait_to_write();
      memory.push_back(filled.bytes().data());
      if (!is_on_host) uploads.push_back({destination, &sources.emplace_back(filled.bytes())});
    }
    production.produce(memory);
    if (!uploads.empty()) fill(context, uploads);
  }
  std::vector<BufferPtr> buffers;
  for (const Place& place : places) {
    count_upload(place);
    buffers.push_back(space == MemorySpace::Device ? place.buffer
                                                   : copy(place, types[buffers.size()], context, MemorySpace::Device));
  }
  return buffers;
}

void download(ByteSink& sink, const Place& source) {
  if (!has_nothing_to_copy(source)) {
    const WaitScope scope;
    expect_wait(source);
    source.buffer->wait_to_read();
    const TraceSpan span("copy", [&] {
      return formatted("{} from {}", format_bytes(static_cast<double>(source.size_bytes)),
                       source.context->device().name());
    });
    if (source.buffer->is_on_host() || is_array(source)) {
      write_in_pieces(sink, on_host(source).bytes());
    } else if (copy_mapped(source.context->file_writer(), source, sink.next_place())) {
      source.context->counters().mapped_write_bytes += static_cast<std::int64_t>(source.size_bytes);
      sink.skip(source.size_bytes);
    } else {
      source.context->download_ring().download(sink, source);
    }
  }
  count_download(source);
}

BufferPtr copy(const Place& source, const TensorType& type, Context& context, MemorySpace space) {
  const Place destination = new_place(context, space, source.size_bytes);
  copy_to(destination, source, type);
  return destination.buffer;
}

BufferPtr start_copy(const Place& source, const TensorType& type, Context& context, MemorySpace space, Stream& stream,
                     std::shared_ptr<const void> keeper, std::function<void()> check) {
  const WaitScope scope;
  if (is_direct(source, context, space)) {
    stream.throttle();
    const Place destination = place_of(context, context.allocate(source.size_bytes, &stream, space));
    queue_direct_copy(destination, source, stream);
    count_download(source);
    count_upload(destination);
    return destination.buffer;
  }
  // A dry run belongs to one thread, so its copies cannot go to the worker.
  if (!source.context->properties().holds_values || !context.properties().holds_values)
    return copy(source, type, context, space);

  const Stream* writer = space == MemorySpace::Device ? &context.streams().for_uploads() : nullptr;
  const std::shared_ptr<Buffer> buffer = context.allocate(source.size_bytes, writer, space);
  buffer->pending_copy = start_job(
      [from = source.buffer, buffer] { return from->is_readable() && buffer->is_writable(); },
      [source, type, destination = place_of(context, buffer), keeper = std::move(keeper), check = std::move(check)] {
        if (check) check();
        copy_to(destination, source, type);
      });
  stream.add_task(buffer->pending_copy);
  return buffer;
}

BufferPtr copy_for_kernels(const Place& source, const TensorType& type, Stream& stream) {
  Context& context = *source.context;
  return is_direct(source, context, MemorySpace::Device)
             ? start_copy(source, type, context, MemorySpace::Device, stream)
             : copy(source, type, context, MemorySpace::Device);
}

TaskPtr start_reading(const Place& source, std::function<void()> job) {
  return start_job([buffer = source.buffer] { return buffer->is_readable(); }, std::move(job));
}

}  // namespace tenure::runtime
