#include "tenure/detail/handle.hpp"

#include <algorithm>
#include <mutex>
#include <utility>

#include "base/error.hpp"
#include "engine/evaluation/pending_checks.hpp"
#include "library/ops/alias.hpp"
#include "library/ops/selection.hpp"
#include "library/ops/sharing.hpp"
#include "runtime/threads/waiting.hpp"
#include "tenure/elementwise.hpp"
#include "tenure/manipulation.hpp"

namespace tenure {

struct Handle::Cell {
  explicit Cell(const Tensor& value)
      : shape(value.shape()), dtype(value.dtype()), context(core::context_of(value)), value(value) {}

  /// The value may have been deleted.
  Tensor peek() {
    runtime::check_not_forked_in_use();
    const std::lock_guard lock(value_mutex);
    return value;
  }

  Tensor read() {
    Tensor now = peek();
    if (now.is_deleted()) core::fail_deleted();
    return now;
  }

  /// A dry run is followed by the real run, which would make the change a second time.
  void check_not_in_dry_run(std::string_view action) const {
    if (runtime::is_dry_run() && context.properties().holds_values)
      fail<DeviceError>("{}: a dry run cannot change a tensor on {}", action, context.device().name());
  }

  /// Needs `writer_mutex`. The old value is destroyed after `value_mutex` is released.
  void replace(const Tensor& newer) {
    const Tensor older = value;
    const std::lock_guard lock(value_mutex);
    value = newer;
  }

  /// Needs `writer_mutex`. Lends the value's memory to another library. If the borrower must not have the current
  /// buffer, the value is first copied to a new one. It is hidden because a nested class would otherwise be exported
  /// with the one around it.
  [[gnu::visibility("hidden")]] std::shared_ptr<const ops::Loan> lend();

  /// Needs `writer_mutex`. Whether another library shares the value's memory.
  bool is_shared() const { return core::node_of(value)->is_volatile(); }
  /// Needs `writer_mutex`. Makes later work on the shared memory wait for what the other library has queued.
  void follow_other_libraries() const {
    ops::note_others_work(context, *engine::resident_buffer(core::node_of(value)));
  }

  const Shape shape;
  const DType dtype;
  runtime::Context& context;
  /// The element count of the first handle. For another library's strided memory, `value` is larger, since it includes
  /// the gaps.
  std::int64_t own_elements = element_count(shape);
  /// Held through a whole assignment. Its holder may read `value` without `value_mutex`.
  std::timed_mutex writer_mutex;
  /// Held only to copy or to replace `value`, so a reader never waits for long.
  std::mutex value_mutex;
  Tensor value;
};

struct Handle::View {
  ops::Alias part;
  bool is_writable = true;
};

namespace {

/// Copies a view of part of a tensor, or shared memory. A view would keep all of its base alive, and force the next
/// assignment to the base to copy it.
Tensor independent(const Tensor& value) {
  const graph::NodePtr& node = core::node_of(value);
  const graph::Node& base = *graph::base_of(node);
  // A foreign buffer starts a little before its tensor, so as to be aligned.
  const auto slack = base.is_foreign ? runtime::allocation_alignment_bytes / itemsize(base.dtype()) : 0;
  const bool is_copied = node->is_volatile() || node->size + static_cast<std::int64_t>(slack) < base.size;
  return is_copied ? core::wrap(engine::record_copy(node)) : value;
}

bool is_broadcast(const ops::Alias& part) {
  for (std::size_t axis = 0; axis < part.shape.size(); ++axis) {
    if (part.shape[axis] > 1 && part.layout.stride(axis) == 0) return element_count(part.shape) > 0;
  }
  return false;
}

/// False if each axis's stride exceeds the reach of all axes with smaller strides. A sliding window fails that test.
bool may_overlap_itself(const ops::Alias& part) {
  std::vector<std::pair<std::int64_t, std::int64_t>> strides_and_extents;
  for (std::size_t axis = 0; axis < part.shape.size(); ++axis) {
    if (part.shape[axis] > 1) strides_and_extents.emplace_back(std::abs(part.layout.stride(axis)), part.shape[axis]);
  }
  std::ranges::sort(strides_and_extents);
  std::int64_t reach = 0;
  for (const auto& [stride, extent] : strides_and_extents) {
    if (stride <= reach) return true;
    reach += stride * (extent - 1);
  }
  return false;
}

}  // namespace

std::shared_ptr<const ops::Loan> Handle::Cell::lend() {
  const graph::NodePtr& node = core::node_of(value);
  const graph::NodePtr& base = graph::base_of(node);
  const std::shared_ptr<const runtime::Buffer> buffer = engine::resident_buffer(node);
  if (buffer && buffer->space() != MemorySpace::Device) {
    fail<ValueError>("sharing memory: the tensor is in {} memory; move it with to_device",
                     memory_space_name(buffer->space()));
  }
  if (node->is_volatile()) return std::make_shared<const ops::Loan>(base, buffer);

  // What a borrower writes must not reach another tensor, nor an operation that was called before. That holds for a
  // read-only loan too, since PyTorch ignores the flag.
  const auto is_only_owner = [&] { return node.use_count() == 1 && base.use_count() == 1; };
  if (graph::is_whole(*node) && !base->is_foreign && is_only_owner()) {
    engine::evaluate({&node, 1});
    runtime::BufferPtr evaluated = engine::resident_buffer(node);
    const std::lock_guard lock(value_mutex);
    if (is_only_owner()) return std::make_shared<const ops::Loan>(base, std::move(evaluated));
  }
  const graph::NodePtr copy = engine::record_copy(node);
  engine::evaluate({&copy, 1});
  auto loan = std::make_shared<const ops::Loan>(copy, engine::resident_buffer(copy));
  replace(core::wrap(copy));
  return loan;
}

Handle::Handle(const Tensor& value) : cell_(std::make_shared<Cell>(independent(value))) {}

Handle::Handle(std::shared_ptr<Cell> cell, std::shared_ptr<const View> view)
    : cell_(std::move(cell)), view_(std::move(view)) {}

Handle Handle::following(const Tensor& value) {
  const graph::NodePtr& node = core::node_of(value);
  if (!node->is_volatile()) {
    const Handle whole(std::make_shared<Cell>(value), nullptr);
    return whole.is_scalar() ? whole.index({ellipsis}) : whole;
  }
  // The cell holds all the memory that the elements span, so that the handle has the other library's own strides.
  const auto cell = std::make_shared<Cell>(core::wrap(graph::base_of(node)));
  cell->own_elements = value.size();
  const ops::Alias part{value.shape(), graph::layout_of(*node)};
  return {cell, std::make_shared<const View>(View{part, !may_overlap_itself(part)})};
}

const Shape& Handle::shape() const { return view_ ? view_->part.shape : cell_->shape; }
DType Handle::dtype() const { return cell_->dtype; }
Device Handle::device() const { return cell_->context.device(); }
bool Handle::is_writable() const { return !view_ || view_->is_writable; }

Handle::View Handle::own_view() const { return view_ ? *view_ : View{ops::Alias::all_of(cell_->shape)}; }
Handle Handle::alias(View view) const { return {cell_, std::make_shared<const View>(std::move(view))}; }
Tensor Handle::part_of(const Tensor& whole) const { return view_ ? view_->part.of(whole) : whole; }

Tensor Handle::value() const { return part_of(cell_->read()); }

Handle Handle::index(const std::vector<Index>& entries) const {
  return ops::is_basic(entries) ? index_by_scalars(entries) : Handle(value().index(entries));
}

Handle Handle::index_by_scalars(const std::vector<Index>& entries) const {
  if (!ops::is_basic(entries, ops::Scalars::AreBasic)) return Handle(value().index(entries));
  if (is_deleted()) core::fail_deleted();
  View view = own_view();
  const ops::Selection chosen = ops::select("index", view.part.shape, view.part.layout, entries, cell_->context);
  std::optional<Tensor> shift = view.part.shift;
  if (!chosen.picks.empty())
    shift = core::snapshot_if_shared(shift ? *shift + chosen.picked_offsets() : chosen.picked_offsets());
  view.part = {chosen.shape, chosen.layout, shift};
  const auto is_ellipsis = [](const Index& entry) { return std::holds_alternative<Ellipsis>(entry.value()); };
  if (chosen.shape.empty() && std::ranges::none_of(entries, is_ellipsis)) return Handle(view.part.of(cell_->read()));
  return alias(std::move(view));
}

std::optional<Handle> Handle::view(const Function& rearrange) const {
  View view = own_view();
  const Tensor positions = core::iota(cell_->shape, cell_->context);
  const Tensor result = rearrange(core::view(positions, view.part.shape, view.part.layout));
  if (result.size() > 0 && graph::base_of(core::node_of(result)) != core::node_of(positions)) return std::nullopt;
  view.part.shape = result.shape();
  view.part.layout = graph::layout_of(*core::node_of(result));
  if (is_deleted()) core::fail_deleted();
  view.is_writable = view.is_writable && !is_broadcast(view.part);
  return alias(std::move(view));
}

Handle Handle::read_only() const { return alias({own_view().part, false}); }

void Handle::assign(const std::vector<Index>& entries, const Operand& value) const {
  if (cell_->value.is_deleted()) core::fail_deleted();
  cell_->check_not_in_dry_run("assign");
  if (!is_writable()) fail<ValueError>("assign: the tensor is read-only; assign to a copy of it");
  if (!cell_->is_shared()) return cell_->replace(ops::assigned(cell_->value, own_view().part, entries, value));
  cell_->follow_other_libraries();
  ops::assign_in_place(cell_->value, own_view().part, entries, value);
}

void Handle::set(const std::vector<Index>& entries, const Operand& value) const {
  const runtime::InterruptibleLock lock(cell_->writer_mutex);
  assign(entries, value);
}

void Handle::set(const std::vector<Index>& entries, const Handle& value) const {
  const runtime::InterruptibleLock lock(cell_->writer_mutex);
  assign(entries, value.value());
}

void Handle::update(const Function& change) const {
  const runtime::InterruptibleLock lock(cell_->writer_mutex);
  if (cell_->is_shared()) cell_->follow_other_libraries();
  const Tensor changed = change(part_of(cell_->value));
  assign({}, changed);
}

void Handle::delete_() const {
  const runtime::InterruptibleLock lock(cell_->writer_mutex);
  Tensor value = cell_->value;
  if (value.is_deleted()) return;
  cell_->check_not_in_dry_run("delete");
  if (element_count(shape()) < cell_->own_elements && cell_.use_count() > 1)
    fail<ValueError>("delete: this is a part of a tensor that is still in use; delete that tensor");
  cell_->replace(core::wrap(graph::make_deleted(*core::node_of(value))));
  value.delete_();
}

bool Handle::has_negative_strides() const {
  const ops::Alias part = own_view().part;
  for (std::size_t axis = 0; axis < part.shape.size(); ++axis) {
    if (part.shape[axis] > 1 && part.layout.stride(axis) < 0) return element_count(part.shape) > 0;
  }
  return false;
}

bool Handle::is_deleted() const { return cell_->peek().is_deleted(); }

SharedMemory Handle::share(const ShareOptions& options) const {
  if (is_deleted()) core::fail_deleted();
  core::check_can_lend("sharing memory", cell_->context, MemorySpace::Device);
  ops::Alias part = own_view().part;
  if (part.shift) part.layout.offset += std::exchange(part.shift, std::nullopt)->item<std::int64_t>();
  const runtime::InterruptibleLock lock(cell_->writer_mutex);
  std::shared_ptr<const ops::Loan> loan = cell_->lend();
  const Tensor lent = part.of(cell_->value);
  engine::check_indices(*core::node_of(lent));
  return ops::lent(lent, std::move(loan), options);
}

}  // namespace tenure
