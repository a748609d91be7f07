#include "tenure/handle.hpp"

#include <algorithm>
#include <mutex>

#include "base/error.hpp"
#include "ops/assignment.hpp"
#include "ops/selection.hpp"
#include "ops/sharing.hpp"
#include "runtime/waiting.hpp"
#include "tenure/manipulation.hpp"

namespace tenure {

struct Handle::Cell {
  explicit Cell(const Tensor& value)
      : shape(value.shape()), dtype(value.dtype()), context(ops::context_of(value)), value(value) {}

  Tensor read() {
    runtime::check_not_forked_in_use();
    const std::lock_guard lock(value_mutex);
    return value;
  }

  /// For a writer. The old value is dropped outside the lock.
  void replace(const Tensor& newer) {
    const Tensor older = value;
    const std::lock_guard lock(value_mutex);
    value = newer;
  }

  /// For a writer: a loan of the value's memory, which the value moves to first if the borrower must not have this.
  std::shared_ptr<const ops::Loan> lend(bool frozen);

  const Shape shape;
  const DType dtype;
  runtime::Context& context;
  /// Held through a whole assignment. With it, `value` may be read without the other.
  std::timed_mutex writer_mutex;
  /// Held only to copy or to replace `value`, so a reader never waits for long.
  std::mutex value_mutex;
  Tensor value;
};

struct Handle::View {
  Shape shape;
  /// Into the row-major order of the cell's value.
  ir::Layout layout;
  bool is_writable = true;
};

std::shared_ptr<const ops::Loan> Handle::Cell::lend(bool frozen) {
  const graph::NodePtr& node = ops::node_of(value);
  const graph::NodePtr& base = graph::base_of(node);
  if (frozen && graph::is_whole(*node)) schedule::evaluate({&node, 1});
  const std::shared_ptr<const runtime::Buffer> buffer = schedule::buffer_of(node);
  const bool is_foreign = buffer && buffer->is_foreign();
  if (node->is_volatile() || (frozen && buffer && (is_foreign || graph::is_whole(*node))))
    return std::make_shared<const ops::Loan>(base, frozen);

  // What a borrower writes must not reach another tensor, nor an operation that was called before.
  const auto is_only_owner = [&] { return node.use_count() == 1 && base.use_count() == 1; };
  if (graph::is_whole(*node) && !is_foreign && is_only_owner()) {
    schedule::evaluate({&node, 1});
    const std::lock_guard lock(value_mutex);
    if (is_only_owner()) return std::make_shared<const ops::Loan>(base, frozen);
  }
  const graph::NodePtr copy = schedule::record_copy(node);
  schedule::evaluate({&copy, 1});
  auto loan = std::make_shared<const ops::Loan>(copy, frozen);
  replace(ops::wrap(copy));
  return loan;
}

Handle::Handle(const Tensor& value) : cell_(std::make_shared<Cell>(ops::settled(value))) {}

Handle::Handle(std::shared_ptr<Cell> cell, std::shared_ptr<const View> view)
    : cell_(std::move(cell)), view_(std::move(view)) {}

Handle Handle::following(const Tensor& value) { return {std::make_shared<Cell>(value), nullptr}; }

const Shape& Handle::shape() const { return view_ ? view_->shape : cell_->shape; }
DType Handle::dtype() const { return cell_->dtype; }
Device Handle::device() const { return cell_->context.device(); }
bool Handle::is_writable() const { return !view_ || view_->is_writable; }

Handle::View Handle::own_view() const { return view_ ? *view_ : View{cell_->shape, ir::packed_layout(cell_->shape)}; }

Tensor Handle::part_of(const Tensor& whole) const {
  return view_ ? ops::view(whole, view_->shape, view_->layout) : whole;
}

Tensor Handle::value() const { return part_of(cell_->read()); }

Handle Handle::index(const std::vector<Index>& entries) const {
  if (!ops::is_basic(entries)) return Handle(value().index(entries));
  const View own = own_view();
  const ops::Selection part = ops::select("index", own.shape, own.layout, entries, cell_->context);
  const auto is_ellipsis = [](const Index& entry) { return std::holds_alternative<Ellipsis>(entry.value()); };
  if (part.shape.empty() && std::ranges::none_of(entries, is_ellipsis))
    return Handle(contiguous(ops::view(cell_->read(), part.shape, part.layout)));
  return {cell_, std::make_shared<const View>(View{part.shape, part.layout, own.is_writable})};
}

std::optional<Handle> Handle::view(const Function& rearrange) const {
  const Tensor positions = ops::iota(cell_->shape, cell_->context);
  const Tensor result = rearrange(part_of(positions));
  if (result.size() > 0 && graph::base_of(ops::node_of(result)) != ops::node_of(positions)) return std::nullopt;
  View view{result.shape(), graph::layout_of(*ops::node_of(result)), is_writable()};
  for (std::size_t axis = 0; axis < view.shape.size() && result.size() > 0; ++axis) {
    if (view.shape[axis] > 1 && view.layout.stride(axis) == 0) view.is_writable = false;
  }
  return Handle(cell_, std::make_shared<const View>(std::move(view)));
}

Handle Handle::read_only() const {
  View view = own_view();
  view.is_writable = false;
  return {cell_, std::make_shared<const View>(std::move(view))};
}

void Handle::assign(const std::vector<Index>& entries, const Operand& value) const {
  if (!is_writable()) fail<ValueError>("assign: the tensor is read-only; assign to a copy of it");
  const View own = own_view();
  cell_->replace(ops::assigned(cell_->value, own.shape, own.layout, entries, value));
}

void Handle::set(const std::vector<Index>& entries, const Operand& value) const {
  const runtime::PatientLock lock(cell_->writer_mutex);
  assign(entries, value);
}

void Handle::update(const Function& change) const {
  const runtime::PatientLock lock(cell_->writer_mutex);
  const Tensor changed = change(part_of(cell_->value));
  assign({}, changed);
}

SharedMemory Handle::share(const ShareOptions& options) const {
  const runtime::PatientLock lock(cell_->writer_mutex);
  std::shared_ptr<const ops::Loan> loan = cell_->lend(options.frozen);
  const Tensor part = part_of(cell_->value);
  // No strides describe some views of strided foreign memory, and such a view is a copy.
  if (part.size() > 0 && graph::base_of(ops::node_of(part)) != graph::base_of(ops::node_of(cell_->value)))
    return Handle(part).share(options);
  schedule::check_indices(*ops::node_of(part));
  return ops::lent(part, std::move(loan), options);
}

}  // namespace tenure
