#include "backends/pjrt/stages.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "compiler/schedules/composite.hpp"
#include "compiler/stablehlo/overlap.hpp"

namespace tenure::pjrt {
namespace {

using Positions = std::set<std::size_t>;

class StageSplitter {
 public:
  explicit StageSplitter(const ir::Graph& graph) : whole_(graph), last_needs_(graph.size()) {
    for (std::size_t node = whole_.size(); node-- > 0;) {
      const bool is_stored = whole_[node].is_output || ir::is_always_stored(whole_[node].operation.kind);
      for (const std::size_t input : whole_[node].inputs)
        last_needs_[input] = std::max(last_needs_[input], is_stored ? node : last_needs_[node]);
    }
  }

  Stages run() && {
    std::vector<std::size_t> moved;
    for (const ir::GraphNode& original : whole_) {
      ir::GraphNode node = original;
      for (std::size_t& input : node.inputs) input = moved[input];
      if (node.operation.kind == ir::NodeKind::Update) copy_overlapping_inputs(node, moved.size());
      moved.push_back(append(std::move(node), moved.size()));
    }
    std::vector<std::size_t> rest;
    for (std::size_t node = 0; node < nodes_.size(); ++node) {
      if (nodes_[node].is_output && !is_ready_[node]) rest.push_back(node);
    }
    if (!rest.empty()) add_stage(rest, whole_.size());

    for (const auto& [slot, stage] : last_readers_) result_.stages[stage].releases.push_back(slot);
    for (const ir::GraphNode& node : whole_) result_.is_output.push_back(node.is_output);
    result_.is_output.resize(slot_count_);
    return std::move(result_);
  }

 private:
  const ir::Operation& operation_of(std::size_t node) const { return nodes_[node].operation; }
  std::int64_t size_of(std::size_t node) const { return element_count(operation_of(node).shape); }
  bool is_added(std::size_t node) const { return slots_[node] >= whole_.size(); }

  std::size_t append(ir::GraphNode node, std::size_t slot) {
    is_ready_.push_back(node.operation.kind == ir::NodeKind::Input);
    slots_.push_back(slot);
    nodes_.push_back(std::move(node));
    return nodes_.size() - 1;
  }

  /// The roots, and the nodes that `follows(user, input)` leads to from them.
  template <class Follows>
  Positions reach(std::vector<std::size_t> open, const Follows& follows) const {
    Positions found(open.begin(), open.end());
    while (!open.empty()) {
      const std::size_t user = open.back();
      open.pop_back();
      for (const std::size_t input : nodes_[user].inputs) {
        if (follows(user, input) && found.insert(input).second) open.push_back(input);
      }
    }
    return found;
  }

  Positions needed_for(std::vector<std::size_t> roots) const {
    return reach(std::move(roots), [&](std::size_t user, std::size_t) { return !is_ready_[user]; });
  }

  bool has_results(std::size_t node) const {
    return operation_of(node).composite && !operation_of(node).composite->results.empty();
  }

  /// A composite makes all its results at once.
  Positions with_all_results(Positions nodes) const {
    for (const std::size_t node : Positions(nodes)) {
      for (std::size_t next = node + 1; has_results(node) && next < nodes_.size(); ++next) {
        if (operation_of(next).kind == ir::NodeKind::Result && nodes_[next].inputs[0] == node) nodes.insert(next);
      }
    }
    return nodes;
  }

  void copy_overlapping_inputs(ir::GraphNode& update, std::size_t position) {
    std::vector<std::size_t> copies;
    for (std::size_t& input : std::span(update.inputs).subspan(1)) {
      if (!stablehlo::may_overlap(nodes_, update.inputs[0], input, is_ready_)) continue;
      // For a broadcast, copy only its source.
      const ir::GraphNode node = nodes_[input];
      const bool is_broadcast = node.operation.kind == ir::NodeKind::View && size_of(input) > size_of(node.inputs[0]);
      const std::size_t source = is_broadcast ? node.inputs[0] : input;
      const ir::Operation copy{ir::NodeKind::Elementwise, operation_of(source).dtype, operation_of(source).shape};
      copies.push_back(append({copy, {source}}, slot_count_++));
      input = is_broadcast ? append({node.operation, {copies.back()}}, slot_count_++) : copies.back();
    }
    if (!copies.empty()) add_stage(copies, position);
  }

  /// Adds a stage that materialises the roots. The nodes of the whole graph from `position` on are left for later
  /// stages.
  void add_stage(const std::vector<std::size_t>& roots, std::size_t position) {
    // If a later stage fails, the added copies are lost to the caller. So keep their sources alive until the copies
    // have been used.
    const auto is_recomputable = [&](std::size_t user, std::size_t) { return !is_ready_[user] || is_added(user); };
    for (const std::size_t node : reach(roots, is_recomputable)) {
      if (is_ready_[node]) last_readers_[slots_[node]] = result_.stages.size();
    }

    Stage stage;
    std::map<std::size_t, std::size_t> local;
    for (const std::size_t node : with_all_results(needed_for(roots))) {
      ir::GraphNode own = nodes_[node];
      const ir::NodeKind kind = own.operation.kind;
      if (is_ready_[node]) {
        own = {{ir::NodeKind::Input, own.operation.dtype, own.operation.shape}, {}};
      } else {
        for (std::size_t& input : own.inputs) input = local.at(input);
        const bool is_costly_to_repeat = ir::is_always_stored(kind) && kind != ir::NodeKind::Empty &&
                                         !has_results(node) && last_needs_[slots_[node]] >= position;
        own.is_output = own.is_output || is_costly_to_repeat || std::ranges::count(roots, node) != 0;
        is_ready_[node] = own.is_output;
        if (own.is_output) last_readers_[slots_[node]] = result_.stages.size();
      }
      local[node] = stage.graph.size();
      stage.graph.push_back(std::move(own));
      stage.slots.push_back(slots_[node]);
    }
    result_.stages.push_back(std::move(stage));
  }

  const ir::Graph& whole_;
  /// For each node of the whole graph, the last stored node that is computed from it.
  std::vector<std::size_t> last_needs_;
  /// The whole graph so far, with the added copies.
  ir::Graph nodes_;
  /// For each of those nodes: its slot, and whether it has a buffer before the next stage runs.
  std::vector<std::size_t> slots_;
  std::vector<bool> is_ready_;
  std::size_t slot_count_ = whole_.size();
  std::map<std::size_t, std::size_t> last_readers_;
  Stages result_;
};

}  // namespace

Stages split_into_stages(const ir::Graph& graph) { return StageSplitter(graph).run(); }

runtime::GraphMemory memory_of(const Stages& stages) {
  runtime::GraphMemory memory;
  std::vector<std::size_t> slot_bytes(stages.is_output.size());
  for (const Stage& stage : stages.stages) {
    for (std::size_t node = 0; node < stage.graph.size(); ++node) {
      if (!stage.graph[node].is_output) continue;
      const ir::Operation& operation = stage.graph[node].operation;
      slot_bytes[stage.slots[node]] = runtime::allocated_bytes(byte_size(operation.shape, operation.dtype));
      memory.left_bytes += slot_bytes[stage.slots[node]];
    }
    memory.peak_bytes = std::max(memory.peak_bytes, memory.left_bytes);
    for (const std::size_t slot : stage.releases) memory.left_bytes -= stages.is_output[slot] ? 0 : slot_bytes[slot];
  }
  return memory;
}

}  // namespace tenure::pjrt
