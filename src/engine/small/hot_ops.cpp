#include "engine/small/hot_ops.hpp"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <map>

#include "compiler/lowering/element_kernel.hpp"
#include "engine/small/operands.hpp"
#include "runtime/cache/background_compiles.hpp"

namespace tenure::small {
namespace {

/// In instructions times elements. Interpreting this much takes about 12 ms, and so does compiling one op.
constexpr std::int64_t hot_work = std::int64_t{1} << 27;
/// Starting an instruction costs as much as this many elements.
constexpr std::int64_t start_elements = 48;

struct HotOp {
  std::int64_t interpreted_work = 0;
  std::shared_ptr<const runtime::LoadedKernel> kernel;
  /// Set by the compiling thread, after `kernel`.
  std::atomic<bool> is_ready = false;
};

void start_compiling(HotOp& hot, const graph::Node& node, unsigned uniform) {
  std::vector<DType> operands;
  for (const graph::NodePtr& input : node.inputs) {
    if (input) operands.push_back(input->dtype());
  }
  const auto compile = [&hot, &context = node.context, op = node.operation.op, result = node.dtype(), operands,
                        uniform] {
    // A cache of its own keeps it out of the device's counters, and out of the way of compiles that are waited for.
    runtime::Counters uncounted;
    hot.kernel = runtime::KernelCache(context.backend(), uncounted).get({}, [&] {
      return lowering::element_loop_kernel(op, result, operands, uniform, context.target());
    });
    hot.is_ready.store(true, std::memory_order_release);
  };
  // If it fails, the op stays interpreted.
  runtime::compile_in_background(compile);
}

}  // namespace

bool run_compiled(const graph::Node& node, const interpreter::ElementProgram& program, std::byte* result,
                  const interpreter::LoopOperands& operands, unsigned uniform) {
  static auto& hot_ops = *new std::map<std::pair<const interpreter::ElementProgram*, unsigned>, HotOp>();
  HotOp& hot = hot_ops[{&program, uniform}];
  if (!hot.is_ready.load(std::memory_order_acquire)) {
    if (hot.interpreted_work >= hot_work) return false;
    hot.interpreted_work += program.instruction_count() * (node.size + start_elements);
    if (hot.interpreted_work >= hot_work) start_compiling(hot, node, uniform);
    return false;
  }

  // The kernel may store one part of an element before it has loaded another.
  const bool is_in_the_way = part_count(node.dtype()) > 1 && std::ranges::count(operands, result) > 0;
  std::byte* place = is_in_the_way ? scratch(3, node.size_bytes()) : result;
  std::array<std::uint64_t, 5> words = {static_cast<std::uint64_t>(node.size), reinterpret_cast<std::uintptr_t>(place)};
  std::ranges::transform(operands, words.begin() + 2,
                         [](const void* data) { return reinterpret_cast<std::uintptr_t>(data); });
  node.context.streams().main().queue().launch(*hot.kernel, 1, words);
  if (is_in_the_way) std::memcpy(result, place, node.size_bytes());
  return true;
}

}  // namespace tenure::small
