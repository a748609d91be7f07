#include "library/ops/selection.hpp"

#include <algorithm>
#include <limits>
#include <numeric>

#include "base/error.hpp"
#include "base/hash.hpp"
#include "engine/evaluation/pending_checks.hpp"
#include "engine/small/operands.hpp"
#include "library/ops/nonzero.hpp"
#include "tenure/creation.hpp"
#include "tenure/elementwise.hpp"
#include "tenure/manipulation.hpp"
#include "tenure/reduction.hpp"

namespace tenure {

Index::Index(const Tensor& positions_or_mask) : value_(std::make_shared<const Tensor>(positions_or_mask)) {}

namespace ops {
namespace {

struct Run {
  std::int64_t first = 0;
  std::int64_t count = 0;
};

/// Python's rules: a bound may be negative, and is clamped to the axis.
Run run_of(const Slice& range, std::int64_t extent) {
  if (range.step == 0) fail<ValueError>("index: the step of a slice must not be 0");
  const bool forwards = range.step > 0;
  const std::int64_t low = forwards ? 0 : -1;
  const std::int64_t high = forwards ? extent : extent - 1;
  const auto resolve = [&](const std::optional<std::int64_t>& bound, std::int64_t omitted) {
    return bound ? std::clamp(*bound < 0 ? *bound + extent : *bound, low, high) : omitted;
  };
  const std::int64_t first = resolve(range.start, forwards ? low : high);
  const std::int64_t distance = resolve(range.stop, forwards ? high : low) - first;
  if (forwards ? distance <= 0 : distance >= 0) return {};
  return {first, range.step == 1 ? distance : (distance + (forwards ? -1 : 1)) / range.step + 1};
}

template <class Kind>
bool is(const Index& entry) {
  return std::holds_alternative<Kind>(entry.value());
}

const Tensor* tensor_in(const Index& entry) {
  const auto* tensor = std::get_if<std::shared_ptr<const Tensor>>(&entry.value());
  return tensor != nullptr ? tensor->get() : nullptr;
}

bool is_array(const Index& entry) { return is<Positions>(entry) || tensor_in(entry) != nullptr; }

/// Not counting those of an ellipsis.
std::size_t axes_taken_by(const Index& entry) {
  const Tensor* tensor = tensor_in(entry);
  if (tensor != nullptr && tensor->dtype() == bool_) return tensor->shape().size();
  return is<NewAxis>(entry) || is<Ellipsis>(entry) ? 0 : 1;
}

/// The values are from 0 to below `extent`.
bool has_repeats(std::vector<std::int64_t> values, std::int64_t extent) {
  // Up to here, a bit for each position takes no more memory than the values do.
  constexpr std::int64_t max_positions_per_value = 64;
  if (extent / max_positions_per_value > std::ssize(values)) {
    std::ranges::sort(values);
    return std::ranges::adjacent_find(values) != values.end();
  }
  std::vector<bool> is_seen(static_cast<std::size_t>(extent));
  for (const std::int64_t value : values) {
    if (is_seen[static_cast<std::size_t>(value)]) return true;
    is_seen[static_cast<std::size_t>(value)] = true;
  }
  return false;
}

/// `x[ix] += 1` uploads a host array twice. With an id from their content, the two copies are known to be equal, and
/// the assignment need not remove repeats.
void identify_by_content(graph::Node& indices, std::int64_t extent) {
  const std::byte* data = indices.host_data;
  if (data == nullptr || indices.size / max_values_per_target > extent) return;
  KeyBuilder id;
  id.add(hash_bytes({reinterpret_cast<const char*>(data), indices.size_bytes()}).low, indices.dtype(), indices.shape());
  indices.value_id = id.hash().low;
}

Shape inserted(const Shape& into, std::size_t position, const Shape& values) {
  std::vector<std::int64_t> all(into.begin(), into.end());
  all.insert(all.begin() + static_cast<std::ptrdiff_t>(position), values.begin(), values.end());
  return all;
}

class Selector {
 public:
  Selector(std::string_view operation, const Shape& shape, const ir::Layout& layout, runtime::Context& context,
           Selection& result)
      : operation_(operation), source_(shape), layout_(layout), context_(context), result_(result) {}

  void run(const std::vector<Index>& entries) {
    result_.layout.offset = layout_.offset;
    std::size_t taken = 0;
    for (const Index& entry : entries) taken += axes_taken_by(entry);
    if (taken > source_.size())
      fail<IndexError>("{}: too many indices: {} for shape {}", operation_, taken, to_string(source_));
    if (std::ranges::count_if(entries, is<Ellipsis>) > 1)
      fail<IndexError>("{}: there may be only one ellipsis", operation_);
    left_out_ = source_.size() - taken;

    // NumPy's rule: the axes of the index arrays go where the arrays are in the index, or first if other entries
    // separate the arrays. Integers count as arrays here.
    int runs_of_arrays = 0;
    bool is_in_run = false;
    for (const Index& entry : entries) {
      const bool picks = is_array(entry) || is<std::int64_t>(entry);
      if (picks && !is_in_run) result_.picked_axis = ++runs_of_arrays == 1 ? result_.shape.size() : 0;
      is_in_run = picks;
      std::visit([&](const auto& value) { take(value); }, entry.value());
    }
    while (axis_ < source_.size()) take(Slice{});
    if (!result_.picks.empty()) insert_picked_axes();
    if (!result_.picks.empty() || result_.shape.size() > max_rank) check_shape(operation_, result_.shape);
  }

 private:
  std::int64_t resolved(std::int64_t position) const {
    const std::int64_t extent = source_[axis_];
    if (position < -extent || position >= extent) {
      fail<IndexError>("{}: {} is out of range for axis {} of shape {}", operation_, position, axis_,
                       to_string(source_));
    }
    return position < 0 ? position + extent : position;
  }

  void take(std::int64_t position) {
    result_.layout.offset += resolved(position) * layout_.stride(axis_);
    ++axis_;
  }

  void take(const Slice& range) {
    const Run run = run_of(range, source_[axis_]);
    result_.shape.push_back(run.count);
    // With one element the step may be too large to multiply.
    result_.layout.strides.push_back(run.count > 1 ? range.step * layout_.stride(axis_) : 0);
    result_.layout.offset += run.first * layout_.stride(axis_++);
  }

  void take(NewAxis /*entry*/) {
    result_.shape.push_back(1);
    result_.layout.strides.push_back(0);
  }

  void take(Ellipsis /*entry*/) {
    for (std::size_t count = 0; count < left_out_; ++count) take(Slice{});
  }

  void take(const Positions& given) {
    std::vector<std::int64_t> values = given.values;
    for (std::int64_t& value : values) value = resolved(value);
    const Shape shape = given.shape.value_or(Shape{static_cast<std::int64_t>(values.size())});
    const std::int64_t extent = source_[axis_];
    pick_along_axis(asarray(values, shape, {.device = context_.device()}));
    if (!has_repeats(std::move(values), extent)) most_distinct_ = std::max(most_distinct_, element_count(shape));
  }

  void take(const std::shared_ptr<const Tensor>& tensor) {
    if (&context_of(*tensor) != &context_) {
      fail<DeviceError>("{}: the tensor is on {} and its index on {}; move one with to_device", operation_,
                        context_.device().name(), tensor->device().name());
    }
    if (tensor->dtype() == bool_) return take_mask(*tensor);
    graph::Node& given = *graph::base_of(node_of(*tensor));
    if (given.is_host_index) identify_by_content(given, source_[axis_]);
    const Tensor positions = checked_positions(operation_, *tensor, source_[axis_], axis_);
    if (given.is_host_index) engine::check_indices(*node_of(positions));
    pick_along_axis(positions);
  }

  void pick_along_axis(const Tensor& positions) {
    result_.picks.push_back({positions, source_[axis_], layout_.stride(axis_)});
    ++axis_;
  }

  void take_mask(const Tensor& mask) {
    const Shape& shape = mask.shape();
    ir::Layout covered;
    for (std::size_t i = 0; i < shape.size(); ++i) {
      if (shape[i] != source_[axis_ + i] && shape[i] != 0) {
        fail<IndexError>("{}: a mask of shape {} does not match shape {} from axis {} on", operation_, to_string(shape),
                         to_string(source_), axis_);
      }
      covered.strides.push_back(layout_.stride(axis_ + i));
    }
    const Tensor found = shared_flat_nonzero(mask);
    most_distinct_ = std::max(most_distinct_, found.size());
    if (found.size() == 0 || ir::is_packed(shape, covered)) {
      result_.picks.push_back({found, mask.size(), 1});
      axis_ += shape.size();
      return;
    }
    for (const Tensor& coordinates : unravel(found, shape)) pick_along_axis(coordinates);
  }

  void insert_picked_axes() {
    Shape& picked = result_.picked_shape;
    for (const Pick& pick : result_.picks) {
      try {
        picked = broadcast_shapes(operation_, picked, pick.positions.shape());
      } catch (const ValueError&) {
        fail<IndexError>("{}: index arrays of shapes {} and {} do not broadcast", operation_, to_string(picked),
                         to_string(pick.positions.shape()));
      }
    }
    result_.may_repeat = element_count(picked) > most_distinct_;
    result_.shape = inserted(result_.shape, result_.picked_axis, picked);
    result_.layout.strides = inserted(result_.layout.strides, result_.picked_axis, Shape::filled(picked.size(), 0));
  }

  std::string_view operation_;
  const Shape& source_;
  const ir::Layout& layout_;
  runtime::Context& context_;
  Selection& result_;
  /// The source's next axis.
  std::size_t axis_ = 0;
  /// The axes that an ellipsis stands for.
  std::size_t left_out_ = 0;
  /// The size of the largest pick that is known to have no repeats.
  std::int64_t most_distinct_ = 1;
};

}  // namespace

Tensor Selection::picked_offsets() const {
  const auto offsets_of = [](const Pick& pick) {
    return pick.stride == 1 ? pick.positions : pick.positions * pick.stride;
  };
  Tensor offsets = offsets_of(picks[0]);
  for (std::size_t i = 1; i < picks.size(); ++i) offsets = offsets + offsets_of(picks[i]);
  return offsets;
}

std::int64_t Selection::offset_step() const {
  std::int64_t step = 0;
  for (const Pick& pick : picks) step = std::gcd(step, pick.stride);
  return step;
}

Tensor Selection::aligned(const Tensor& picked) const {
  const Shape trailing = Shape::filled(shape.size() - picked_axis - picked_shape.size(), 1);
  return reshape(picked, inserted(trailing, 0, picked_shape));
}

Selection select(std::string_view operation, const Shape& shape, const ir::Layout& layout,
                 const std::vector<Index>& entries, runtime::Context& context) {
  Selection result;
  Selector(operation, shape, layout, context, result).run(entries);
  return result;
}

std::vector<Index> index_along(std::string_view operation, const Index& indices, std::int64_t axis, std::size_t rank) {
  const Tensor* tensor = tensor_in(indices);
  if (tensor != nullptr ? !is_integer(tensor->dtype()) : !is<std::int64_t>(indices) && !is<Positions>(indices))
    fail<TypeError>("{}: the indices must be integers", operation);
  std::vector<Index> entries(resolve_axis(operation, axis, rank), Slice{});
  entries.push_back(indices);
  return entries;
}

Index checked_at_the_call(const Tensor& uploaded) {
  graph::base_of(node_of(uploaded))->is_host_index = true;
  return uploaded;
}

bool is_basic(const std::vector<Index>& entries, Scalars scalars) {
  return std::ranges::all_of(entries, [&](const Index& entry) {
    const Tensor* tensor = tensor_in(entry);
    if (tensor == nullptr) return !is<Positions>(entry);
    return scalars == Scalars::AreBasic && tensor->ndim() == 0 && is_integer(tensor->dtype());
  });
}

Tensor checked_positions(std::string_view operation, const Tensor& indices, std::int64_t extent, std::size_t axis) {
  const DType dtype = indices.dtype();
  if (!is_integer(dtype)) fail<IndexError>("{}: indices must be integers, not {}", operation, dtype_name(dtype));
  const Tensor wide =
      astype(dtype == uint64 ? minimum(indices, std::numeric_limits<std::int64_t>::max()) : indices, int64);
  if (indices.size() == 0 || (is_unsigned(dtype) && highest_bits(dtype) < static_cast<Bits>(extent))) return wide;
  if (extent == 0) fail<IndexError>("{}: every index is out of range for axis {}, whose extent is 0", operation, axis);

  const graph::NodePtr limit = graph::make_scalar(context_of(wide), int64, static_cast<Bits>(extent));
  const auto apply = [&](ir::Op op) { return elementwise(op, int64, wide.shape(), {node_of(wide), limit}); };
  if (small::are_known_within(*node_of(indices), extent)) return apply(ir::Op::ClampIndex);
  const Tensor largest_bad = max(apply(ir::Op::BadIndex));
  const bool is_fit_for_check = !node_of(largest_bad)->checks && !node_of(largest_bad)->is_view();
  const graph::NodePtr worst =
      is_fit_for_check ? node_of(largest_bad) : engine::record_unchecked_copy(node_of(largest_bad));
  const Tensor positions = apply(ir::Op::ClampIndex);
  const auto check = std::make_shared<const graph::DeferredCheck>(
      worst, [name = std::string(operation), axis, extent](std::int64_t index) {
        return formatted("{}: {} is out of range for axis {}, whose extent is {}", name, index, axis, extent);
      });
  return wrap(engine::record_copy(node_of(positions), std::make_shared<const graph::CheckList>(1, check)));
}

}  // namespace ops
}  // namespace tenure
