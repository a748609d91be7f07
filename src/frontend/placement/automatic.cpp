// Decides where each call on automatic arrays runs.
//
// Nothing is known of the calls to come, so this is the problem of renting or buying. An array stays where it is, and
// adds up what that has cost: the time that the other side would have saved, and the copies made for its sake. Once
// that equals the cost of moving it, it moves. So no array loses much more than one move against the best place.

#include "tenure/detail/automatic.hpp"

#include <algorithm>
#include <limits>

#include "backends/probe.hpp"
#include "backends/registry.hpp"
#include "base/device_name.hpp"
#include "frontend/placement/automatic_gpu.hpp"
#include "library/core/moves.hpp"
#include "library/ops/handle_cell.hpp"

namespace tenure::detail {
namespace {

using core::Residence;
using placement::Rates;
using runtime::Context;

constexpr double never = std::numeric_limits<double>::infinity();
/// What is remembered of how well a place has served, as a share of the cost of a move.
constexpr float least_regret = -1;
/// Over 1, so that an array that has paid for its move prefers it.
constexpr float most_regret = 1.001F;
/// Recording a call for a second time has to save this much.
constexpr double least_repeat_seconds = 10e-6;
/// Work of fewer bytes and operations takes the host less than a launch takes a GPU.
constexpr double small_work = 1e5;

Context& host_context() {
  static Context& context = backends::context_of(Device(host_kind));
  return context;
}

/// An automatic array among the operands.
struct Array {
  Residence* residence = nullptr;
  bool is_on_gpu = false;
  float regret = 0;
  double whole_seconds = 0;
  /// Of a copy of what the call reads.
  double part_seconds = 0;
  /// What it would add to the GPU's memory.
  double new_gpu_bytes = 0;

  /// What its move is still to be paid with.
  double remaining_seconds() const { return whole_seconds == never ? never : (1 - regret) * whole_seconds; }
  bool moves_whole() const { return remaining_seconds() <= part_seconds; }
  double leaving_seconds() const { return std::min(remaining_seconds(), part_seconds); }
};

class PlacedCall final : public core::Placing {
 public:
  PlacedCall(std::span<const Handle* const> operands, CallKind kind) : operands_(operands), kind_(kind) {
    for (const Handle* x : operands) {
      if (x != nullptr && !x->is_automatic() && named_ == nullptr) named_ = &HandleAccess::cell(*x).context();
    }
    current = this;
    engine::WorkTally::current = &work_;
  }

  PlacedCall(const PlacedCall&) = delete;
  PlacedCall& operator=(const PlacedCall&) = delete;

  ~PlacedCall() {
    current = nullptr;
    engine::WorkTally::current = nullptr;
  }

  Context& context() override {
    if (context_ == nullptr) context_ = &choose();
    return *context_;
  }

  bool moves_whole(const Residence& array) override {
    if (named_ != nullptr && context_ != &host_context() && context_ != gpu_use_.gpu()) return false;
    const auto found = std::ranges::find(arrays(), &array, &Array::residence);
    return found == arrays().end() || found->moves_whole();
  }

  bool adopts(Residence& array, const graph::Node& value) override {
    if (kind_ == CallKind::MakesAutomatic ? &value.context != &context() : named_ != nullptr) return false;
    if (!is_small_on_host()) array.regret.store(inherited_regret(), std::memory_order_relaxed);
    return true;
  }

  void run(const std::function<void()>& call) {
    placement::throw_if_start_failed();
    call();
    if (context_ == nullptr) return;
    if (named_ != nullptr) return charge_copied_parts();
    if (is_small_on_host()) return note_small_uses();
    Context* better = better_context();
    if (better == nullptr) return charge();
    Context* first = std::exchange(context_, better);
    work_ = {};
    try {
      call();
    } catch (const Error&) {
      // The GPU may lack memory or an ability. The first results still stand.
      if (first != &host_context()) throw;
    }
  }

 private:
  bool is_on_gpu() const { return context_ != nullptr && context_ != &host_context(); }

  /// Whether the call needs no estimate, which a loop over short slices has no time for.
  bool is_small_on_host() const {
    const double amount = work_.traffic_bytes + work_.operations + work_.flops_float32 + work_.flops_float64;
    return !is_on_gpu() && ((!has_arrays_ && amount < small_work) || !placement::may_use_gpu());
  }

  void note_small_uses() const {
    for (const Handle* x : operands_) {
      if (x != nullptr) HandleAccess::cell(*x).residence.note_small_use();
    }
  }

  /// As they were before the call.
  const std::vector<Array>& arrays() {
    if (std::exchange(has_arrays_, true)) return arrays_;
    const Rates& rates = placement::automatic_rates();
    for (const Handle* x : operands_) {
      if (x == nullptr) continue;
      HandleAccess::Cell& cell = HandleAccess::cell(*x);
      const bool is_written = kind_ == CallKind::Assigns && x == operands_[0];
      const Array array = describe(cell, is_written ? nullptr : x, rates);
      const auto known = std::ranges::find(arrays_, array.residence, &Array::residence);
      if (known == arrays_.end()) {
        arrays_.push_back(array);
      } else {
        known->part_seconds += array.part_seconds;
      }
    }
    return arrays_;
  }

  /// `part` is null if only all of the array will do.
  static Array describe(HandleAccess::Cell& cell, const Handle* part, const Rates& rates) {
    const auto [node, has_spare] = cell.read_with_spare();
    Array array{&cell.residence, !node->context.properties().is_host};
    const bool to_gpu = !array.is_on_gpu;
    const Context* destination = to_gpu ? placement::started_gpu() : &host_context();
    const core::MoveSize size = has_spare ? core::MoveSize() : core::size_of_move(node, destination);
    // With nothing to copy, a move still cuts what would have fused.
    array.whole_seconds =
        size.copied_bytes > 0 ? rates.move_seconds(size.copied_bytes, to_gpu) : rates.gpu.launch_seconds;
    array.new_gpu_bytes = static_cast<double>(size.copied_bytes);
    if (!core::can_move(*node) || size.stores_expansion) array.whole_seconds = never;
    const std::size_t part_bytes = part != nullptr ? byte_size(part->shape(), part->dtype()) : node->size_bytes();
    const bool is_part = 2 * part_bytes < node->size_bytes() && !node->is_streamed();
    array.part_seconds = is_part ? rates.move_seconds(part_bytes, to_gpu) : never;

    const double small_seconds = cell.residence.small_uses.exchange(0) * rates.gpu.launch_seconds;
    add_regret(cell.residence, (to_gpu ? -small_seconds : small_seconds) / array.whole_seconds);
    array.regret = cell.residence.regret.load(std::memory_order_relaxed);
    return array;
  }

  static float bounded(double regret) { return std::clamp(static_cast<float>(regret), least_regret, most_regret); }

  static void add_regret(Residence& array, double share) {
    array.regret.store(bounded(array.regret.load(std::memory_order_relaxed) + share), std::memory_order_relaxed);
  }

  /// The sum of `seconds` over the arrays on one side.
  template <class Seconds>
  double total_on(bool gpu, const Seconds& seconds) {
    double total = 0;
    for (const Array& array : arrays()) total += array.is_on_gpu == gpu ? std::invoke(seconds, array) : 0;
    return total;
  }

  /// Whether the GPU has room for the operands, and for a result as large as they are.
  bool fits_gpu(double result_bytes) {
    for (const Handle* x : operands_) {
      if (x != nullptr && !HandleAccess::cell(*x).read_with_spare().first->is_expansion())
        result_bytes = std::max(result_bytes, static_cast<double>(byte_size(x->shape(), x->dtype())));
    }
    return placement::gpu_has_room(total_on(false, &Array::new_gpu_bytes) + result_bytes);
  }

  Context& choose() {
    if (named_ != nullptr) return kind_ == CallKind::MakesAutomatic ? host_context() : *named_;
    const auto is_settled_on_host = [](const Handle* x) {
      if (x == nullptr) return true;
      const HandleAccess::Cell& cell = HandleAccess::cell(*x);
      return &cell.context() == &host_context() && cell.residence.regret.load(std::memory_order_relaxed) < 1;
    };
    if (std::ranges::all_of(operands_, is_settled_on_host)) return host_context();
    Context* gpu = gpu_use_.gpu();
    if (gpu == nullptr) return host_context();
    const bool prefers_gpu = total_on(false, &Array::leaving_seconds) < total_on(true, &Array::leaving_seconds);
    return prefers_gpu && fits_gpu(0) ? *gpu : host_context();
  }

  /// How much sooner the other side would have done the work.
  double lost_seconds() {
    engine::WorkTally work = work_;
    // An element is not recorded as work, but reading it from a GPU takes a launch.
    if (work.launches == 0) work.launches = 1;
    const double saved_seconds = placement::automatic_rates().saved_seconds(work);
    return is_on_gpu() ? -saved_seconds : saved_seconds;
  }

  /// The other side, if the work that has been recorded repays moving the operands there. It may start the GPU.
  Context* better_context() {
    const double lost = lost_seconds();
    if (arrays().empty() || lost <= 0 ||
        lost + total_on(!is_on_gpu(), &Array::leaving_seconds) < total_on(is_on_gpu(), &Array::leaving_seconds))
      return nullptr;
    if (placement::started_gpu() == nullptr) placement::start_gpu_if_repaid(work_);
    Context* other = is_on_gpu() ? &host_context() : gpu_use_.gpu();
    const graph::NodePtr heaviest = work_.heaviest.lock();
    const bool is_done = heaviest && heaviest->is_evaluated;
    if (other == nullptr || kind_ == CallKind::Assigns || is_done || lost < least_repeat_seconds) return nullptr;
    const bool is_stored = heaviest && !heaviest->is_expansion();
    return is_on_gpu() || fits_gpu(is_stored ? static_cast<double>(heaviest->size_bytes()) : 0) ? other : nullptr;
  }

  /// What the call adds to the regret of each array that was on its side.
  double added_regret() {
    const auto copy_seconds = [](const Array& array) { return std::min(array.whole_seconds, array.part_seconds); };
    const auto finite = [](const Array& array) { return array.whole_seconds == never ? 0 : array.whole_seconds; };
    const double own_seconds = total_on(is_on_gpu(), finite);
    return own_seconds > 0
               ? (lost_seconds() + std::min(total_on(!is_on_gpu(), copy_seconds), own_seconds)) / own_seconds
               : 0;
  }

  /// A result is the next form of its operands, as the state of a loop is, so it takes over their regret.
  float inherited_regret() {
    double weighted = 0;
    double weights = 0;
    for (const Array& array : arrays()) {
      if (array.is_on_gpu != is_on_gpu() || array.whole_seconds == never) continue;
      weighted += array.regret * array.whole_seconds;
      weights += array.whole_seconds;
    }
    return weights > 0 ? bounded(weighted / weights + added_regret()) : 0;
  }

  void charge() {
    const double share = added_regret();
    for (const Array& array : arrays()) {
      if (array.is_on_gpu == is_on_gpu()) add_regret(*array.residence, share);
    }
    charge_copied_parts();
  }

  void charge_copied_parts() {
    for (const Array& array : arrays_) {
      if (array.is_on_gpu != is_on_gpu() && !array.moves_whole())
        add_regret(*array.residence, array.part_seconds / array.whole_seconds);
    }
  }

  std::span<const Handle* const> operands_;
  CallKind kind_;
  /// The device of an operand that is not automatic.
  Context* named_ = nullptr;
  /// Null until it is decided.
  Context* context_ = nullptr;
  placement::GpuUse gpu_use_;
  engine::WorkTally work_;
  bool has_arrays_ = false;
  std::vector<Array> arrays_;
};

}  // namespace

void use_automatic_default() { backends::process_prefers_automatic = true; }

bool set_automatic_default_of_thread(bool is_automatic) {
  return std::exchange(backends::thread_prefers_automatic, is_automatic);
}

bool has_automatic_arrays() {
  static const bool answer = Device(automatic_kind).kind() == automatic_kind;
  return answer;
}

bool means_automatic(const std::optional<Device>& device) {
  return device ? device->kind() == automatic_kind : backends::is_default_automatic();
}

void run_placed(std::span<const Handle* const> operands, CallKind kind, const std::function<void()>& call) {
  if (core::Placing::current != nullptr) return call();
  PlacedCall(operands, kind).run(call);
}

void keep_automatic_arrays_on_host() {
  if (placement::close_gpu()) ops::move_automatic_arrays_to_host();
}

void let_automatic_arrays_move() { placement::reopen_gpu(); }

void expect_work(double operations, double traffic_bytes) {
  engine::WorkTally* work = engine::WorkTally::current;
  if (work == nullptr) return;
  work->launches += 1;
  work->operations += operations;
  work->traffic_bytes += traffic_bytes;
}

}  // namespace tenure::detail
