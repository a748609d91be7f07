#include "tenure/detail/handle.hpp"

#include <algorithm>
#include <mutex>
#include <numeric>
#include <utility>

#include "base/constants.hpp"
#include "base/device_name.hpp"
#include "base/error.hpp"
#include "base/recycling.hpp"
#include "base/spin_lock.hpp"
#include "compiler/interpreter/strided.hpp"
#include "engine/evaluation/overwrite.hpp"
#include "engine/evaluation/pending_checks.hpp"
#include "engine/small/interpret.hpp"
#include "engine/small/operands.hpp"
#include "library/ops/alias.hpp"
#include "library/ops/axis.hpp"
#include "library/ops/handle_cell.hpp"
#include "library/ops/host_scalar.hpp"
#include "library/ops/operands.hpp"
#include "library/ops/selection.hpp"
#include "library/ops/sharing.hpp"
#include "runtime/threads/waiting.hpp"
#include "tenure/bits.hpp"
#include "tenure/elementwise.hpp"
#include "tenure/manipulation.hpp"

namespace tenure {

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

/// The bytes of a cell as a vector of another dtype, without those at the end that do not fill an element.
Tensor bytes_as(const Tensor& whole, DType dtype) {
  const auto run = static_cast<std::int64_t>(std::max<std::size_t>(itemsize(dtype) / itemsize(whole.dtype()), 1));
  return view(ops::flattened(whole)[slice(0, whole.size() / run * run)], dtype);
}

/// Where a row-major position of a view is in its base.
std::int64_t position_in_base(const graph::Node& node, std::int64_t position) {
  const ir::Layout& layout = node.operation.layout;
  std::int64_t result = layout.offset;
  for (std::size_t axis = node.shape().size(); axis-- > 0; position /= node.shape()[axis])
    result += position % node.shape()[axis] * layout.stride(axis);
  return result;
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
  offer_to_call();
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
  const bool is_writable = !ops::may_overlap_itself(part);
  return {cell, make_recycled<View>(std::move(part), is_writable)};
}

const Shape& Handle::shape() const { return view_ ? view_->part.shape : cell_->shape; }
DType Handle::dtype() const {
  if (!view_) return cell_->dtype;
  return view_->component ? part_dtype(element_dtype()) : element_dtype();
}

bool Handle::is_converted() const { return view_ && (view_->element || view_->component); }
Device Handle::device() const { return cell_->is_automatic ? Device(automatic_kind) : location(); }
bool Handle::is_writable() const { return !view_ || view_->is_writable; }

Handle::View Handle::own_view() const { return view_ ? *view_ : View{ops::Alias::all_of(cell_->shape)}; }
Handle Handle::alias(View view) const { return {cell_, make_recycled<View>(std::move(view))}; }

Tensor Handle::part_of(const Tensor& whole) const {
  if (!is_converted()) return view_ ? view_->part.of(whole) : whole;
  const Tensor elements = view_->part.of(view_->element ? bytes_as(whole, *view_->element) : whole);
  return !view_->component ? elements : *view_->component == 0 ? real(elements) : imag(elements);
}

Tensor Handle::value() const {
  if (cell_->is_automatic && core::Placing::current != nullptr) return placed_value(*core::Placing::current);
  return view_ ? part_of(cell_->read()) : cell_->read();
}

Operand Handle::operand() const {
  if (view_ || cell_->is_automatic) return value();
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
  const bool is_placed = cell_->is_automatic && core::Placing::current != nullptr && !ops::is_basic(entries);
  runtime::Context& context = is_placed ? core::Placing::current->context() : cell_->context();
  ops::Selection chosen = view_ ? ops::select("index", shape(), view_->part.layout, entries, context)
                                : ops::select("index", shape(), ir::packed_layout(shape()), entries, context);
  std::optional<Tensor> shift = view_ ? view_->part.shift : std::nullopt;
  if (!chosen.picks.empty()) {
    const Tensor offsets = chosen.picked_offsets();
    shift = core::snapshot_if_shared(shift ? *view_->part.on(context).shift + offsets : offsets);
  }
  const std::int64_t step = std::gcd(chosen.offset_step(), view_ && view_->part.shift ? view_->part.shift_step : 0);
  ops::Alias part{std::move(chosen.shape), std::move(chosen.layout), shift, step};
  const auto is_ellipsis = [](const Index& entry) { return std::holds_alternative<Ellipsis>(entry.value()); };
  const bool is_element = part.shape.empty() && std::ranges::none_of(entries, is_ellipsis);
  // A view does not move with its array, so it keeps nothing on a GPU, which a forked child would lose.
  if (shift && cell_->is_automatic && !is_element) part = part.on(core::context_for(Device("cpu")));
  auto view = view_ ? make_recycled<View>(view_->moved_to(std::move(part))) : make_recycled<View>(std::move(part));
  Handle result(cell_, std::move(view));
  return is_element ? Handle(result.value()) : result;
}

void Handle::assign(const std::vector<Index>& entries, const Operand& value) const {
  if (cell_->value.is_deleted()) core::fail_deleted();
  cell_->check_not_in_dry_run("assign");
  if (!is_writable()) fail<ValueError>("assign: the tensor is read-only; assign to a copy of it");
  if (is_converted()) return assign_converted(entries, value);
  if (view_ && view_->owns_cell && entries.empty() && !cell_->is_shared() && value.tensor() != nullptr &&
      value.tensor()->shape() == shape()) {
    // All of a cell that is not row-major. As when it was made, the value need not be rearranged yet.
    const Tensor whole = core::snapshot_if_shared(contiguous(ops::as_tensor("assign", value, dtype(), cell_->value)));
    const std::array operands = {this};
    const Tensor rearranged = permute_dims(whole, order_for(shape().size(), operands));
    if (rearranged.shape() == cell_->shape) {
      cell_->replace(rearranged);
      return engine::finish_if_eager(core::node_of(cell_->value));
    }
  }
  std::optional<ops::Alias> made;
  if (!view_ || view_->part.shift) made = view_ ? view_->part.on(cell_->context()) : ops::Alias::all_of(cell_->shape);
  const ops::Alias& part = made ? *made : view_->part;
  if (cell_->is_shared()) {
    cell_->follow_other_libraries();
    return ops::assign_in_place(cell_->value, part, entries, value);
  }
  if (const auto result = ops::assigned(cell_->value, part, entries, value, &cell_->value_mutex))
    cell_->replace(*result);
  engine::finish_if_eager(core::node_of(cell_->value));
}

void Handle::assign_converted(const std::vector<Index>& entries, const Operand& value) const {
  const Tensor given = ops::as_tensor("assign", value, dtype(), cell_->value);
  View view = *view_;
  if (const std::optional<int> which = std::exchange(view.component, std::nullopt)) {
    const Handle elements = alias(std::move(view));
    // A copy, since a view of the cell would keep its memory from being overwritten.
    const Tensor old = core::wrap(independent(elements.part_of(cell_->value).index(entries)));
    return elements.assign(entries,
                           *which == 0 ? complex_from_parts(given, imag(old)) : complex_from_parts(real(old), given));
  }
  const Tensor copy = core::wrap(engine::record_copy(core::node_of(bytes_as(cell_->value, dtype()))));
  const Tensor bytes = bytes_as(ops::assigned(copy, view.part, entries, given, nullptr).value_or(copy), cell_->dtype);
  alias(ops::Alias::all_of(bytes.shape())).assign({}, bytes);
}

void Handle::set(const std::vector<Index>& entries, const Operand& value) const {
  const runtime::InterruptibleLock lock(cell_->writer_mutex);
  prepare_to_write();
  assign(entries, value);
}

void Handle::set(const std::vector<Index>& entries, const Handle& value) const {
  if (value.cell_ == cell_ && value.view_ && !is_converted() && !value.is_converted() && is_writable() &&
      ops::is_basic(entries) && !is_deleted()) {
    // The last step of `x[a:b] += 1` assigns a part to itself.
    const ops::Alias& given = value.view_->part;
    const ops::Selection part = ops::select("assign", shape(), view_ ? view_->part.layout : ir::packed_layout(shape()),
                                            entries, cell_->context());
    if (!(view_ && view_->part.shift) && !given.shift && part.shape == given.shape && part.layout == given.layout)
      return;
  }
  const runtime::InterruptibleLock lock(cell_->writer_mutex);
  prepare_to_write();
  // A view of the cell itself would keep its memory from being overwritten.
  const Tensor source = value.cell_ == cell_ ? core::wrap(independent(value.part_of(cell_->value))) : value.value();
  assign(entries, source);
}

std::int64_t Handle::position_of(std::span<const std::int64_t> positions) const {
  const Shape& extents = shape();
  if (positions.size() != extents.size() || (view_ && view_->part.shift) || is_converted() ||
      !ops::suits_host_scalar(cell_->dtype))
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
  const std::int64_t position = position_of(positions);
  if (position < 0) return false;
  runtime::check_not_forked_in_use();
  std::unique_lock lock(cell_->value_mutex);
  const graph::NodePtr& node = TensorAccess::node(cell_->value);
  const graph::Node& base = *graph::base_of(node);
  if (!base.context.properties().interprets_small_work || (node->checks && !graph::have_passed(node->checks)))
    return false;
  if (const std::byte* data = small::data_of(base)) {
    element = ops::element_of(base, data, graph::is_whole(*node) ? position : position_in_base(*node, position));
    element.is_automatic = cell_->is_automatic;
    cell_->residence.note_small_use();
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
  if (base->is_small) small::Interpreter(base->context).evaluate(base);
}

bool Handle::write_element(std::span<const std::int64_t> positions, const HostScalar& value) const {
  const runtime::Context& context = cell_->context();
  if (!context.properties().interprets_small_work || !is_writable() || runtime::is_dry_run()) return false;
  const std::int64_t position = position_of(positions);
  const std::optional<Bits> bits = position >= 0 ? ops::converted(value, cell_->dtype, context.target()) : std::nullopt;
  if (!bits) return false;
  runtime::check_not_forked_in_use();
  const std::unique_lock writer_lock(cell_->writer_mutex, std::try_to_lock);
  const std::lock_guard lock(cell_->value_mutex);
  const graph::NodePtr& node = TensorAccess::node(cell_->value);
  if (!writer_lock || cell_->spare || !engine::can_overwrite(node)) return false;
  graph::Node& base = *graph::base_of(node);
  interpreter::copy_line(1, itemsize(cell_->dtype),
                         base.host_data + position * static_cast<std::int64_t>(itemsize(cell_->dtype)), 1, &*bits, 1);
  engine::note_overwritten(base);
  cell_->residence.note_small_use();
  return true;
}

void Handle::update(const Function& change) const {
  const runtime::InterruptibleLock lock(cell_->writer_mutex);
  prepare_to_write();
  if (cell_->is_shared()) cell_->follow_other_libraries();
  const Tensor changed = change(part_of(cell_->value));
  assign({}, changed);
}

void Handle::delete_() const {
  const runtime::InterruptibleLock lock(cell_->writer_mutex);
  Tensor value = cell_->value;
  if (value.is_deleted()) return;
  cell_->check_not_in_dry_run("delete");
  if ((element_count(shape()) < cell_->own_elements || is_converted()) && cell_.use_count() > 1)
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

bool Handle::is_cheap_to_share() const {
  const Tensor whole = cell_->read();
  const graph::NodePtr& node = core::node_of(whole);
  if (node->is_streamed() || is_converted()) return false;
  // Computing this much takes a few milliseconds.
  constexpr std::size_t small_bytes = 16 * mebibyte;
  return engine::resident_buffer(node) ||
         byte_size(cell_->shape, cell_->dtype) <= std::max(4 * byte_size(shape(), dtype()), small_bytes);
}

bool Handle::is_deleted() const { return cell_->is_deleted(); }

SharedMemory Handle::share(const ShareOptions& options) const {
  if (is_deleted()) core::fail_deleted();
  if (is_converted())
    fail<ValueError>("sharing memory: a view as another dtype, or of a complex part, has none of its own");
  if (!cell_->is_automatic) core::check_can_lend("sharing memory", cell_->context(), MemorySpace::Device);
  ops::Alias part = own_view().part;
  if (part.shift) part.layout.offset += std::exchange(part.shift, std::nullopt)->item<std::int64_t>();
  const runtime::InterruptibleLock lock(cell_->writer_mutex);
  cell_->move_to_host();
  std::shared_ptr<const ops::Loan> loan = cell_->lend();
  const Tensor lent = part.of(cell_->value);
  engine::check_indices(*core::node_of(lent));
  return ops::lent(lent, std::move(loan), options);
}

}  // namespace tenure
