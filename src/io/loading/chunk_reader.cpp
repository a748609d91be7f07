#include "io/loading/chunk_reader.hpp"

#include <algorithm>
#include <atomic>
#include <deque>
#include <mutex>
#include <numeric>

#include "base/error.hpp"
#include "base/escape.hpp"
#include "io/chunks/chunk_grid.hpp"
#include "io/loading/payload_source.hpp"
#include "library/core/tensor_nodes.hpp"
#include "runtime/memory/serial_lock.hpp"
#include "runtime/threads/thread_pool.hpp"
#include "runtime/threads/waiting.hpp"
#include "runtime/trace.hpp"

namespace tenure::io {
namespace {

using streaming::Box;
using streaming::Range;
using Request = streaming::ChunkedElements::Request;

/// The last few chunks of which a read took only a part, for the next read to go on with. All files share them, so
/// that their number does not grow with that of the tensors.
class PartlyReadChunks {
 public:
  using Bytes = std::shared_ptr<const std::byte>;

  static PartlyReadChunks& all() {
    static PartlyReadChunks& chunks = *new PartlyReadChunks();
    return chunks;
  }

  Bytes find(const void* reader, const Shape& position) {
    const std::lock_guard lock(mutex_);
    const auto found = std::ranges::find_if(
        kept_, [&](const Kept& kept) { return kept.reader == reader && kept.position == position; });
    return found != kept_.end() ? found->bytes : nullptr;
  }

  void keep(const void* reader, const Shape& position, Bytes bytes, std::size_t size_bytes) {
    const std::lock_guard lock(mutex_);
    kept_.push_back({reader, position, std::move(bytes), size_bytes});
    // Two files that are read side by side each keep one, however large it is.
    const auto total_bytes = [&] {
      return std::accumulate(kept_.begin(), kept_.end(), std::size_t{0},
                             [](std::size_t sum, const Kept& kept) { return sum + kept.size_bytes; });
    };
    while (kept_.size() > max_count || (kept_.size() > 2 && total_bytes() > max_bytes)) kept_.pop_front();
  }

  void forget(const void* reader) {
    const runtime::WaitScope scope;
    const std::lock_guard lock(mutex_);
    std::erase_if(kept_, [&](const Kept& kept) { return kept.reader == reader; });
  }

 private:
  static constexpr std::size_t max_count = 256;
  static constexpr std::size_t max_bytes = std::size_t{32} << 20;

  struct Kept {
    const void* reader;
    Shape position;
    Bytes bytes;
    std::size_t size_bytes;
  };

  std::mutex mutex_;
  std::deque<Kept> kept_;
};

/// What a request takes of one chunk.
struct Overlap {
  std::byte* to = nullptr;
  Shape to_strides = {};
  std::int64_t from_bytes = 0;
  Shape from_strides = {};
  Shape extents = {};
};

class ChunkReader final : public streaming::ChunkedElements {
 public:
  ChunkReader(Member member, Payload payload, const LoadOptions& options)
      : member_(std::move(member)),
        payload_(std::move(payload)),
        grid_(*payload_.grid),
        progress_(options.progress),
        allows_one_piece_(options.mode == LoadMode::StreamIfLarge),
        element_bytes_(itemsize(payload_.array.dtype)),
        chunk_bytes_(byte_size(grid_.chunk_shape, payload_.array.dtype)),
        chunk_strides_(byte_strides(grid_.chunk_shape, element_bytes_)),
        clipped_shape_(grid_.chunk_shape) {
    for (std::size_t axis = 0; axis < clipped_shape_.size(); ++axis)
      clipped_shape_[axis] = std::min(clipped_shape_[axis], payload_.array.shape[axis]);
  }
  ChunkReader(const ChunkReader&) = delete;
  ChunkReader& operator=(const ChunkReader&) = delete;
  ~ChunkReader() override {
    if (has_kept_) PartlyReadChunks::all().forget(this);
  }

  const Shape& chunk_shape() const override { return clipped_shape_; }
  bool allows_one_piece() const override { return allows_one_piece_; }
  std::string name() const override { return name_for_people(member_); }

  void check_unchanged() const override {
    member_.file->check_unchanged();
    try {
      grid_.check_unchanged();
    } catch (const BadContent& cause) {
      reject_member(member_, cause.what());
    }
  }

  void read_boxes(std::span<const Request> requests) const override {
    // A task is one of the chunks that one request touches. They are numbered, and not listed, since they may be very
    // many.
    std::vector<std::int64_t> ends;
    for (const Request& request : requests)
      ends.push_back((ends.empty() ? 0 : ends.back()) + element_count(touched_counts(request.box)));
    constexpr std::size_t max_scratch_bytes = std::size_t{2} << 30;
    const std::size_t workers = std::min(
        {runtime::thread_count(), static_cast<std::size_t>(ends.back()), 1 + max_scratch_bytes / chunk_bytes_});
    std::atomic<std::int64_t> next = 0;
    const auto serve = [&](std::size_t /*worker*/) {
      Worker worker;
      try {
        for (std::int64_t task = next++; task < ends.back(); task = next++) {
          runtime::poll();
          const auto own = static_cast<std::size_t>(std::ranges::upper_bound(ends, task) - ends.begin());
          serve_chunk(touched_chunk(requests[own].box, task - (own == 0 ? 0 : ends[own - 1])), requests, own, worker);
        }
      } catch (...) {
        next = ends.back();
        throw;
      }
    };
    try {
      runtime::parallel_for(workers, serve);
    } catch (const BadContent& cause) {
      check_unchanged();
      reject_member(member_, cause.what());
    }
  }

 private:
  struct Worker {
    Scratch scratch;
    std::shared_ptr<HostBytes> chunk;
  };

  /// How many chunks a box has elements in, along each axis. A long step passes over some.
  Shape touched_counts(const Box& box) const {
    Shape counts;
    for (const Range& range : box) {
      const std::int64_t extent = grid_.chunk_shape[counts.size()];
      counts.push_back(range.step >= extent ? range.extent : range.last() / extent - range.start / extent + 1);
    }
    return counts;
  }

  Shape touched_chunk(const Box& box, std::int64_t number) const {
    Shape position = index_at(number, touched_counts(box));
    for (std::size_t axis = 0; axis < box.size(); ++axis) {
      const std::int64_t extent = grid_.chunk_shape[axis];
      position[axis] = (box[axis].start + position[axis] * std::max(box[axis].step, extent)) / extent;
    }
    return position;
  }

  std::optional<Overlap> overlap_of(const Request& request, const Shape& position) const {
    const auto first_from = [](const Range& range, std::int64_t index) {
      return std::min(ceil_div(std::max<std::int64_t>(index - range.start, 0), range.step), range.extent);
    };
    for (std::size_t axis = 0; axis < position.size(); ++axis) {
      const std::int64_t extent = grid_.chunk_shape[axis];
      if (request.box[axis].last() < position[axis] * extent ||
          request.box[axis].start >= (position[axis] + 1) * extent)
        return std::nullopt;
    }
    Overlap overlap{request.elements, byte_strides(streaming::extents_of(request.box), element_bytes_)};
    for (std::size_t axis = 0; axis < position.size(); ++axis) {
      const Range& range = request.box[axis];
      const std::int64_t start = position[axis] * grid_.chunk_shape[axis];
      const std::int64_t first = first_from(range, start);
      overlap.extents.push_back(first_from(range, start + grid_.chunk_shape[axis]) - first);
      if (overlap.extents.back() == 0) return std::nullopt;
      overlap.to += first * overlap.to_strides[axis];
      overlap.from_bytes += (range.start + first * range.step - start) * chunk_strides_[axis];
      overlap.from_strides.push_back(overlap.extents.back() == 1 ? 0 : range.step * chunk_strides_[axis]);
    }
    return overlap;
  }

  bool is_whole_and_packed(const Overlap& overlap) const {
    for (std::size_t axis = 0; axis < overlap.extents.size(); ++axis) {
      if (overlap.extents[axis] > 1 && overlap.to_strides[axis] != chunk_strides_[axis]) return false;
    }
    return overlap.extents == grid_.chunk_shape;
  }

  /// Gives a chunk to all the requests that touch it, unless one before `own` does, whose task then has it.
  void serve_chunk(const Shape& position, std::span<const Request> requests, std::size_t own, Worker& worker) const {
    std::vector<Overlap> overlaps;
    std::int64_t taken = 0;
    for (std::size_t i = 0; i < requests.size(); ++i) {
      std::optional<Overlap> overlap = overlap_of(requests[i], position);
      if (!overlap) continue;
      if (i < own) return;
      taken += element_count(overlap->extents);
      overlaps.push_back(*std::move(overlap));
    }
    PartlyReadChunks::Bytes chunk;
    if (overlaps.size() > 1 || !is_whole_and_packed(overlaps[0])) {
      chunk = decoded_apart(position, taken < elements_in(position), worker);
    } else if (decode(position, {overlaps[0].to, chunk_bytes_}, worker.scratch)) {
      overlaps.clear();
    }
    const auto* fill = reinterpret_cast<const std::byte*>(grid_.fill_value.data());
    const Shape no_strides = Shape::filled(position.size(), 0);
    for (const Overlap& overlap : overlaps) {
      copy_strided(overlap.to, overlap.to_strides, chunk ? chunk.get() + overlap.from_bytes : fill,
                   chunk ? overlap.from_strides : no_strides, overlap.extents, element_bytes_);
    }
    if (progress_) progress_(static_cast<std::uint64_t>(taken) * element_bytes_);
  }

  /// The elements of the chunk that are within the array.
  std::int64_t elements_in(const Shape& position) const {
    std::int64_t count = 1;
    for (std::size_t axis = 0; axis < position.size(); ++axis)
      count *= std::min(grid_.chunk_shape[axis], payload_.array.shape[axis] - position[axis] * grid_.chunk_shape[axis]);
    return count;
  }

  /// Null if the chunk is missing.
  PartlyReadChunks::Bytes decoded_apart(const Shape& position, bool is_partly_taken, Worker& worker) const {
    if (PartlyReadChunks::Bytes kept = has_kept_ ? PartlyReadChunks::all().find(this, position) : nullptr) return kept;
    if (!worker.chunk) worker.chunk = std::make_shared<HostBytes>();
    const std::span<std::byte> room = worker.chunk->room_for(chunk_bytes_);
    if (!decode(position, room, worker.scratch)) return nullptr;
    PartlyReadChunks::Bytes chunk(worker.chunk, room.data());
    if (is_partly_taken) {
      has_kept_ = true;
      PartlyReadChunks::all().keep(this, position, chunk, chunk_bytes_);
      worker.chunk.reset();
    }
    return chunk;
  }

  /// False if the chunk is missing.
  bool decode(const Shape& position, std::span<std::byte> chunk, Scratch& scratch) const {
    const runtime::TraceSpan span("read", [&] { return "decode " + format_bytes(static_cast<double>(chunk_bytes_)); });
    if (grid_.read_chunk(position, chunk, scratch)) {
      decode_elements(payload_.array, chunk);
      return true;
    }
    if (grid_.fill_value.empty()) fail<BadContent>("a chunk is missing, and its fill value is not supported");
    return false;
  }

  const Member member_;
  const Payload payload_;
  const ChunkGrid& grid_;
  const Progress progress_;
  const bool allows_one_piece_;
  const std::size_t element_bytes_;
  const std::size_t chunk_bytes_;
  const Shape chunk_strides_;
  Shape clipped_shape_;
  mutable std::atomic<bool> has_kept_ = false;
};

}  // namespace

std::shared_ptr<const streaming::ChunkedElements> chunk_reader(const Member& member, const Payload& payload,
                                                               const LoadOptions& options) {
  return std::make_shared<const ChunkReader>(member, payload, options);
}

Tensor copy_of(const streaming::ChunkedElements& elements, DType dtype, const Shape& shape, runtime::Context& context) {
  context.check_dtype(dtype);
  const runtime::SerialLock turn(context);
  elements.check_unchanged();
  const runtime::BufferPtr buffer =
      streaming::upload_boxes(context, elements, dtype, std::array{streaming::whole_box(shape)})[0];
  elements.check_unchanged();
  return core::wrap(graph::make_input(context, dtype, shape, buffer));
}

}  // namespace tenure::io
