#include <algorithm>
#include <limits>

#include "base/error.hpp"
#include "engine/evaluation/overwrite.hpp"
#include "engine/evaluation/pending_checks.hpp"
#include "library/ops/alias.hpp"
#include "library/ops/nonzero.hpp"
#include "library/ops/operands.hpp"
#include "library/ops/selection.hpp"
#include "runtime/threads/waiting.hpp"
#include "tenure/elementwise.hpp"
#include "tenure/manipulation.hpp"
#include "tenure/sorting.hpp"

namespace tenure {
namespace ops {
namespace {

constexpr std::string_view name = "assign";

/// As in NumPy, a value may have more axes than its place, if their extent is 1.
Tensor fitted(const Tensor& value, const Shape& place) {
  if (value.shape().empty() || value.shape() == place) return value;
  std::span<const std::int64_t> extents(value.shape().begin(), value.shape().size());
  while (extents.size() > place.size() && extents[0] == 1) extents = extents.subspan(1);
  const auto fits = [](std::int64_t extent, std::int64_t room) { return extent == room || extent == 1; };
  if (extents.size() > place.size() ||
      !std::equal(extents.begin(), extents.end(), place.end() - extents.size(), fits)) {
    fail<ValueError>("{}: a value of shape {} cannot be broadcast to shape {}", name, to_string(value.shape()),
                     to_string(place));
  }
  return reshape(value, Shape(extents));
}

/// For each number below `limit`, its last position among `numbers`, or -1.
Tensor last_occurrences(const Tensor& numbers, std::int64_t limit) {
  runtime::Context& context = context_of(numbers);
  const DType dtype = position_dtype(numbers.size());
  return update(filled(name, {limit}, -1, dtype, context), {}, astype(iota(numbers.shape(), context), dtype), numbers,
                ir::Op::Maximum);
}

/// For each of some numbers below `limit`, whether no later one equals it.
Tensor is_last_occurrence(const Tensor& numbers, std::int64_t limit) {
  runtime::Context& context = context_of(numbers);
  const std::int64_t count = numbers.size();
  if (limit / 8 <= count) return take_unchecked(last_occurrences(numbers, limit), numbers, 0) == iota({count}, context);
  // Sort instead, since a table with `limit` entries would be much larger than the part that is written.
  const Tensor order = argsort(astype(numbers, unsigned_like(position_dtype(limit))));
  const Tensor place = iota({count}, context);
  const Tensor next = take_unchecked(order, minimum(place + 1, count - 1), 0);
  const Tensor is_last = (place == count - 1) | (take_unchecked(numbers, order, 0) != take_unchecked(numbers, next, 0));
  return update(uninitialised({count}, bool_, context), {}, is_last, order);
}

bool moves_with_picks(const ir::Layout& layout, const Selection& part) {
  return ((layout.moving_axes() >> part.picked_axis) & (axis_bit(part.picked_shape.size()) - 1)) != 0;
}

/// Whether the value is constant along the axes of the index arrays, so that the order of repeated indices does not
/// matter.
bool ignores_picks(const Tensor& value, const Selection& part) {
  return !moves_with_picks(graph::layout_of(*node_of(broadcast_to(value, part.shape))), part);
}

/// Whether the pending value depends on the index arrays only through reads at the same offsets, as in `x[ix] += 1`.
/// Then too, a repeated index gets equal values. It looks at a few nodes only.
bool follows_offsets(const Tensor& value, const Selection& part) {
  constexpr int max_visits = 32;
  if (value.size() <= ir::max_small_elements) return false;
  const Tensor own = part.aligned(part.picked_offsets());
  const auto is_own = [&](const graph::NodePtr& offsets) {
    return graph::base_of(offsets)->value_id == graph::base_of(node_of(own))->value_id &&
           offsets->shape() == own.shape() && graph::layout_of(*offsets) == graph::layout_of(*node_of(own));
  };
  const runtime::InterruptibleLock lock(context_of(value).evaluation_mutex());
  std::vector<const graph::Node*> open = {node_of(value).get()};
  for (int visits = 0; !open.empty(); ++visits) {
    const graph::Node& node = *open.back();
    open.pop_back();
    if (!moves_with_picks(ir::broadcast_layout(node.shape(), part.shape), part)) continue;
    if (visits >= max_visits || node.is_evaluated || node.is_checkpointed() || node.shape() != part.shape) return false;
    if (node.kind() == ir::NodeKind::Gather) {
      if (moves_with_picks(graph::layout_of(*node.inputs[0]), part) || !is_own(node.inputs[1])) return false;
      continue;
    }
    if (node.kind() != ir::NodeKind::Elementwise) return false;
    for (const graph::NodePtr& input : node.inputs) {
      if (input) open.push_back(input.get());
    }
  }
  return true;
}

/// The run-time offsets of a write.
std::optional<Tensor> offsets_for(const Selection& part, const std::optional<Tensor>& shift) {
  if (part.picks.empty()) return shift;
  return part.aligned(shift ? part.picked_offsets() + *shift : part.picked_offsets());
}

/// Whether the value is the very part that is assigned to, as in the last step of `x[a:b] += 1`.
bool is_same_part(const Tensor& whole, const Selection& part, const Tensor& value) {
  const graph::Node& given = *node_of(value);
  return graph::base_of(node_of(value)) == graph::base_of(node_of(whole)) && given.shape() == part.shape &&
         graph::layout_of(given) ==
             ir::compose(part.shape, part.layout, whole.shape(), graph::layout_of(*node_of(whole)));
}

/// The mask, if the index is a single boolean tensor of the full shape; otherwise null.
const Tensor* whole_mask(const std::vector<Index>& entries, const Shape& shape) {
  const auto* tensor = entries.size() == 1 ? std::get_if<std::shared_ptr<const Tensor>>(&entries[0].value()) : nullptr;
  return tensor != nullptr && (*tensor)->dtype() == bool_ && (*tensor)->shape() == shape ? tensor->get() : nullptr;
}

/// What an assignment writes, and where.
struct Write {
  Selection part;
  /// They broadcast to the part's shape.
  Tensor values;
  std::optional<Tensor> offsets;

  /// Copies the values if they are a view. A view cannot be evaluated on its own, and this one may view the memory that
  /// is about to be overwritten.
  void copy_view() {
    if (node_of(values)->is_view()) values = wrap(engine::record_copy(node_of(values)));
  }

  bool try_at_once(const Tensor& whole, SpinLock* guard) {
    if (graph::base_of(node_of(values)) == graph::base_of(node_of(whole))) copy_view();
    // Two tensors on shared memory can overlap with no node in common.
    if (node_of(whole)->is_volatile()) values = snapshot_if_shared(values);
    const graph::NodePtr none;
    return engine::try_to_overwrite(
        node_of(whole), {part.shape, part.layout, node_of(values), offsets ? node_of(*offsets) : none}, guard);
  }

  Tensor applied_to(const Tensor& base) const {
    if (offsets && !graph::have_passed(node_of(*offsets)->checks)) {
      // Checking the indices of a streamed tensor first would take a pass over its file.
      const auto is_streamed = [](const Tensor& x) { return node_of(x)->is_streamed(); };
      if (!is_streamed(base) && !is_streamed(values) && !is_streamed(*offsets))
        return update_if_valid(base, part.layout, broadcast_to(values, part.shape), *offsets);
      engine::report_at_next_read(*node_of(*offsets));
    }
    return update(base, part.layout, broadcast_to(values, part.shape), offsets);
  }
};

bool must_remove_repeats(const Selection& part, const Tensor& values) {
  if (!part.may_repeat || ignores_picks(values, part)) return false;
  std::int64_t target_count = 1;
  for (const Pick& pick : part.picks) target_count *= pick.extent;
  return element_count(part.picked_shape) / max_values_per_target > target_count || !follows_offsets(values, part);
}

/// With up to this many targets for each value, going through the targets in order is faster than scattering the
/// values: on the CPU, a step in order takes 1.2 ns and a scattered one 3.
constexpr std::int64_t max_targets_per_value = 2;

/// A write in which only the last occurrence of an index counts. A *target* is a combination of the picks' positions.
Write without_repeats(Selection part, const Tensor& values, const std::optional<Tensor>& shift) {
  Tensor targets = part.picks[0].positions;
  Shape extents = {part.picks[0].extent};
  for (std::size_t i = 1; i < part.picks.size(); ++i) {
    targets = targets * part.picks[i].extent + part.picks[i].positions;
    extents.push_back(part.picks[i].extent);
  }
  targets = reshape(targets, {-1});
  const std::int64_t target_count = element_count(extents);
  const bool picks_elements = element_count(part.shape) == targets.size();
  if (!picks_elements || target_count / max_targets_per_value > targets.size() || node_of(values)->is_streamed() ||
      node_of(targets)->is_streamed()) {
    const Tensor offsets =
        where(part.aligned(is_last_occurrence(targets, target_count)), *offsets_for(part, shift), skipped);
    return {std::move(part), values, offsets};
  }

  const Tensor last = astype(last_occurrences(targets, target_count), int64);
  const Shape shape = {target_count};
  Selection all{shape, {{0}, part.layout.offset}, std::move(part.picks), shape};
  const std::vector<Tensor> positions = unravel(iota(shape, context_of(values)), extents);
  for (std::size_t i = 0; i < positions.size(); ++i) all.picks[i].positions = positions[i];
  const Tensor offsets = where(last >= 0, *offsets_for(all, shift), skipped);
  return {std::move(all), take_unchecked(reshape(broadcast_to(values, part.shape), {-1}), maximum(last, 0), 0),
          offsets};
}

/// None if the assignment changes nothing.
std::optional<Write> write_for(const Tensor& whole, const Alias& alias, const std::vector<Index>& entries,
                               const Operand& value) {
  // Integers are converted as by `asarray`, so they may be an extension's coefficients.
  const bool converts = value.tensor() != nullptr && is_extension(whole.dtype());
  const Tensor given = as_tensor(name, converts ? astype(*value.tensor(), whole.dtype()) : value, whole.dtype(), whole);
  if (const Tensor* mask = whole_mask(entries, alias.shape); mask != nullptr && given.size() == 1) {
    // Use `where`, which fuses and does not have to count the mask's elements.
    check_same_device(name, whole, *mask);
    return write_for(whole, alias, {}, where(*mask, reshape(given, {}), alias.of(whole)));
  }

  Selection part = select(name, alias.shape, alias.layout, entries, context_of(whole));
  Tensor values = fitted(given, part.shape);
  if (element_count(part.shape) == 0) return std::nullopt;
  if (must_remove_repeats(part, values)) return without_repeats(std::move(part), values, alias.shift);
  std::optional<Tensor> offsets = offsets_for(part, alias.shift);
  if (!offsets && is_same_part(whole, part, values)) return std::nullopt;
  return Write{std::move(part), values, std::move(offsets)};
}

}  // namespace

std::optional<Tensor> assigned(const Tensor& whole, const Alias& alias, const std::vector<Index>& entries,
                               const Operand& value, SpinLock* guard) {
  std::optional<Write> write = write_for(whole, alias, entries, value);
  if (!write) return std::nullopt;
  const Selection& part = write->part;
  const bool is_all =
      !write->offsets && element_count(part.shape) == whole.size() && ir::is_packed(part.shape, part.layout);
  if (!is_all && write->try_at_once(whole, guard)) return std::nullopt;
  if (!is_all) write->copy_view();
  return is_all ? reshape(snapshot_if_shared(contiguous(broadcast_to(write->values, part.shape))), whole.shape())
                : write->applied_to(wrap(engine::prepare_overwrite(node_of(whole))));
}

void assign_in_place(const Tensor& whole, const Alias& alias, const std::vector<Index>& entries, const Operand& value) {
  const graph::NodePtr& base = graph::base_of(node_of(whole));
  std::optional<Write> write = write_for(whole, alias, entries, value);
  if (!write) return;
  // The other library would never learn of a bad index, so nothing is written if there is one.
  engine::check_indices(*node_of(write->values));
  if (write->offsets) engine::check_indices(*node_of(*write->offsets));
  if (write->try_at_once(whole, nullptr)) return;
  write->copy_view();

  // Update a second node for the same buffer. Nothing else holds that node, so its buffer is donated and written in
  // place.
  const runtime::BufferPtr buffer = engine::resident_buffer(base);
  const Tensor written =
      write->applied_to(wrap(graph::make_input(base->context, base->dtype(), base->shape(), buffer)));
  engine::evaluate({&node_of(written), 1});
  ensure(engine::buffer_of(node_of(written)) == buffer, "shared memory is assigned to in place");
  // The other library does not know of Tenure's streams.
  buffer->wait_to_read();
}

}  // namespace ops

void Tensor::set(const std::vector<Index>& entries, const Operand& value) & {
  if (is_deleted()) core::fail_deleted();
  if (const auto result = ops::assigned(*this, ops::Alias::all_of(shape()), entries, value, nullptr)) *this = *result;
  engine::finish_if_eager(node_);
}

}  // namespace tenure
