#include "tenure/lang/array.hpp"

#include <algorithm>

#include "library/lang/tracer.hpp"

namespace tenure::lang {
namespace {

using detail::Access;
using detail::for_lanes;
using ir::Op;

constexpr int max_lanes = 16;
/// A longer local array is filled by a loop, and so stays in memory.
constexpr std::int64_t max_register_elements = 256;

tracing::Value extent_of(const TracedArray& array, std::size_t axis) {
  if (!array.argument) return array.shape[axis];
  Tracer& tracer = Tracer::current();
  const tracing::Value extent = tracer.argument({Binding::Kind::Extent, *array.argument, axis});
  // The upper bound leaves room for a loop's last step without overflow. It holds because a tensor's size in bytes fits
  // 63 bits.
  tracer.assume(extent,
                {0, array.traits.is_narrow ? max_narrow_reach : Range::of(int64).high - (Range::Wide{1} << 56)});
  return extent;
}

tracing::Value stride_of(const TracedArray& array, std::size_t axis) {
  if (!array.argument) return element_count(array.shape, ~AxisMask{0} << (axis + 1));
  if (has_axis(array.traits.unit_axes, axis)) return 1;
  return Tracer::current().argument({Binding::Kind::Stride, *array.argument, axis});
}

std::size_t axis_of(const TracedArray& array, int axis) {
  const int rank = array.traits.rank;
  if (axis < -rank || axis >= rank) refuse<ValueError>("{} has {} axes, and no axis {}", array.title, rank, axis);
  return static_cast<std::size_t>(axis < 0 ? axis + rank : axis);
}

/// One access to an array: `lanes` consecutive elements along its last axis. It computes the offset and the bounds
/// check.
class Run {
 public:
  Run(const Input& handle, const Indices& indices, int lanes) : array_(tracer_.array(handle)), lanes_(lanes) {
    if (std::ssize(indices) != array_.traits.rank)
      refuse<IndexError>("{} has {} axes, and takes as many indices, not {}", array_.title, array_.traits.rank,
                         indices.size());
    if (lanes < 1 || lanes > max_lanes) refuse<ValueError>("an access has 1 to {} lanes, not {}", max_lanes, lanes);
    if (lanes > 1 && indices.empty()) refuse<ValueError>("{} has no axis to hold a vector", array_.title);
    for (const Value& index : indices) indices_.push_back(tracer_.index(index, "an index"));
    // On a GPU, compute offsets in 32 bits where possible. A term may wrap, since the sum is still right for indices in
    // range.
    index_dtype_ = array_.traits.is_narrow && tracing::current_target().has_groups() ? int32 : int64;
    for (std::size_t axis = 0; axis < indices_.size(); ++axis) {
      const tracing::Value index = tracer_.folded(convert(indices_[axis], index_dtype_));
      // Two literals would be multiplied on the host, where they must not overflow.
      const bool is_huge = index.is_literal() && (*index.integer() > 1 << 30 || *index.integer() < -(1 << 30));
      offset_ = offset_ + (is_huge ? tracing::constant(index_dtype_, index) : index) * stride(axis);
    }
  }

  TracedArray& array() const { return array_; }
  DType dtype() const { return array_.traits.dtype; }

  tracing::Value offset(int lane = 0) const {
    const tracing::Value step = lane == 0 ? tracing::Value(0) : stride(indices_.size() - 1) * lane;
    return (offset_ + step).as({index_dtype_});
  }

  /// Whether a GPU can move it with one instruction.
  bool is_one_access() const {
    if ((lanes_ != 2 && lanes_ != 4) || !tracing::current_target().has_groups() || array_.space == ir::Space::Private)
      return false;
    if (part_count(dtype()) > 1 || itemsize(dtype()) * static_cast<std::size_t>(lanes_) > 16) return false;
    const bool has_aligned_rows =
        array_.argument ? array_.traits.has_aligned_rows : indices_.size() == 1 || array_.shape.back() % lanes_ == 0;
    return has_aligned_rows && tracer_.range(indices_.back()).zero_bits >= lanes_ / 2;
  }

  /// Whether all indices are in bounds. It is the literal `true` if that is known while tracing.
  tracing::Value is_inside() const {
    tracing::Value all = true;
    for (std::size_t axis = 0; axis < indices_.size(); ++axis) all = all & is_inside(axis);
    return all;
  }

  /// Returns the mask for the access. With bounds checks on, it also records a fault where the mask is false.
  tracing::Value check() const {
    const tracing::Value is_allowed = tracer_.faults ? is_inside() : true;
    if (is_allowed.is_literal()) return is_allowed;
    tracer_.flow.note_checked_read();
    tracing::if_then(~is_allowed, [&] {
      for (std::size_t axis = indices_.size(); axis-- > 0;) {
        const tracing::Value inside = is_inside(axis);
        if (inside.is_literal()) continue;
        const tracing::Value& first = indices_[axis];
        const tracing::Value index =
            lanes_at(axis) == 1 ? first : select(is_below_extent(first, axis), first + (lanes_ - 1), first);
        tracing::if_then(~inside, [&] { tracer_.faults->note(first_site() + axis, index); });
      }
    });
    return is_allowed;
  }

 private:
  tracing::Value stride(std::size_t axis) const {
    const tracing::Value whole = stride_of(array_, axis);
    return whole.is_literal() ? whole : convert(whole, index_dtype_);
  }

  int lanes_at(std::size_t axis) const { return axis + 1 == indices_.size() ? lanes_ : 1; }

  tracing::Value is_below_extent(const tracing::Value& index, std::size_t axis) const {
    const Range in_32_bits{Range::of(int32).low, Range::of(uint32).high};
    const DType dtype = array_.traits.is_narrow && tracer_.range(index).is_within(in_32_bits) ? uint32 : uint64;
    const tracing::Value extent = convert(extent_of(array_, axis), dtype);
    return convert(index, dtype) < extent;
  }

  tracing::Value is_inside(std::size_t axis) const {
    const tracing::Value& index = indices_[axis];
    const int lanes = lanes_at(axis);
    if (!array_.argument && tracer_.range(index).is_within({0, array_.shape[axis] - lanes})) return true;
    const tracing::Value first = is_below_extent(index, axis);
    return lanes == 1 ? first : first & is_below_extent(index + (lanes - 1), axis);
  }

  std::size_t first_site() const {
    if (array_.first_site) return *array_.first_site;
    array_.first_site = tracer_.sites.size();
    for (std::size_t axis = 0; axis < indices_.size(); ++axis) {
      tracer_.sites.push_back({formatted("axis {} of {}", axis, array_.title), array_.argument, axis,
                               array_.argument ? 0 : array_.shape[axis]});
    }
    return *array_.first_site;
  }

  Tracer& tracer_ = Tracer::current();
  TracedArray& array_;
  int lanes_;
  std::vector<tracing::Value> indices_;
  tracing::Value offset_ = 0;
  DType index_dtype_ = int64;
};

void check_writable(const TracedArray& array) {
  if (array.space == ir::Space::Input)
    refuse<TypeError>("{} is an Input, and cannot be written; declare it as an Output", array.title);
}

Array declare(ir::Space space, std::string_view kind, const Shape& shape, DType dtype) {
  constexpr double max_elements = 1 << 24;
  Tracer& tracer = Tracer::current();
  double count = 1;
  for (const std::int64_t extent : shape) count *= extent > 0 ? static_cast<double>(extent) : max_elements + 1;
  if (count > max_elements || shape.size() > max_rank)
    refuse<ValueError>("a {} array cannot have the shape {}", kind, to_string(shape));
  const auto number = std::ranges::count(tracer.arrays, space, &TracedArray::space) + 1;
  return tracer.add_array({.title = formatted("{} array {}", kind, number),
                           .space = space,
                           .traits = {.dtype = dtype, .rank = static_cast<int>(shape.size()), .is_narrow = true},
                           .memory = (space == ir::Space::Shared ? tracing::Array::shared : tracing::Array::local)(
                               dtype, element_count(shape)),
                           .shape = shape});
}

Value atomic(std::string_view name, Op op, const Array& handle, const Indices& indices, const Value& value,
             const Value& expected = false) {
  Tracer& tracer = Tracer::current();
  const Run run(handle, indices, 1);
  TracedArray& array = run.array();
  check_writable(array);
  if (array.space == ir::Space::Private)
    refuse<TypeError>("{}: no other item sees {}, so it needs no atomic", name, array.title);
  if (!ir::accepts(op, run.dtype()) || itemsize(run.dtype()) < 4)
    refuse<TypeError>("{} is not defined for {}, which is {}", name, array.title, dtype_name(run.dtype()));
  if (value.lanes() != 1 || expected.lanes() != 1) refuse<TypeError>("{} takes no vector", name);
  const tracing::Value operand = tracer.assigned(value, run.dtype(), array.title);
  const tracing::Value wanted = tracer.assigned(expected, run.dtype(), array.title);
  const tracing::Value is_allowed = run.check();
  if (is_allowed.is_literal()) return tracer.wrap(array.memory.atomic(op, run.offset(), operand, wanted));
  const tracing::Variable old(tracing::constant(run.dtype(), 0));
  tracing::if_then(is_allowed, [&] { old.set(array.memory.atomic(op, run.offset(), operand, wanted)); });
  return tracer.wrap(old.get());
}

}  // namespace

DType Input::dtype() const { return Tracer::current().array(*this).traits.dtype; }
int Input::ndim() const { return Tracer::current().array(*this).traits.rank; }

Value Input::shape(int axis) const {
  const TracedArray& array = Tracer::current().array(*this);
  return Tracer::current().wrap(extent_of(array, axis_of(array, axis)).as({int64}));
}

Value Input::stride(int axis) const {
  const TracedArray& array = Tracer::current().array(*this);
  return Tracer::current().wrap(stride_of(array, axis_of(array, axis)).as({int64}));
}

Value Input::size() const {
  const TracedArray& array = Tracer::current().array(*this);
  tracing::Value count = 1;
  for (int axis = 0; axis < array.traits.rank; ++axis) count = count * extent_of(array, static_cast<std::size_t>(axis));
  return Tracer::current().wrap(count.as({int64}));
}

Value Input::load(const Indices& indices, int lanes) const {
  const Tracer& tracer = Tracer::current();
  const Run run(*this, indices, lanes);
  const tracing::Array& memory = run.array().memory;
  const tracing::Value mask = run.check();
  if (!run.is_one_access())
    return for_lanes(lanes, [&](int lane) { return tracer.wrap(memory.load(run.offset(lane), mask)); });
  const tracing::Value all = memory.load_run(run.offset(), lanes, mask);
  return for_lanes(lanes, [&](int lane) { return tracer.wrap(extract(all, lane)); });
}

Value Input::get(const Indices& indices, const Value& otherwise) const {
  Tracer& tracer = Tracer::current();
  const Run run(*this, indices, 1);
  if (otherwise.lanes() != 1) refuse<TypeError>("get takes no vector");
  const tracing::Value fallback =
      tracer.assigned(otherwise, run.dtype(), formatted("an element of {}", run.array().title));
  const tracing::Value is_inside = run.is_inside();
  const tracing::Value element = run.array().memory.load(run.offset(), is_inside);
  // A masked load gives zero by itself.
  const ir::Instruction& given = tracing::current_kernel()[fallback.id()];
  const bool is_zero = given.op == Op::Constant && given.attribute == 0;
  return tracer.wrap(is_zero ? element : select(is_inside, element, fallback));
}

void Array::store(const Indices& indices, const Value& value) const {
  const Run run(*this, indices, value.lanes());
  TracedArray& array = run.array();
  check_writable(array);
  std::vector<tracing::Value> lanes;
  lanes.reserve(static_cast<std::size_t>(value.lanes()));
  for (int lane = 0; lane < value.lanes(); ++lane)
    lanes.push_back(Tracer::current().assigned(Access::lane(value, lane), run.dtype(), array.title));
  const tracing::Value mask = run.check();
  if (run.is_one_access()) {
    const tracing::Value all = pack(lanes);
    return tracing::if_then(mask, [&] { array.memory.store(run.offset(), all); });
  }
  for (int lane = 0; lane < value.lanes(); ++lane)
    array.memory.store(run.offset(lane), lanes[static_cast<std::size_t>(lane)], mask);
}

Array shared(const Shape& shape, DType dtype) { return declare(ir::Space::Shared, "shared", shape, dtype); }

Array local(const Shape& shape, DType dtype, const Value& fill) {
  Tracer& tracer = Tracer::current();
  if (fill.lanes() != 1) refuse<TypeError>("a local array cannot be filled with a vector");
  const Array handle = declare(ir::Space::Private, "local", shape, dtype);
  TracedArray& array = tracer.array(handle);
  array.marker = tracing::constant(bool_, true).id();
  // An integer 0 or 1 serves for bools too.
  const tracing::Value first = dtype == bool_ ? tracer.typed(fill, dtype) : tracer.assigned(fill, dtype, array.title);
  const std::int64_t count = element_count(shape);
  if (count > max_register_elements) {
    tracing::for_range(int32, 0, count, 1, [&](const tracing::Value& at) { array.memory.store(at, first); });
  } else {
    for (std::int64_t at = 0; at < count; ++at) array.memory.store(at, first);
  }
  return handle;
}

Value atomic_add(const Array& array, const Indices& indices, const Value& value) {
  return atomic("atomic_add", Op::AtomicAdd, array, indices, value);
}
Value atomic_min(const Array& array, const Indices& indices, const Value& value) {
  return atomic("atomic_min", Op::AtomicMin, array, indices, value);
}
Value atomic_max(const Array& array, const Indices& indices, const Value& value) {
  return atomic("atomic_max", Op::AtomicMax, array, indices, value);
}
Value atomic_and(const Array& array, const Indices& indices, const Value& value) {
  return atomic("atomic_and", Op::AtomicAnd, array, indices, value);
}
Value atomic_or(const Array& array, const Indices& indices, const Value& value) {
  return atomic("atomic_or", Op::AtomicOr, array, indices, value);
}
Value atomic_xor(const Array& array, const Indices& indices, const Value& value) {
  return atomic("atomic_xor", Op::AtomicXor, array, indices, value);
}
Value atomic_exchange(const Array& array, const Indices& indices, const Value& value) {
  return atomic("atomic_exchange", Op::AtomicSwap, array, indices, value);
}

Value atomic_compare_exchange(const Array& array, const Indices& indices, const Value& expected, const Value& value) {
  return atomic("atomic_compare_exchange", Op::AtomicCas, array, indices, value, expected);
}

}  // namespace tenure::lang
