// A GPU has a radix sort from the lowest digit up. A pass counts each tile's digits, scans the counts, and then has
// each tile move its elements to their places. A group that can hold whole rows makes all the passes in its shared
// memory.
#include "compiler/schedules/sort/sort.hpp"

#include <bit>

#include "base/dtype.hpp"
#include "base/format.hpp"
#include "compiler/lowering/lower.hpp"
#include "compiler/schedules/launch.hpp"
#include "compiler/schedules/sort/bucket_sort.hpp"
#include "compiler/schedules/sort/network_sort.hpp"
#include "compiler/schedules/sort/radix.hpp"

namespace tenure::schedules {
namespace {

class SortPlanner {
 public:
  SortPlanner(const SortTask& task, const ir::Target& target, const NewSlot& new_slot)
      : task_(task),
        target_(target),
        new_slot_(new_slot),
        tuning_(tune_radix_groups({task.key, task.result, ir::position_dtype(task.length)}, task.rows, task.length,
                                  target)),
        tiles_(ceil_div(task.length, tuning_.tile_length())),
        keys_(task.keys_slot) {}

  std::vector<Call> run() && {
    if (tuning_.holds_rows) return {sort_rows()};
    for (int shift = 0; shift < bit_width(task_.key); shift += radix_digit_bits)
      place(shift, running_sums(count(shift)));
    return std::move(calls_);
  }

 private:
  using Trace = void (*)(const RadixTuning&);

  /// A Call whose group count and arguments are still to be filled in.
  Call call_for(std::string_view name, Trace trace, const std::string& detail) const {
    KeyBuilder key;
    key.add(name, tuning_.key, tuning_.position, tuning_.result, tuning_.group_size, tuning_.per_item);
    const auto generate = [trace, tuning = tuning_](const ir::Target& target) {
      ir::Kernel start;
      start.group_size = tuning.group_size;
      return lowering::lower(tracing::build_kernel(target, start, [&] { trace(tuning); }), target);
    };
    const auto describe = [name, detail, task = task_] {
      return formatted("{} over {}, rows of {}: {}", name, task.rows, task.length, detail);
    };
    return {.key = key.hash(), .generate = generate, .describe = describe, .reads = {keys_}};
  }

  Call sort_rows() const {
    const std::int64_t rows = std::min(task_.rows, tuning_.tile_length() / task_.length);
    Call call = call_for("sort rows", trace_radix_rows, formatted("{} in a tile", rows));
    call.group_count = ceil_div(task_.rows, rows);
    call.arguments = {
        address(keys_),       address(task_.result_slot),  number(task_.rows * task_.length),
        number(task_.length), number(rows * task_.length), number(std::bit_width(static_cast<unsigned>(rows - 1)))};
    call.writes = {task_.result_slot};
    return call;
  }

  /// Adds a Call with the arguments that both kernels of a pass start with.
  Call& add_call(std::string_view name, Trace trace, int shift) {
    Call& call = calls_.emplace_back(call_for(name, trace, formatted("from bit {}", shift)));
    call.group_count = task_.rows * tiles_;
    call.arguments = {address(keys_), number(task_.length), number(tiles_), number(shift)};
    return call;
  }

  std::int64_t counts_per_row() const { return radix_digits * tiles_; }

  std::size_t count(int shift) {
    const std::size_t counts = new_slot_(tuning_.position, task_.rows * counts_per_row());
    Call& call = add_call("sort count", trace_count_groups, shift);
    call.arguments.push_back(address(counts));
    call.writes = {counts};
    return counts;
  }

  std::size_t running_sums(std::size_t counts) {
    const std::size_t sums = new_slot_(tuning_.position, task_.rows * counts_per_row());
    const ir::Layout layout = ir::packed_layout({task_.rows, counts_per_row()});
    Region region;
    region.axes = {{task_.rows, AxisRole::Outer}, {counts_per_row(), AxisRole::Row}};
    const ExprId count = region.add_value_of({AccessKind::Read, tuning_.position, layout, counts});
    region.add_output(region.add({ExprKind::Scan, tuning_.position, {count}}), layout, sums);
    for (Launch& launch : plan_launches(std::move(region), target_, new_slot_))
      calls_.push_back(call_of(std::move(launch)));
    return sums;
  }

  void place(int shift, std::size_t ends) {
    const bool is_last = shift + radix_digit_bits >= bit_width(task_.key);
    const std::int64_t size = task_.rows * task_.length;
    // The last pass writes only the requested result: keys or positions.
    const auto slot_for = [&](DType dtype, bool is_result) -> std::optional<std::size_t> {
      if (!is_last) return new_slot_(dtype, size);
      return is_result ? std::optional(task_.result_slot) : std::nullopt;
    };
    const std::optional<std::size_t> new_keys = slot_for(task_.key, !tuning_.has_positions());
    const std::optional<std::size_t> new_positions =
        tuning_.has_positions() ? slot_for(tuning_.position, true) : std::nullopt;

    Call& call = add_call("sort place", trace_place_groups, shift);
    const auto pass = [&](std::optional<std::size_t> slot, std::vector<std::size_t>& uses) {
      call.arguments.push_back(slot ? address(*slot) : number(0));
      if (slot) uses.push_back(*slot);
    };
    pass(positions_, call.reads);
    pass(ends, call.reads);
    pass(new_keys, call.writes);
    pass(new_positions, call.writes);
    keys_ = new_keys.value_or(keys_);
    positions_ = new_positions;
  }

  const SortTask& task_;
  const ir::Target& target_;
  const NewSlot& new_slot_;
  RadixTuning tuning_;
  std::int64_t tiles_;
  /// The slots that the next pass reads.
  std::size_t keys_;
  std::optional<std::size_t> positions_;
  std::vector<Call> calls_;
};

}  // namespace

std::vector<Call> plan_sort(const SortTask& task, const ir::Target& target, const NewSlot& new_slot) {
  if (target.has_groups()) return SortPlanner(task, target, new_slot).run();
  const bool has_network =
      task.result != ir::SortResult::Positions && !task.ranks && suits_network(task.key, task.length, target);
  std::vector<Call> calls =
      has_network ? std::vector{plan_network_sort(task)} : plan_bucket_sort(task, target, new_slot);
  if (task.result == ir::SortResult::FloatKeys) calls.push_back(plan_zero_order(task));
  return calls;
}

std::vector<CompositeLaunch> Sort::plan(const std::vector<CompositeOperand>& inputs,
                                        const std::vector<CompositeOperand>& outputs, const ir::Target& target,
                                        const NewSlot& new_slot) const {
  const CompositeOperand& keys = inputs[0];
  SortTask task{keys.dtype, result, keys.shape[0], keys.shape[1], keys.address.slot, outputs[0].address.slot};
  if (inputs.size() > 1) task.ranks = {inputs[1].address.slot, inputs[1].shape[1], inputs[1].shape[0] > 1};
  // Each kernel goes through all the keys and results, and ranks what it reads.
  constexpr double operations_per_byte = 12;
  const auto size_bytes =
      static_cast<double>(byte_size(keys.shape, keys.dtype) + byte_size(keys.shape, outputs[0].dtype));
  std::vector<CompositeLaunch> launches;
  for (Call& call : plan_sort(task, target, new_slot))
    launches.push_back({std::move(call), operations_per_byte * size_bytes});
  return launches;
}

}  // namespace tenure::schedules
