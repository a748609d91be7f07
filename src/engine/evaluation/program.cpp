#include "engine/evaluation/program.hpp"

#include <algorithm>
#include <atomic>
#include <optional>
#include <utility>

#include "base/format.hpp"
#include "engine/evaluation/needed_kernels.hpp"
#include "engine/evaluation/steps.hpp"
#include "runtime/context.hpp"
#include "runtime/threads/waiting.hpp"
#include "runtime/trace.hpp"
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
  std::shared_ptr<const runtime::Producer> name = nullptr;
};

/// A launch of this many groups may keep a device busy for long.
constexpr std::int64_t many_groups = 128;

using Stage = std::vector<PlannedStep>;

runtime::Producer producer_of(const Step& step) {
  if (const auto* call = std::get_if<schedules::Call>(&step.work)) return call->describe;
  if (std::holds_alternative<Allocation>(step.work)) return [] { return std::string(); };
  return [call = std::get<Routine>(step.work).call] {
    std::vector<std::string> shapes;
    shapes.reserve(call.operands.size());
    for (const runtime::RoutineCall::Operand& operand : call.operands) shapes.push_back(to_string(operand.shape));
    return formatted("library {}, {}: {}", call.name, dtype_name(call.operands[0].dtype), joined(shapes));
  };
}

/// The lines of the operations that a kernel computes, with those of its results last.
std::vector<runtime::Attribution::Share> shares_of(const Fusion& fusion, std::size_t kernel, const Slots& slots) {
  std::vector<runtime::Attribution::Share> shares;
  const auto is_computed_here = [&](const Use& use) { return use.is_fused && use.kernel == kernel; };
  for (std::size_t node = 0; node < fusion.uses.size(); ++node) {
    if (slots[node].line != nullptr && std::ranges::any_of(fusion.uses[node], is_computed_here))
      shares.push_back({slots[node].line, static_cast<double>(slots[node].work)});
  }
  return shares;
}

/// One run of a program: it gives the steps their memory and their arguments, and queues them.
class Run {
 public:
  Run(runtime::Context& context, runtime::Stream& stream, Slots& slots, std::span<const std::size_t> slot_bytes,
      const std::vector<bool>& is_input)
      : context_(context), stream_(stream), slots_(slots), slot_bytes_(slot_bytes), is_input_(is_input) {}

  void run_stage(const Stage& stage) {
    try {
      for (const PlannedStep& step : stage) run_step(step);
    } catch (...) {
      discard(stage);
      throw;
    }
  }

 private:
  /// The arguments and the buffers of the step being started. They keep their capacity from one run to the next.
  struct Scratch {
    std::vector<std::uint64_t> words;
    std::vector<const runtime::Buffer*> buffers;
    std::vector<runtime::Extent> extents;
    std::string name;
  };

  static Scratch& scratch_of_this_thread() {
    thread_local Scratch scratch;
    return scratch;
  }

  /// Takes back what a stage has begun.
  void discard(const Stage& stage) const {
    for (const PlannedStep& step : stage) {
      // While the inputs are intact, a base that may be half overwritten can be computed again.
      if (takes_over(step) && !has_overwritten_input_) slots_[step.reads[0]].buffer = nullptr;
      for (const std::size_t slot : step.writes) slots_[slot].buffer = nullptr;
    }
  }

  bool takes_over(const PlannedStep& step) const {
    if (step.role != Step::Role::CopyBase || !step.is_last_reader) return false;
    const runtime::Slot& base = slots_[step.reads[0]];
    return !base.keep && base.buffer->space() == MemorySpace::Device;
  }

  void run_step(const PlannedStep& step) {
    if (takes_over(step)) {
      slots_[step.writes[0]].buffer = slots_[step.reads[0]].buffer;
      has_overwritten_input_ = has_overwritten_input_ || is_input_[step.reads[0]];
    } else {
      for (const std::size_t slot : step.writes) {
        if (!slots_[slot].buffer) slots_[slot].buffer = context_.allocate(slot_bytes_[slot], &stream_);
        slots_[slot].producer = step.name;
      }
      std::optional<runtime::Uninterruptible> whole;
      if (step.role == Step::Role::Overwrite && has_overwritten_input_) whole.emplace();
      if (runtime::WorkCount* work = context_.backend().work_count()) {
        count(step, *work);
      } else {
        start(step);
      }
    }
    for (const std::size_t slot : step.releases) {
      if (!slots_[slot].keep) slots_[slot].buffer = nullptr;
    }
  }

  void start(const PlannedStep& step) {
    const auto start_work = [&](const auto& work) { start(step, work); };
    try {
      std::visit(start_work, step.work);
    } catch (const MemoryError&) {
      // A driver and its libraries allocate beside the pool.
      context_.pool().release_free_blocks();
      std::visit(start_work, step.work);
    }
  }

  std::uint64_t word_of(const Argument& argument) const {
    if (argument.kind == Argument::Kind::Scalar) return slots_[argument.slot].scalar;
    auto word = static_cast<std::uint64_t>(argument.value);
    if (argument.kind == Argument::Kind::Address) word += slots_[argument.slot].buffer->address();
    if (argument.offset_slot)
      word += slots_[*argument.offset_slot].scalar * static_cast<std::uint64_t>(argument.element_bytes);
    return word;
  }

  runtime::Submission submit(const PlannedStep& step) {
    std::vector<const runtime::Buffer*>& buffers = scratch_.buffers;
    buffers.clear();
    for (const std::size_t slot : step.reads) buffers.push_back(slots_[slot].buffer.get());
    for (const std::size_t slot : step.writes) buffers.push_back(slots_[slot].buffer.get());
    if (runtime::is_tracing()) scratch_.name = (*step.name)();
    const std::span<const runtime::Buffer* const> all(buffers);
    return {stream_, all.first(step.reads.size()), all.last(step.writes.size()), "kernel", scratch_.name};
  }

  void start(const PlannedStep& step, const schedules::Call& call) {
    const auto kernel = context_.kernels().get(call.key, [&] {
      runtime::may_block();
      return call.generate(context_.target());
    });
    scratch_.words.clear();
    for (const Argument& argument : call.arguments) scratch_.words.push_back(word_of(argument));
    const runtime::Submission submission = submit(step);
    scratch_.extents.clear();
    for (const runtime::Buffer* buffer : scratch_.buffers)
      scratch_.extents.push_back({buffer->address(), buffer->size_bytes()});
    const std::span<const runtime::Extent> all(scratch_.extents);
    stream_.queue().launch_within({all.first(step.reads.size()), all.last(step.writes.size()), step.cost}, *kernel,
                                  call.group_count, scratch_.words);
    ++context_.counters().launches;
  }

  void start(const PlannedStep& step, const Routine& routine) {
    runtime::RoutineCall call = routine.call;
    for (std::size_t at = 0; at < call.operands.size(); ++at)
      call.operands[at].address = word_of(routine.arguments[at]);
    const runtime::Submission submission = submit(step);
    stream_.queue().run(call);
    ++context_.counters().launches;
  }

  static void start(const PlannedStep& /*step*/, const Allocation& /*nothing*/) {}

  static void count(const PlannedStep& step, runtime::WorkCount& work) {
    if (const auto* call = std::get_if<schedules::Call>(&step.work)) {
      work.launches.push_back({step.cost.traffic_bytes, step.product_dtype ? 0 : step.cost.operations});
      work.kernels.insert(call->key);
      if (step.product_dtype)
        (step.product_dtype == float32 ? work.matmul_flops_float32 : work.matmul_flops_float64) += step.cost.operations;
    }
  }

  runtime::Context& context_;
  runtime::Stream& stream_;
  Slots& slots_;
  std::span<const std::size_t> slot_bytes_;
  const std::vector<bool>& is_input_;
  Scratch& scratch_ = scratch_of_this_thread();
  /// From then on an overwrite cannot be made up for, and must not stop half way.
  bool has_overwritten_input_ = false;
};

class Program final : public runtime::GraphProgram {
 public:
  Program(Steps steps, std::shared_ptr<const Fusion> fusion)
      : fusion_(std::move(fusion)), slot_bytes_(std::move(steps.slot_bytes)), is_input_(slot_bytes_.size(), true) {
    for (std::vector<Step>& stage : steps.stages) {
      stages_.emplace_back();
      for (Step& step : stage) {
        const auto* call = std::get_if<schedules::Call>(&step.work);
        is_quick_ = is_quick_ && call != nullptr && call->group_count == 1 && !call->is_open_ended;
        is_long_ = is_long_ ||
                   (call != nullptr ? call->group_count >= many_groups || call->is_open_ended : !step.reads.empty());
        for (const std::size_t slot : step.writes) is_input_[slot] = false;
        ++step_count_;
        auto name = std::make_shared<const runtime::Producer>(producer_of(step));
        stages_.back().push_back({std::move(step), false, {}, std::move(name)});
      }
    }
    find_releases(fusion_->uses.size());
  }

  void run(runtime::Context& context, runtime::Stream& stream, Slots& slots) override {
    stream.check_not_lost();
    if (!is_quick_) runtime::may_block();
    if (!has_run_.exchange(true, std::memory_order_relaxed) && compiles_ahead(context)) prepare_kernels(context);
    slots.resize(slot_bytes_.size());
    // Long work gets an epoch of its own: other streams must wait neither for it nor behind it without need.
    if (is_long_) stream.seal();
    Run run(context, stream, slots, slot_bytes_, is_input_);
    stream.begin_sequence(step_count_);
    for (const Stage& stage : stages_) {
      std::optional<runtime::Attribution> attribution;
      if (runtime::is_observed()) attribution.emplace(shares_of(*fusion_, stage[0].kernel, slots));
      run.run_stage(stage);
    }
    if (is_long_) stream.seal();
  }

  std::string describe(const Slots& slots) const override {
    std::string text;
    int number = 0;
    for (const Stage& stage : stages_) {
      for (const PlannedStep& step : stage) {
        if (std::holds_alternative<Allocation>(step.work)) continue;
        text += formatted("{}. {}\n   reads {}; writes {}\n", ++number, describe_work(step), describe_slots(step.reads),
                          describe_slots(step.writes));
        if (const std::string lines = runtime::describe_lines(shares_of(*fusion_, step.kernel, slots)); !lines.empty())
          text += formatted("   from {}\n", lines);
      }
    }
    return text;
  }

 private:
  void prepare_kernels(runtime::Context& context) const {
    runtime::KernelCache::Generators kernels;
    for (const Stage& stage : stages_) {
      for (const PlannedStep& step : stage) add_needed_kernel(context, step, kernels);
    }
    if (kernels.size() > 1) context.kernels().prepare(kernels, runtime::poll);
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

  static std::string describe_work(const PlannedStep& step) {
    const bool may_be_left_out = step.role == Step::Role::CopyBase && step.is_last_reader;
    return (*step.name)() + (may_be_left_out ? ", only if the old value is still in use" : "");
  }

  std::string describe_slots(const std::vector<std::size_t>& slots) const {
    std::vector<std::string> parts;
    parts.reserve(slots.size());
    for (const std::size_t slot : slots)
      parts.push_back(formatted("t{} ({})", slot, format_bytes(static_cast<double>(slot_bytes_[slot]))));
    return parts.empty() ? "nothing" : joined(parts);
  }

  /// It tells which nodes each kernel computes.
  std::shared_ptr<const Fusion> fusion_;
  std::vector<std::size_t> slot_bytes_;
  std::vector<bool> is_input_;
  std::vector<Stage> stages_;
  int step_count_ = 0;
  /// Whether it is over too soon to let another thread in.
  bool is_quick_ = true;
  /// Whether it may keep the device busy for long.
  bool is_long_ = false;
  std::atomic<bool> has_run_ = false;
};

}  // namespace

std::unique_ptr<runtime::GraphProgram> make_program(Steps steps, std::shared_ptr<const Fusion> fusion) {
  return std::make_unique<Program>(std::move(steps), std::move(fusion));
}

}  // namespace tenure::engine
