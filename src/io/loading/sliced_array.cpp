// Arrays of other libraries, which are copied or streamed a slice at a time.

#include <algorithm>

#include "base/error.hpp"
#include "base/escape.hpp"
#include "io/chunks/chunk_grid.hpp"
#include "io/loading/chunk_reader.hpp"
#include "io/loading/payload_source.hpp"
#include "library/core/tensor_nodes.hpp"
#include "library/streaming/streamer.hpp"
#include "runtime/threads/waiting.hpp"
#include "tenure/creation.hpp"
#include "tenure/io.hpp"

namespace tenure {
namespace {

class SlicedElements final : public streaming::ChunkedElements {
 public:
  SlicedElements(SlicedArray array, const LoadOptions& options)
      : array_(std::move(array)),
        progress_(options.progress),
        allows_one_piece_(options.mode == LoadMode::StreamIfLarge) {
    if (array_.chunks.empty()) array_.chunks = Shape::filled(array_.shape.size(), 1);
    for (std::size_t axis = 0; axis < array_.shape.size(); ++axis)
      array_.chunks[axis] = std::clamp<std::int64_t>(array_.chunks[axis], 1, array_.shape[axis]);
  }

  const Shape& chunk_shape() const override { return array_.chunks; }
  void check_unchanged() const override {}
  bool allows_one_piece() const override { return allows_one_piece_; }
  std::string name() const override { return escaped(array_.name); }

  void read_boxes(std::span<const Request> requests) const override {
    const runtime::InterruptibleLock lock(mutex_);
    // The other library makes a copy of each slice, so they are kept small.
    constexpr std::size_t slab_bytes = std::size_t{64} << 20;
    for (const Request& request : requests) {
      std::byte* next = request.elements;
      for (const streaming::Box& slab : streaming::slabs_of(request.box, array_.chunks, array_.dtype, slab_bytes)) {
        runtime::poll();
        Shape starts;
        Shape steps;
        for (const streaming::Range& range : slab) {
          starts.push_back(range.start);
          steps.push_back(range.step);
        }
        const Shape extents = streaming::extents_of(slab);
        const std::span elements(next, byte_size(extents, array_.dtype));
        array_.read(starts, extents, steps, elements);
        io::decode_elements({.dtype = array_.dtype}, elements);
        if (progress_) progress_(elements.size());
        next += elements.size();
      }
    }
  }

 private:
  SlicedArray array_;
  const Progress progress_;
  const bool allows_one_piece_;
  mutable std::timed_mutex mutex_;
};

}  // namespace

Tensor load(SlicedArray array, const LoadOptions& options) {
  const runtime::WaitScope scope;
  check_shape("load", array.shape);
  if (!array.read) fail<ValueError>("load: the array has no function that reads it");
  if (!array.chunks.empty() && array.chunks.size() != array.shape.size())
    fail<ValueError>("load: chunks of shape {} do not suit an array of shape {}", to_string(array.chunks),
                     to_string(array.shape));
  if (options.mode == LoadMode::Shared) fail<ValueError>("load: only a file can be shared; copy or stream the array");
  const DType dtype = array.dtype;
  const Shape shape = array.shape;
  if (element_count(shape) == 0) return zeros(shape, {.dtype = dtype, .device = options.device});
  runtime::Context& context = core::context_for(options.device);
  const auto elements = std::make_shared<const SlicedElements>(std::move(array), options);
  return options.mode == LoadMode::Copy ? io::copy_of(*elements, dtype, shape, context)
                                        : streaming::streamed_tensor(context, dtype, shape, elements);
}

}  // namespace tenure
