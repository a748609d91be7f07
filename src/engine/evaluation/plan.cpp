#include "engine/evaluation/plan.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include "base/format.hpp"
#include "engine/evaluation/steps.hpp"
#include "runtime/context.hpp"
#include "runtime/threads/thread_pool.hpp"
#include "runtime/threads/waiting.hpp"
#include "tenure/error.hpp"

namespace tenure::engine {
namespace {

using schedules::Argument;
using Slots = std::vector<runtime::Slot>;

struct PlannedStep : Step {
  /// Whether no later step reads its first operand.
  bool is_last_reader = false;
  /// The slots to let go of after it.
  std::vector<std::size_t> releases = {};
  /// For the buffers that it writes, and for the trace.
  std::shared_ptr<const std::string> name = nullptr;
};

/// A launch of this many groups may keep a device busy for long.
constexpr std::int64_t many_groups = 128;

using Stage = std::vector<PlannedStep>;

class Plan final : public runtime::GraphProgram {
 public:
  Plan(Steps steps, std::size_t node_count)
      : slot_bytes_(std::move(steps.slot_bytes)), is_input_(slot_bytes_.size(), true) {
    for (std::vector<Step>& stage : steps.stages) {
      stages_.emplace_back();
      for (Step& step : stage) {
        const auto* call = std::get_if<schedules::Call>(&step.work);
        is_quick_ = is_quick_ && call != nullptr && call->group_count == 1 && !call->is_open_ended;
        is_long_ = is_long_ ||
                   (call != nullptr ? call->group_count >= many_groups || call->is_open_ended : !step.reads.empty());
        for (const std::size_t slot : step.writes) is_input_[slot] = false;
        const auto name = std::make_shared<const std::string>(name_of(step));
        stages_.back().push_back({std::move(step), false, {}, name});
      }
    }
    find_releases(node_count);
  }

  void run(runtime::Context& context, runtime::Stream& stream, Slots& slots) override {
    stream.check_not_lost();
    if (!is_quick_) runtime::may_block();
    if (!std::exchange(has_run_, true) && context.backend().compiles_in_parallel() && runtime::thread_count() > 1)
      prepare_kernels(context);
    slots.resize(slot_bytes_.size());
    has_overwritten_input_ = false;
    // Long work gets an epoch of its own: other streams must wait neither for it nor behind it without need.
    if (is_long_) stream.seal();
    for (const Stage& stage : stages_) {
      try {
        for (const PlannedStep& step : stage) run_step({context, stream}, step, slots);
      } catch (...) {
        discard(stage, slots);
        throw;
      }
    }
    if (is_long_) stream.seal();
  }

  std::string describe() const override {
    std::string text;
    int number = 0;
    for (const Stage& stage : stages_) {
      for (const PlannedStep& step : stage) {
        if (std::holds_alternative<Allocation>(step.work)) continue;
        text += formatted("{}. {}\n   reads {}; writes {}\n", ++number, describe_work(step), describe_slots(step.reads),
                          describe_slots(step.writes));
      }
    }
    return text;
  }

 private:
  struct Site {
    runtime::Context& context;
    runtime::Stream& stream;
  };

  /// A few at a time, so that an interrupt is answered between them.
  void prepare_kernels(runtime::Context& context) const {
    runtime::KernelCache::Generators generators;
    for (const Stage& stage : stages_) {
      for (const PlannedStep& step : stage) {
        const auto* call = std::get_if<schedules::Call>(&step.work);
        // A copy of a base is often left out.
        if (call == nullptr || step.role == Step::Role::CopyBase) continue;
        generators.try_emplace(call->key, [call, &context] { return call->generate(context.target()); });
        if (generators.size() < 4 * runtime::thread_count()) continue;
        context.kernels().prepare(std::exchange(generators, {}));
        runtime::poll();
      }
    }
    context.kernels().prepare(generators);
  }

  /// A node lives until the stage of its last reader is complete, so that a run which stops can be taken up again.
  void find_releases(std::size_t node_count) {
    std::vector<bool> is_read_later(slot_bytes_.size());
    for (auto stage = stages_.rbegin(); stage != stages_.rend(); ++stage) {
      for (auto step = stage->rbegin(); step != stage->rend(); ++step) {
        step->is_last_reader = !step->reads.empty() && !is_read_later[step->reads[0]];
        for (const std::size_t slot : step->reads) {
          if (!is_read_later[slot]) (slot < node_count ? stage->back() : *step).releases.push_back(slot);
          is_read_later[slot] = true;
        }
        for (const std::size_t slot : step->writes) {
          if (slot >= node_count && !is_read_later[slot]) stage->back().releases.push_back(slot);
        }
      }
    }
  }

  /// Takes back what a stage has begun.
  void discard(const Stage& stage, Slots& slots) const {
    for (const PlannedStep& step : stage) {
      // While the inputs are intact, a base that may be half overwritten can be computed again.
      if (takes_over(step, slots) && !has_overwritten_input_) slots[step.reads[0]].buffer = nullptr;
      for (const std::size_t slot : step.writes) slots[slot].buffer = nullptr;
    }
  }

  static bool takes_over(const PlannedStep& step, const Slots& slots) {
    if (step.role != Step::Role::CopyBase || !step.is_last_reader) return false;
    const runtime::Slot& base = slots[step.reads[0]];
    return !base.keep && base.buffer->space() == MemorySpace::Device;
  }

  void run_step(const Site& site, const PlannedStep& step, Slots& slots) {
    if (takes_over(step, slots)) {
      slots[step.writes[0]].buffer = slots[step.reads[0]].buffer;
      has_overwritten_input_ = has_overwritten_input_ || is_input_[step.reads[0]];
    } else {
      for (const std::size_t slot : step.writes) {
        if (!slots[slot].buffer) slots[slot].buffer = site.context.allocate(slot_bytes_[slot], &site.stream);
        slots[slot].buffer->producer = step.name;
      }
      std::optional<runtime::Uninterruptible> whole;
      if (step.role == Step::Role::Overwrite && has_overwritten_input_) whole.emplace();
      if (runtime::WorkCount* work = site.context.backend().work_count()) {
        count(step, *work);
      } else {
        start(site, step, slots);
      }
    }
    for (const std::size_t slot : step.releases) {
      if (!slots[slot].keep) slots[slot].buffer = nullptr;
    }
  }

  void start(const Site& site, const PlannedStep& step, const Slots& slots) {
    const auto start_work = [&](const auto& work) { start(site, step, work, slots); };
    try {
      std::visit(start_work, step.work);
    } catch (const MemoryError&) {
      // A driver and its libraries allocate beside the pool.
      site.context.pool().release_free_blocks();
      std::visit(start_work, step.work);
    }
  }

  static std::uint64_t word_of(const Argument& argument, const Slots& slots) {
    if (argument.kind == Argument::Kind::Scalar) return slots[argument.slot].scalar;
    const runtime::Address base = argument.kind == Argument::Kind::Address ? slots[argument.slot].buffer->address() : 0;
    return base + static_cast<std::uint64_t>(argument.value);
  }

  runtime::Submission submit(const Site& site, const PlannedStep& step, const Slots& slots) {
    buffers_.clear();
    for (const std::size_t slot : step.reads) buffers_.push_back(slots[slot].buffer.get());
    for (const std::size_t slot : step.writes) buffers_.push_back(slots[slot].buffer.get());
    const std::span<const runtime::Buffer* const> all(buffers_);
    return {site.stream, all.first(step.reads.size()), all.last(step.writes.size()), "kernel", *step.name};
  }

  void start(const Site& site, const PlannedStep& step, const schedules::Call& call, const Slots& slots) {
    words_.clear();
    for (const Argument& argument : call.arguments) words_.push_back(word_of(argument, slots));
    const auto kernel = site.context.kernels().get(call.key, [&] {
      runtime::may_block();
      return call.generate(site.context.target());
    });
    const runtime::Submission submission = submit(site, step, slots);
    extents_.clear();
    for (const runtime::Buffer* buffer : buffers_) extents_.push_back({buffer->address(), buffer->size_bytes()});
    const std::span<const runtime::Extent> all(extents_);
    site.stream.queue().launch_within({all.first(step.reads.size()), all.last(step.writes.size()), step.cost}, *kernel,
                                      call.group_count, words_);
    ++site.context.counters().launches;
  }

  void start(const Site& site, const PlannedStep& step, const LibraryMatmul& matmul, const Slots& slots) {
    runtime::MatmulCall call = matmul.call;
    call.a.address = word_of(matmul.arguments[0], slots);
    call.b.address = word_of(matmul.arguments[1], slots);
    call.result = word_of(matmul.arguments[2], slots);
    const runtime::Submission submission = submit(site, step, slots);
    site.stream.queue().matmul(call);
    ++site.context.counters().launches;
  }

  static void start(const Site& /*site*/, const PlannedStep& /*step*/, const Allocation& /*nothing*/,
                    const Slots& /*slots*/) {}

  static void count(const PlannedStep& step, runtime::WorkCount& work) {
    if (const auto* call = std::get_if<schedules::Call>(&step.work)) {
      work.launches.push_back(step.cost);
      work.kernels.insert(call->key);
    } else if (const auto* matmul = std::get_if<LibraryMatmul>(&step.work)) {
      const runtime::MatmulCall& call = matmul->call;
      (call.dtype == float32 ? work.matmul_flops_float32 : work.matmul_flops_float64) +=
          2 * static_cast<double>(call.batch * call.m * call.n) * static_cast<double>(call.k);
    }
  }

  static std::string name_of(const Step& step) {
    if (const auto* call = std::get_if<schedules::Call>(&step.work)) return call->describe();
    if (std::holds_alternative<Allocation>(step.work)) return "";
    const runtime::MatmulCall& call = std::get<LibraryMatmul>(step.work).call;
    return formatted("library matmul, {}: {} of ({}, {}) @ ({}, {})", dtype_name(call.dtype), call.batch, call.m,
                     call.k, call.k, call.n);
  }

  static std::string describe_work(const PlannedStep& step) {
    const bool may_be_left_out = step.role == Step::Role::CopyBase && step.is_last_reader;
    return may_be_left_out ? *step.name + ", only if the old value is still in use" : *step.name;
  }

  std::string describe_slots(const std::vector<std::size_t>& slots) const {
    std::vector<std::string> parts;
    parts.reserve(slots.size());
    for (const std::size_t slot : slots)
      parts.push_back(formatted("t{} ({})", slot, format_bytes(static_cast<double>(slot_bytes_[slot]))));
    return parts.empty() ? "nothing" : joined(parts);
  }

  std::vector<std::size_t> slot_bytes_;
  std::vector<bool> is_input_;
  std::vector<Stage> stages_;
  /// Whether it is over too soon to let another thread in.
  bool is_quick_ = true;
  /// Whether it may keep the device busy for long.
  bool is_long_ = false;
  bool has_run_ = false;
  /// In this run. From then on an overwrite cannot be made up for, and must not stop half way.
  bool has_overwritten_input_ = false;
  /// The arguments and the buffers of the step being started.
  std::vector<std::uint64_t> words_;
  std::vector<const runtime::Buffer*> buffers_;
  std::vector<runtime::Extent> extents_;
};

}  // namespace

std::unique_ptr<runtime::GraphProgram> make_plan(const ir::Graph& graph, const ir::Target& target) {
  return std::make_unique<Plan>(steps_for(graph, target), graph.size());
}

}  // namespace tenure::engine
