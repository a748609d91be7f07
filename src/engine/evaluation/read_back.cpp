#include "engine/evaluation/read_back.hpp"

#include <algorithm>

#include "engine/evaluation/evaluate.hpp"
#include "engine/evaluation/host_gather.hpp"
#include "engine/evaluation/pending_checks.hpp"
#include "engine/evaluation/record.hpp"
#include "engine/evaluation/streamer.hpp"
#include "engine/graph/host_copies.hpp"
#include "runtime/line_profile.hpp"
#include "runtime/memory/host_memory.hpp"
#include "runtime/memory/serial_lock.hpp"
#include "runtime/threads/waiting.hpp"

namespace tenure::engine {
namespace {

using graph::HostCopies;
using graph::NodePtr;
using runtime::Place;

/// Enough for the corners of an abridged tensor of rank 4.
constexpr std::size_t max_parts = 16;

bool is_in_order(const graph::Node& node) { return ir::is_packed(node.shape(), graph::layout_of(node)); }

/// What a pending copy is a copy of, if that is in memory and in order; else the node. Reading one element makes no
/// kernel.
NodePtr original_of(const NodePtr& node) {
  if (node->operation.kind != ir::NodeKind::Elementwise || node->operation.op != ir::Op::Copy) return node;
  const runtime::InterruptibleLock lock(node->context.evaluation_mutex());
  const NodePtr& input = node->inputs[0];
  const bool is_at_hand = input && input->size == node->size && graph::base_of(input)->buffer && is_in_order(*input);
  return is_at_hand ? input : node;
}

/// The node's elements within all of its base's. They must be in order.
Place part_of(const Place& whole, const graph::Node& node) {
  const auto offset_bytes = static_cast<std::size_t>(graph::layout_of(node).offset) * itemsize(node.dtype());
  return {whole.part(offset_bytes, node.size_bytes()), whole.context};
}

/// `node` is an original. Another thread's evaluation can change what that is, so each read asks only once.
Elements locate_original(const NodePtr& node) {
  const bool reads_base = is_in_order(*node) && (node->size == graph::base_of(node)->size || buffer_of(node));
  const NodePtr packed = reads_base ? node : record_copy(node);
  evaluate({&packed, 1});
  return {part_of(runtime::place_of(node->context, buffer_of(packed)), *packed), graph::base_of(packed)};
}

void count_readback(const graph::Node& node) {
  ++node.context.counters().readbacks;
  if (node.size == 1) ++node.context.counters().scalar_syncs;
}

/// One read of a node. Only making it, and `locate`, take the evaluation lock.
class Reading {
 public:
  explicit Reading(const NodePtr& wanted) : node_(original_of(wanted)) {
    graph::Node& base = *graph::base_of(node_);
    const runtime::InterruptibleLock lock(base.context.evaluation_mutex());
    const int past_writers = base.past_writers;
    if (base.is_volatile() || !base.context.properties().holds_values) return;
    if (base.space != MemorySpace::Device || base.size == 0 || base.is_spilled()) {
      own_place_ = runtime::place_of(base.context, base.buffer);
      return;
    }
    if (!base.host_copies || base.host_copies->past_writers != past_writers)
      base.host_copies = std::make_shared<HostCopies>(past_writers);
    copies_ = base.host_copies;
  }

  bool is_kept() const { return copies_ != nullptr; }
  Elements locate() const { return locate_original(node_); }

  std::optional<Elements> find() const {
    if (own_place_) {
      own_place_->buffer->wait_to_read();
      return select(*own_place_);
    }
    if (!copies_) return std::nullopt;
    const runtime::InterruptibleLock lock(copies_->mutex);
    return find_copy();
  }

  Elements fetch(const Elements& source) const {
    if (!copies_) return {download(source.place)};
    const runtime::InterruptibleLock lock(copies_->mutex);
    if (std::optional<Elements> found = find_copy()) return *found;

    const bool is_whole = graph::is_whole(*node_);
    // The host's own device needs no copy. Yet a small part gets one, since that can be kept at no cost to the device.
    const bool is_in_place = source.place.buffer->is_on_host() && (is_whole || !is_small());
    Elements elements = is_in_place ? use_in_place(source) : Elements{download(source.place)};
    if (is_whole) {
      keep_whole(elements.place);
    } else if (!is_in_place && !node_->is_streamed()) {
      keep_part(elements.place);
    }
    return elements;
  }

  /// A streamed value stays streamed, so that no limit can decide how later sums over it round.
  Elements stream_to_host() const {
    runtime::Context& context = node_->context;
    const Place copy = runtime::place_of(context, context.allocate(node_->size_bytes(), nullptr, MemorySpace::Host));
    copy.buffer->wait_to_write();
    runtime::MemorySink sink(copy.bytes().data());
    streamer().write(node_, sink);
    count_readback(*node_);
    if (copies_ && graph::is_whole(*node_)) {
      const runtime::InterruptibleLock lock(copies_->mutex);
      keep_whole(copy);
    }
    return {copy};
  }

 private:
  bool is_small() const { return node_->size_bytes() <= runtime::quick_copy_bytes; }

  Elements select(const Place& whole) const {
    if (!is_in_order(*node_)) return {gather_on_host(whole, *node_)};
    const bool is_own = own_place_ || whole.buffer->space() == MemorySpace::Device;
    return {part_of(whole, *node_), is_own ? graph::base_of(node_) : nullptr};
  }

  std::optional<Elements> find_copy() const {
    if (const std::optional<Place>& whole = copies_->whole) {
      // On the host's own device, a kernel gathers faster.
      if (whole->buffer->space() != MemorySpace::Device || is_in_order(*node_) || is_small()) return select(*whole);
    }
    const ir::Layout layout = graph::layout_of(*node_);
    for (const HostCopies::CachedView& part : copies_->parts) {
      if (part.shape == node_->shape() && part.layout == layout) return Elements{part.elements};
    }
    return std::nullopt;
  }

  Place download(const Place& source) const {
    runtime::Context& context = node_->context;
    Place copy = runtime::place_of(context, runtime::copy(source, node_->type(), context, MemorySpace::Host));
    count_readback(*node_);
    return copy;
  }

  Elements use_in_place(const Elements& source) const {
    source.place.buffer->wait_to_read();
    if (copies_->whole) return source;
    node_->context.counters().downloaded_bytes += static_cast<std::int64_t>(source.place.size_bytes);
    runtime::add_to_profile({.downloaded_bytes = static_cast<std::int64_t>(source.place.size_bytes)});
    count_readback(*node_);
    return source;
  }

  void keep_whole(const Place& elements) const {
    copies_->whole = elements;
    graph::base_of(node_)->is_on_host = true;
    copies_->parts.clear();
  }

  /// The parts together take no more memory than the whole would, or than the latest does.
  void keep_part(const Place& elements) const {
    std::deque<HostCopies::CachedView>& parts = copies_->parts;
    std::size_t total_bytes = elements.size_bytes;
    for (const HostCopies::CachedView& part : parts) total_bytes += part.elements.size_bytes;
    while (!parts.empty() && (parts.size() == max_parts || total_bytes > graph::base_of(node_)->size_bytes())) {
      total_bytes -= parts.front().elements.size_bytes;
      parts.pop_front();
    }
    parts.push_back({node_->shape(), graph::layout_of(*node_), elements});
  }

  NodePtr node_;
  /// Of a base that the host can read as it is.
  std::optional<Place> own_place_;
  /// Null where nothing may be kept.
  std::shared_ptr<HostCopies> copies_;
};

}  // namespace

Elements locate(const NodePtr& wanted) { return locate_original(original_of(wanted)); }

std::optional<Elements> find_on_host(const NodePtr& wanted) { return Reading(wanted).find(); }

Elements read_back(const NodePtr& wanted) {
  const runtime::WaitScope scope;
  const Reading reading(wanted);
  const auto checked = [&](Elements elements) {
    check_indices(*wanted);
    wanted->context.check_values_may_leave();
    return elements;
  };
  if (std::optional<Elements> found = reading.find()) return checked(*std::move(found));
  if (wanted->is_streamed()) prepare_to_read({wanted});
  if (wanted->is_streamed()) return checked(reading.stream_to_host());

  const runtime::SerialLock turn(wanted->context);
  const Elements source = reading.locate();
  check_indices(*wanted);
  Elements elements = reading.fetch(source);
  wanted->context.check_values_may_leave();
  return elements;
}

runtime::TaskPtr start_read_back(const NodePtr& wanted) {
  const Reading reading(wanted);
  if (!reading.is_kept() || wanted->context.properties().is_host) return nullptr;
  const Elements source = reading.locate();
  return runtime::start_reading(source.place, [reading, source] { reading.fetch(source); });
}

void read_once(const NodePtr& wanted, runtime::ByteSink& sink) {
  const runtime::WaitScope scope;
  const std::optional<Elements> found = find_on_host(wanted);
  if (!found && wanted->is_streamed()) {
    // A pipe cannot take anything back. Otherwise a refusal should come before the checks' pass.
    if (!sink.can_write_ahead()) check_indices(*wanted);
    streamer().write(wanted, sink);
    check_indices(*wanted);
    return count_readback(*wanted);
  }
  const Elements source = found ? *found : locate(wanted);
  check_indices(*wanted);
  if (found) return runtime::write_in_pieces(sink, source.place.bytes());
  runtime::download(sink, source.place);
  count_readback(*wanted);
}

}  // namespace tenure::engine
