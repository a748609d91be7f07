#include "engine/evaluation/overwrite.hpp"

#include <algorithm>
#include <mutex>

#include "engine/evaluation/evaluate.hpp"
#include "engine/evaluation/pending_work.hpp"
#include "engine/small/interpret.hpp"
#include "engine/small/operands.hpp"
#include "engine/small/primitives.hpp"

namespace tenure::engine {
namespace {

using graph::NodePtr;

/// The first assignment to a small tensor is recorded, so that `to_stablehlo` can export it.
bool skips_recording(const graph::Node& base) {
  return base.is_from_host || base.kind() == ir::NodeKind::Update || base.size > ir::max_small_elements ||
         base.is_volatile();
}

/// Returns whether the operand can be interpreted. Large updates behind it are evaluated for that: they fuse with
/// nothing, and a loop of small steps that read each other's tensors would otherwise launch kernels for ever.
bool make_small(const NodePtr& operand) {
  while (const NodePtr large = operand ? small::large_work_behind(graph::base_of(operand)) : nullptr) {
    if (large->kind() != ir::NodeKind::Update || large->is_streamed() || large->is_evaluated) return false;
    evaluate({&large, 1});
  }
  return true;
}

/// Makes the index checks that are small work. Returns whether all have passed: if not, the result must carry them.
bool pass_at_once(const graph::Checks& checks, small::Interpreter& interpreter) {
  return !checks || std::ranges::all_of(*checks, [&](const auto& check) {
    if (check->has_passed || !check->worst->is_small) return check->has_passed.load();
    interpreter.evaluate(check->worst);
    check->has_passed =
        *reinterpret_cast<const std::int64_t*>(small::data_of(*check->worst)) == graph::DeferredCheck::none;
    return check->has_passed.load();
  });
}

}  // namespace

bool can_overwrite(const NodePtr& whole) {
  const NodePtr& base = graph::base_of(whole);
  if (base->host_data.load(std::memory_order_acquire) == nullptr || !graph::is_whole(*whole)) return false;
  if (base->is_volatile()) return true;
  const bool is_only_owner = whole.use_count() == 1 && base.use_count() == 1;
  // Whoever held it last must have finished with it.
  std::atomic_thread_fence(std::memory_order_acquire);
  return is_only_owner && skips_recording(*base) && !base->is_foreign && base->space == MemorySpace::Device;
}

void note_overwritten(graph::Node& base) {
  base.value_id.store(graph::new_value_id(), std::memory_order_relaxed);
  // Other tensors see shared memory, and nothing about it is kept.
  if (base.is_volatile()) return;
  if (!std::exchange(base.is_from_host, true)) base.patterns = graph::ReadPatterns::packed(base.shape());
  base.host_copies = nullptr;
  base.is_on_host.store(false, std::memory_order_relaxed);
}

bool try_to_overwrite(const NodePtr& whole, const PartWrite& write, SpinLock* guard) {
  const NodePtr& base = graph::base_of(whole);
  runtime::Context& context = base->context;
  if (!context.properties().interprets_small_work || element_count(write.shape) > ir::max_small_elements ||
      !skips_recording(*base) || base->is_streamed())
    return false;
  if (!base->is_evaluated) {
    if (base->kind() != ir::NodeKind::Update) return false;
    evaluate({&base, 1});
  }

  if (!make_small(write.values) || !make_small(write.offsets)) return false;

  small::Interpreter interpreter(context);
  for (const NodePtr* operand : {&write.values, &write.offsets}) {
    if (!*operand) continue;
    if (small::base_data_of(**operand) == nullptr) interpreter.evaluate(graph::base_of(*operand));
    if (graph::base_of(*operand) == base || !pass_at_once((*operand)->checks, interpreter)) return false;
  }
  if (!base->is_volatile() && base.use_count() > 1)
    PendingWork::of_this_thread(context).interpret_readers_of(base, interpreter);
  std::unique_lock<SpinLock> lock = guard != nullptr ? std::unique_lock(*guard) : std::unique_lock<SpinLock>();
  if (!can_overwrite(whole)) return false;
  small::write_values(base->host_data, write.shape, write.layout, *write.values, write.offsets.get(), ir::Op::Copy);
  note_overwritten(*base);
  interpreter.count_as_launch();
  return true;
}

}  // namespace tenure::engine
