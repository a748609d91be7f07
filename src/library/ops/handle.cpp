#include "tenure/detail/handle.hpp"

#include <algorithm>
#include <mutex>
#include <utility>

#include "base/error.hpp"
#include "base/recycling.hpp"
#include "base/spin_lock.hpp"
#include "compiler/interpreter/strided.hpp"
#include "engine/evaluation/overwrite.hpp"
#include "engine/evaluation/pending_checks.hpp"
#include "engine/small/interpret.hpp"
#include "engine/small/operands.hpp"
#include "library/ops/alias.hpp"
#include "library/ops/host_scalar.hpp"
#include "library/ops/selection.hpp"
#include "library/ops/sharing.hpp"
#include "runtime/threads/waiting.hpp"
#include "tenure/elementwise.hpp"
#include "tenure/manipulation.hpp"

namespace tenure {

struct Handle::Cell {
  explicit Cell(graph::NodePtr node)
      : shape(node->shape()), dtype(node->dtype()), context(node->context), value(core::wrap(std::move(node))) {}

  Tensor read() {
    runtime::check_not_forked_in_use();
    const std::lock_guard lock(value_mutex);
    return core::wrap(core::node_of(value));
  }

  bool is_deleted() {
    runtime::check_not_forked_in_use();
    const std::lock_guard lock(value_mutex);
    return TensorAccess::node(value)->is_deleted;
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
  /// Held only to copy or to replace `value`, or to access a few of its elements, so a reader never waits for long.
  SpinLock value_mutex;
  Tensor value;
};

struct Handle::View {
  View(ops::Alias&& part, bool is_writable = true) : part(std::move(part)), is_writable(is_writable) {}

  ops::Alias part;
  bool is_writable;
};

namespace {

/// Copies a view of part of a tensor, or shared memory. A view would keep all of its base alive, and force the next
/// assignment to the base to copy it.
graph::NodePtr independent(Tensor&& value) {
  const graph::NodePtr& node = core::node_of(value);
  if (!node->is_view() && !node->is_volatile()) return TensorAccess::take(std::move(value));
  const graph::Node& base = *graph::base_of(node);
  // A foreign buffer starts a little before its tensor, so as to be aligned.
  const auto slack = static_cast<std::int64_t>(runtime::allocation_alignment_bytes / itemsize(base.dtype()));
  // A part that is smaller by more than that is copied whatever its base is, so later sums can take it as packed.
  if (node->size + slack < base.size) return core::node_of(contiguous(value));
  const bool is_copied = node->is_volatile() || (!base.is_foreign && node->size < base.size);
  return is_copied ? engine::record_copy(node) : node;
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

Handle::Handle(Tensor&& value) : cell_(make_recycled<Cell>(independent(std::move(value)))) {
  engine::finish_if_eager(core::node_of(cell_->value));
}

Handle::Handle(std::shared_ptr<Cell> cell, std::shared_ptr<const View> view)
    : cell_(std::move(cell)), view_(std::move(view)) {}

Handle Handle::following(const Tensor& value) {
  const graph::NodePtr& node = core::node_of(value);
  if (!node->is_volatile()) {
    const Handle whole(make_recycled<Cell>(node), nullptr);
    return whole.is_scalar() ? whole.index({ellipsis}) : whole;
  }
  // The cell holds all the memory that the elements span, so that the handle has the other library's own strides.
  const auto cell = make_recycled<Cell>(graph::base_of(node));
  cell->own_elements = value.size();
  ops::Alias part{value.shape(), graph::layout_of(*node)};
  const bool is_writable = !may_overlap_itself(part);
  return {cell, make_recycled<View>(std::move(part), is_writable)};
}

const Shape& Handle::shape() const { return view_ ? view_->part.shape : cell_->shape; }
DType Handle::dtype() const { return cell_->dtype; }
Device Handle::device() const { return cell_->context.device(); }
bool Handle::is_writable() const { return !view_ || view_->is_writable; }

Handle::View Handle::own_view() const { return view_ ? *view_ : View{ops::Alias::all_of(cell_->shape)}; }
Handle Handle::alias(View view) const { return {cell_, make_recycled<View>(std::move(view))}; }
Tensor Handle::part_of(const Tensor& whole) const { return view_ ? view_->part.of(whole) : whole; }

Tensor Handle::value() const { return view_ ? view_->part.of(cell_->read()) : cell_->read(); }

Operand Handle::operand() const {
  if (view_) return value();
  runtime::check_not_forked_in_use();
  const std::lock_guard lock(cell_->value_mutex);
  if (TensorAccess::node(cell_->value)->is_deleted) core::fail_deleted();
  return cell_->value;
}

Handle Handle::index(const std::vector<Index>& entries) const {
  return ops::is_basic(entries) ? index_by_scalars(entries) : Handle(value().index(entries));
}

Handle Handle::index_by_scalars(const std::vector<Index>& entries) const {
  if (!ops::is_basic(entries, ops::Scalars::AreBasic)) return Handle(value().index(entries));
  if (is_deleted()) core::fail_deleted();
  ops::Selection chosen = view_ ? ops::select("index", shape(), view_->part.layout, entries, cell_->context)
                                : ops::select("index", shape(), ir::packed_layout(shape()), entries, cell_->context);
  std::optional<Tensor> shift = view_ ? view_->part.shift : std::nullopt;
  if (!chosen.picks.empty())
    shift = core::snapshot_if_shared(shift ? *shift + chosen.picked_offsets() : chosen.picked_offsets());
  auto view = make_recycled<View>(ops::Alias{std::move(chosen.shape), std::move(chosen.layout), shift}, is_writable());
  const auto is_ellipsis = [](const Index& entry) { return std::holds_alternative<Ellipsis>(entry.value()); };
  if (view->part.shape.empty() && std::ranges::none_of(entries, is_ellipsis))
    return Handle(view->part.of(cell_->read()));
  return {cell_, std::move(view)};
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
  const std::optional<ops::Alias> all = view_ ? std::nullopt : std::optional(ops::Alias::all_of(cell_->shape));
  const ops::Alias& part = view_ ? view_->part : *all;
  if (cell_->is_shared()) {
    cell_->follow_other_libraries();
    return ops::assign_in_place(cell_->value, part, entries, value);
  }
  if (const auto result = ops::assigned(cell_->value, part, entries, value, &cell_->value_mutex))
    cell_->replace(*result);
  engine::finish_if_eager(core::node_of(cell_->value));
}

void Handle::set(const std::vector<Index>& entries, const Operand& value) const {
  const runtime::InterruptibleLock lock(cell_->writer_mutex);
  assign(entries, value);
}

void Handle::set(const std::vector<Index>& entries, const Handle& value) const {
  if (value.cell_ == cell_ && value.view_ && is_writable() && ops::is_basic(entries) && !is_deleted()) {
    // The last step of `x[a:b] += 1` assigns a part to itself.
    const ops::Alias& given = value.view_->part;
    const ops::Selection part = ops::select("assign", shape(), view_ ? view_->part.layout : ir::packed_layout(shape()),
                                            entries, cell_->context);
    if (!(view_ && view_->part.shift) && !given.shift && part.shape == given.shape && part.layout == given.layout)
      return;
  }
  const runtime::InterruptibleLock lock(cell_->writer_mutex);
  // A view of the cell itself would keep its memory from being overwritten.
  const Tensor source = value.cell_ == cell_ ? core::wrap(independent(value.value())) : value.value();
  assign(entries, source);
}

std::int64_t Handle::position_of(std::span<const std::int64_t> positions) const {
  const Shape& extents = shape();
  if (positions.size() != extents.size() || (view_ && view_->part.shift) || !ops::suits_host_scalar(cell_->dtype))
    return -1;
  std::int64_t position = view_ ? view_->part.layout.offset : 0;
  for (std::size_t axis = 0; axis < positions.size(); ++axis) {
    const std::int64_t index = positions[axis] < 0 ? positions[axis] + extents[axis] : positions[axis];
    if (index < 0 || index >= extents[axis]) return -1;
    position = view_ ? position + index * view_->part.layout.stride(axis) : position * extents[axis] + index;
  }
  return position;
}

bool Handle::read_element(std::span<const std::int64_t> positions, HostScalar& element) const {
  if (!cell_->context.properties().interprets_small_work) return false;
  const std::int64_t position = position_of(positions);
  if (position < 0) return false;
  runtime::check_not_forked_in_use();
  std::unique_lock lock(cell_->value_mutex);
  const graph::NodePtr& node = TensorAccess::node(cell_->value);
  const graph::Node& base = *graph::base_of(node);
  if ((node->checks && !graph::have_passed(node->checks)) || !graph::is_whole(*node)) return false;
  if (const std::byte* data = small::data_of(base)) {
    element = ops::element_of(base, data, position);
    return true;
  }
  // A scalar that a loop keeps adding to joins the host scalars, once it is too long to be an expression.
  constexpr int long_chain_work = 128;
  if (!base.is_small || base.size > 1 || base.work.load(std::memory_order_relaxed) < long_chain_work) return false;
  const graph::NodePtr pending = node;
  lock.unlock();
  engine::evaluate({&pending, 1});
  return read_element(positions, element);
}

void Handle::evaluate_small_scalar() const {
  if (view_ || !cell_->shape.empty() || is_deleted()) return;
  const Tensor value = cell_->read();
  const graph::NodePtr& base = graph::base_of(core::node_of(value));
  if (base->is_small) small::Interpreter(cell_->context).evaluate(base);
}

bool Handle::write_element(std::span<const std::int64_t> positions, const HostScalar& value) const {
  if (!cell_->context.properties().interprets_small_work || !is_writable() || runtime::is_dry_run()) return false;
  const std::int64_t position = position_of(positions);
  const std::optional<Bits> bits =
      position >= 0 ? ops::converted(value, cell_->dtype, cell_->context.target()) : std::nullopt;
  if (!bits) return false;
  runtime::check_not_forked_in_use();
  const std::unique_lock writer_lock(cell_->writer_mutex, std::try_to_lock);
  const std::lock_guard lock(cell_->value_mutex);
  const graph::NodePtr& node = TensorAccess::node(cell_->value);
  if (!writer_lock || !engine::can_overwrite(node)) return false;
  graph::Node& base = *graph::base_of(node);
  interpreter::copy_line(1, itemsize(cell_->dtype),
                         base.host_data + position * static_cast<std::int64_t>(itemsize(cell_->dtype)), 1, &*bits, 1);
  engine::note_overwritten(base);
  return true;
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

bool Handle::is_deleted() const { return cell_->is_deleted(); }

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
