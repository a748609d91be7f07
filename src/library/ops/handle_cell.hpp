#pragma once

#include <mutex>

#include "base/error.hpp"
#include "base/spin_lock.hpp"
#include "library/core/placing.hpp"
#include "library/ops/alias.hpp"
#include "library/ops/sharing.hpp"
#include "runtime/threads/waiting.hpp"
#include "tenure/detail/handle.hpp"

// What a Handle is made of.

namespace tenure {

struct Handle::Cell {
  explicit Cell(graph::NodePtr node)
      : shape(node->shape()), dtype(node->dtype()), place(&node->context), value(core::wrap(std::move(node))) {}
  Cell(const Cell&) = delete;
  Cell& operator=(const Cell&) = delete;

  ~Cell() {
    if (gpu_bytes != 0) core::automatic_gpu_bytes -= gpu_bytes;
  }

  /// That of `value`.
  runtime::Context& context() const { return *place.load(std::memory_order_relaxed); }

  Tensor read() {
    runtime::check_not_forked_in_use();
    const std::lock_guard lock(value_mutex);
    return core::wrap(core::node_of(value));
  }

  /// The value's node, which may be deleted, and whether there is a spare.
  std::pair<graph::NodePtr, bool> read_with_spare() {
    const std::lock_guard lock(value_mutex);
    return {TensorAccess::node(value), spare != nullptr};
  }

  bool is_deleted() {
    runtime::check_not_forked_in_use();
    const std::lock_guard lock(value_mutex);
    return TensorAccess::node(value)->is_deleted;
  }

  /// A dry run is followed by the real run, which would make the change a second time.
  void check_not_in_dry_run(std::string_view action) const {
    if (runtime::is_dry_run() && context().properties().holds_values)
      fail<DeviceError>("{}: a dry run cannot change a tensor on {}", action, context().device().name());
  }

  /// Needs `writer_mutex`. The old value is destroyed after `value_mutex` is released.
  void replace(const Tensor& newer, graph::NodePtr new_spare = nullptr) {
    const Tensor older = value;
    {
      const std::lock_guard lock(value_mutex);
      value = newer;
      spare.swap(new_spare);
      place.store(&TensorAccess::node(value)->context, std::memory_order_relaxed);
    }
    if (is_automatic) count_gpu_bytes();
  }

  /// These three are for an automatic cell, and need `writer_mutex`.
  [[gnu::visibility("hidden")]] void count_gpu_bytes();
  [[gnu::visibility("hidden")]] void move_to(runtime::Context& target);
  /// It leaves no spare.
  [[gnu::visibility("hidden")]] void move_to_host();

  /// Needs `writer_mutex`. Lends the value's memory to another library. If the borrower must not have the current
  /// buffer, the value is first copied to a new one. It is hidden because a nested class would otherwise be exported
  /// with the one around it.
  [[gnu::visibility("hidden")]] std::shared_ptr<const ops::Loan> lend();

  /// Needs `writer_mutex`. Whether another library shares the value's memory.
  bool is_shared() const { return core::node_of(value)->is_volatile(); }
  /// Needs `writer_mutex`. Makes later work on the shared memory wait for what the other library has queued.
  void follow_other_libraries() const {
    ops::note_others_work(context(), *engine::resident_buffer(core::node_of(value)));
  }

  const Shape shape;
  const DType dtype;
  std::atomic<runtime::Context*> place;
  /// The element count of the first handle. For another library's strided memory, `value` is larger, since it includes
  /// the gaps.
  std::int64_t own_elements = element_count(shape);
  /// Held through a whole assignment. Its holder may read `value` without `value_mutex`.
  std::timed_mutex writer_mutex;
  /// Held only to copy or to replace `value`, or to access a few of its elements, so a reader never waits for long.
  SpinLock value_mutex;
  Tensor value;
  void* owner = nullptr;

  /// Whether the value moves to where the calls on it run. It is set before a second thread can see the cell.
  bool is_automatic = false;
  bool is_listed = false;
  core::Residence residence;
  /// The same value on the device that it has moved from, until the next assignment. It is guarded as `value` is.
  graph::NodePtr spare;
  /// Its part of `core::automatic_gpu_bytes`.
  std::int64_t gpu_bytes = 0;
};

struct HandleAccess {
  using Cell = Handle::Cell;

  static Cell& cell(const Handle& x) { return *x.cell_; }
};

struct Handle::View {
  View(ops::Alias&& part, bool is_writable = true) : part(std::move(part)), is_writable(is_writable) {}

  /// Another part of the same cell, which is read in the same way.
  View moved_to(ops::Alias&& other) const {
    View view(std::move(other), is_writable);
    view.element = element;
    view.component = component;
    return view;
  }

  /// Its positions count in elements of `element`, or else in the cell's own.
  ops::Alias part;
  bool is_writable;
  /// Whether this is the first handle of its cell.
  bool owns_cell = false;
  /// The dtype that the cell's bytes are read as, if it is not their own.
  std::optional<DType> element = std::nullopt;
  /// 0 or 1 for the real or the imaginary part of each element.
  std::optional<int> component = std::nullopt;
};

namespace ops {

/// False if each axis's stride exceeds the reach of all axes with smaller strides. A sliding window fails that test.
bool may_overlap_itself(const Alias& part);

void move_automatic_arrays_to_host();

}  // namespace ops
}  // namespace tenure
