// The parts of Handle that are about where its elements are in the cell.

#include <algorithm>
#include <array>
#include <numeric>

#include "library/ops/handle_cell.hpp"
#include "tenure/creation.hpp"
#include "tenure/elementwise.hpp"
#include "tenure/reduction.hpp"
#include "tenure/searching.hpp"

namespace tenure {
namespace {

bool is_broadcast(const ops::Alias& part) {
  for (std::size_t axis = 0; axis < part.shape.size(); ++axis) {
    if (part.shape[axis] > 1 && part.layout.stride(axis) == 0) return element_count(part.shape) > 0;
  }
  return false;
}

/// The part with its shift read back, and added to its offset.
ops::Alias settled(ops::Alias part) {
  if (part.shift) part.layout.offset += std::exchange(part.shift, std::nullopt)->item<std::int64_t>();
  return part;
}

std::int64_t size_bytes(DType dtype) { return static_cast<std::int64_t>(itemsize(dtype)); }

/// Where a handle's elements are among the bytes of its cell.
struct ByteLayout {
  ByteLayout(const ops::Alias& part, DType element, std::optional<int> component)
      : shape(part.shape), item_bytes(size_bytes(component ? part_dtype(element) : element)) {
    layout.offset = settled(part).layout.offset * size_bytes(element) + component.value_or(0) * item_bytes;
    for (std::size_t axis = 0; axis < shape.size(); ++axis)
      layout.strides.push_back(part.layout.stride(axis) * size_bytes(element));
  }

  /// The first byte, and the one after the last.
  std::pair<std::int64_t, std::int64_t> span() const {
    std::pair ends(layout.offset, layout.offset + item_bytes);
    for (std::size_t axis = 0; axis < shape.size(); ++axis)
      (layout.stride(axis) < 0 ? ends.first : ends.second) += layout.stride(axis) * (shape[axis] - 1);
    return ends;
  }

  /// The first byte of each element, on the host.
  Tensor starts() const {
    const Tensor bytes = arange(span().second, {.device = Device("cpu")});
    return reshape(core::view(bytes, shape, layout), {-1});
  }

  Shape shape;
  std::int64_t item_bytes;
  ir::Layout layout;
};

}  // namespace

bool ops::may_overlap_itself(const Alias& part) {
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

Shape Handle::order_for(std::size_t rank, std::span<const Handle* const> operands) {
  const auto step = [&](const Handle& x, std::int64_t result_axis) -> std::int64_t {
    const std::int64_t own = result_axis + std::ssize(x.shape()) - static_cast<std::int64_t>(rank);
    const auto axis = static_cast<std::size_t>(own);
    if (own < 0 || x.shape()[axis] <= 1) return 0;
    return x.view_ ? std::abs(x.view_->part.layout.stride(axis)) : std::ssize(x.shape()) - own;
  };
  // NumPy's rule. An axis moves inside another if every operand that moves along both has it inside. Nothing decides
  // if there is no such operand.
  const auto goes_inside = [&](std::int64_t axis, std::int64_t other) {
    std::optional<bool> verdict;
    for (const Handle* x : operands) {
      if (x != nullptr && step(*x, axis) != 0 && step(*x, other) != 0)
        verdict = verdict.value_or(true) && step(*x, axis) < step(*x, other);
    }
    return verdict;
  };
  Shape axes = Shape::filled(rank, 0);
  std::iota(axes.begin(), axes.end(), 0);
  for (std::size_t from = rank; from-- > 0;) {
    std::size_t to = from;
    for (std::size_t inner = from + 1; inner < rank; ++inner) {
      const std::optional<bool> verdict = goes_inside(axes[from], axes[inner]);
      if (verdict == false) break;
      if (verdict) to = inner;
    }
    std::rotate(axes.begin() + from, axes.begin() + from + 1, axes.begin() + to + 1);
  }
  return axes;
}

Handle Handle::like(Tensor&& value, std::span<const Handle* const> operands) {
  const auto is_matrix_view = [](const Handle* x) {
    return x != nullptr && x->view_ && x->view_->part.shape.size() > 1;
  };
  if (std::ranges::none_of(operands, is_matrix_view)) return Handle(std::move(value));
  const Shape axes = order_for(value.shape().size(), operands);
  return in_order(std::move(value), axes);
}

Handle Handle::in_order(Tensor&& value, const Shape& axes) {
  if (std::ranges::is_sorted(axes) || value.size() <= 1) return Handle(std::move(value));
  const Handle stored(permute_dims(value, axes));
  const ir::Layout packed = ir::packed_layout(stored.shape());
  View view(ops::Alias{value.shape(), {Shape::filled(axes.size(), 0)}});
  for (std::size_t place = 0; place < axes.size(); ++place)
    view.part.layout.strides[resolve_axis("in_order", axes[place], axes.size())] = packed.stride(place);
  view.owns_cell = true;
  return stored.alias(std::move(view));
}

Tensor Handle::positions() const {
  const Tensor all = core::iota({cell_elements()}, cell_->context());
  return view_ ? core::view(all, view_->part.shape, view_->part.layout) : reshape(all, shape());
}

Handle Handle::alias_at(const Tensor& positions) const {
  if (is_deleted()) core::fail_deleted();
  const View own = own_view();
  View view = own.moved_to(
      {positions.shape(), graph::layout_of(*core::node_of(positions)), own.part.shift, own.part.shift_step});
  view.is_writable = view.is_writable && !is_broadcast(view.part);
  return alias(std::move(view));
}

std::optional<Handle> Handle::view(const Function& rearrange) const {
  const Tensor own = positions();
  const Tensor result = rearrange(own);
  if (result.size() > 0 && graph::base_of(core::node_of(result)) != graph::base_of(core::node_of(own)))
    return std::nullopt;
  return alias_at(result);
}

std::vector<Handle> Handle::views(const std::function<std::vector<Tensor>(const Tensor&)>& cut) const {
  std::vector<Handle> aliases;
  for (const Tensor& part : cut(positions())) aliases.push_back(alias_at(part));
  return aliases;
}

std::int64_t Handle::cell_elements() const {
  return element_count(cell_->shape) * size_bytes(cell_->dtype) / size_bytes(element_dtype());
}
DType Handle::element_dtype() const { return view_ ? view_->element.value_or(cell_->dtype) : cell_->dtype; }

Handle Handle::read_only() const {
  return alias(own_view().moved_to(ops::Alias(own_view().part))).with_writability(false);
}

Handle Handle::with_writability(bool is_writable) const {
  if (is_writable == this->is_writable()) return *this;
  View view = own_view();
  if (is_writable && (ops::may_overlap_itself(view.part) || core::node_of(cell_->read())->is_volatile()))
    fail<ValueError>("setflags: this tensor cannot be made writable; use a copy of it");
  view.is_writable = is_writable;
  view.owns_cell = owns_cell();
  return alias(std::move(view));
}

Handle Handle::component(int which) const {
  View view = own_view().moved_to(ops::Alias(own_view().part));
  view.component = which;
  return alias(std::move(view));
}

Handle Handle::reinterpreted(DType dtype) const {
  const DType own = this->dtype();
  if (dtype == own) return index({ellipsis});
  if (is_field(own) || is_field(dtype)) fail<TypeError>("view: not defined for fields");
  const View old = own_view();
  ByteLayout bytes(old.part, element_dtype(), old.component);
  const std::int64_t wanted = size_bytes(dtype);
  if (wanted != bytes.item_bytes) {
    const std::size_t last = bytes.shape.size() - 1;
    if (bytes.shape.empty() ||
        (bytes.shape[last] > 1 && element_count(bytes.shape) > 0 && bytes.layout.stride(last) != bytes.item_bytes) ||
        bytes.shape[last] * bytes.item_bytes % wanted != 0) {
      fail<ValueError>(
          "view: to become {}, the last axis of {} with shape {} must be contiguous and hold a whole number of them",
          dtype_name(dtype), dtype_name(own), to_string(shape()));
    }
    bytes.shape[last] = bytes.shape[last] * bytes.item_bytes / wanted;
    bytes.layout.strides[last] = wanted;
  }
  const auto in_elements = [&](std::int64_t& count) {
    if (count % wanted != 0 && element_count(bytes.shape) > 0)
      fail<TypeError>("view: the elements would not be aligned for {}", dtype_name(dtype));
    count /= wanted;
  };
  in_elements(bytes.layout.offset);
  std::ranges::for_each(bytes.layout.strides, in_elements);
  View view({bytes.shape, bytes.layout}, old.is_writable);
  if (dtype != cell_->dtype) view.element = dtype;
  return alias(std::move(view));
}

Handle Handle::strided(const Shape& shape, const Shape& strides_bytes) const {
  const View own = own_view();
  ops::Alias part{shape, {strides_bytes, settled(own.part).layout.offset}};
  for (std::int64_t& stride : part.layout.strides) {
    if (stride % size_bytes(element_dtype()) != 0)
      fail<TypeError>("as_strided: the strides {} are not whole elements of {}", to_string(strides_bytes),
                      dtype_name(element_dtype()));
    stride /= size_bytes(element_dtype());
  }
  ops::check_within("as_strided", part.shape, part.layout, cell_elements());
  View view = own.moved_to(std::move(part));
  view.is_writable = view.is_writable && !ops::may_overlap_itself(view.part);
  return alias(std::move(view));
}

Shape Handle::strides() const {
  const ops::Alias part = own_view().part;
  const std::size_t rank = part.shape.size();
  if (element_count(part.shape) == 0) return Shape::filled(rank, 0);
  // Along an axis of extent 1 any stride would do. This is the one that it has in a packed array.
  const bool runs_forwards = is_column_major() && !is_row_major();
  Shape strides = Shape::filled(rank, 0);
  std::int64_t packed = 1;
  for (std::size_t count = 0; count < rank; ++count) {
    const std::size_t axis = runs_forwards ? count : rank - 1 - count;
    const std::int64_t stride = part.shape[axis] == 1 ? packed : part.layout.stride(axis);
    strides[axis] = stride * size_bytes(element_dtype());
    packed = stride * part.shape[axis];
  }
  return strides;
}

bool Handle::is_row_major() const {
  const std::int64_t count = element_count(shape());
  return !view_ || count <= 1 || (!view_->component && ir::is_packed(shape(), view_->part.layout));
}

Handle Handle::with_axes_reversed(std::size_t first) const {
  View view = own_view();
  view.owns_cell = false;
  ops::Alias& part = view.part;
  if (!part.shape.empty()) part.layout.set_stride(part.shape.size() - 1, part.layout.stride(part.shape.size() - 1));
  std::reverse(part.shape.begin() + first, part.shape.end());
  std::reverse(part.layout.strides.begin() + first, part.layout.strides.begin() + part.shape.size());
  return alias(std::move(view));
}

bool Handle::is_column_major() const { return with_axes_reversed(0).is_row_major(); }

bool Handle::owns_cell() const { return !view_ || view_->owns_cell; }
Handle Handle::base() const { return alias({ops::Alias::all_of(cell_->shape), is_writable()}); }
void*& Handle::owner() const { return cell_->owner; }

bool Handle::may_overlap(const Handle& other) const {
  if (cell_ != other.cell_ || element_count(shape()) == 0 || element_count(other.shape()) == 0) return false;
  const auto span_of = [](const Handle& x) {
    return ByteLayout(x.own_view().part, x.element_dtype(), x.own_view().component).span();
  };
  const auto [first, end] = span_of(*this);
  const auto [other_first, other_end] = span_of(other);
  return first < other_end && other_first < end;
}

bool Handle::overlaps(const Handle& other) const {
  if (!may_overlap(other)) return false;
  const auto fills_span = [](const Handle& x) { return x.is_row_major() || x.is_column_major(); };
  if (fills_span(*this) && fills_span(other)) return true;
  const ByteLayout own(own_view().part, element_dtype(), own_view().component);
  const ByteLayout others(other.own_view().part, other.element_dtype(), other.own_view().component);
  // Elements are aligned, so two overlap if they start within one element of the wider dtype.
  const std::int64_t unit = std::max(own.item_bytes, others.item_bytes);
  return any(isin(floor_divide(own.starts(), unit), floor_divide(others.starts(), unit))).item<bool>();
}

}  // namespace tenure
