#pragma once

#include <vector>

#include "base/hash.hpp"
#include "engine/graph/node.hpp"

// Takes some pending nodes, and returns the graph that evaluating them runs: its keys, its form for fusion, and its
// slots.

namespace tenure::graph {

/// The pending graph behind some roots, with every node after its inputs. Hold the context's evaluation lock for every
/// call. The lock may be released between `claim` and `commit`.
class Subgraph {
 public:
  /// Whether small nodes are part of the graph, or are inputs of it, to be interpreted first.
  enum class SmallNodes : std::uint8_t { AreInputs, AreIncluded };

  struct Entry {
    NodePtr node;
    /// How many pointers to the node the other entries hold.
    long users = 0;
    /// Whether the graph reads the node's buffer, and has none of its inputs.
    bool is_input = false;
    bool is_output = false;
    /// Whether it will still be in use after the evaluation.
    bool outlives = false;
    /// Whether it feeds work that is new, or work that is never materialised.
    bool is_on_frontier = false;
    bool is_claimed = false;
    /// Whether it is an output because it is needed again, or will probably be.
    bool is_reused = false;

    /// Whether anything outside the subgraph points to the node.
    bool is_held() const { return node.use_count() > users + 1; }
  };

  explicit Subgraph(SmallNodes small_nodes = SmallNodes::AreInputs);
  Subgraph(const Subgraph&) = delete;
  Subgraph& operator=(const Subgraph&) = delete;
  ~Subgraph() { clear(); }

  void clear();

  /// Adds the root as an output, and so its index checks. It must not be a view.
  void add(const NodePtr& root);

  const std::vector<Entry>& entries() const { return entries_; }
  const NodePtr& node_at(std::size_t position) const { return entries_[position].node; }
  /// The work of all entries, each counted once.
  std::int64_t work() const { return work_; }

  /// A node that another evaluation is computing, if there is one.
  NodePtr claimed_node() const;
  /// A copy that is still filling one of its buffers, if there is one.
  runtime::TaskPtr awaited_copy() const;

  /// For each entry, whether the outputs need most of its elements, and not only a small slice or a few picks. Any part
  /// of a value of up to `indivisible_bytes` counts as all of it.
  std::vector<bool> find_wholly_computed(std::size_t indivisible_bytes = 0) const;

  /// Call this once, after the last root. It finds the nodes that will still be in use after the evaluation, and makes
  /// outputs of those among them that would otherwise be computed for a second time and still not be materialised.
  /// The next states of a loop are outputs at once.
  /// A product of `partial_size` elements is being computed in parts, and is not stored.
  void choose_outputs(std::int64_t partial_size = 0);

  /// Equal for subgraphs that one program can run. It leaves out the offsets that are passed at run time.
  Hash key() const;
  /// Equal for subgraphs that differ only in their offsets, and in their sizes within a factor of about four.
  Hash class_key() const;
  ir::Graph graph() const;
  std::vector<runtime::Slot> slots() const;

  /// Makes other evaluations wait for the nodes that this one stores, or whose inputs it may overwrite.
  void claim();
  /// Gives the nodes the buffers that a program has left in their slots, and ends the claims. With `counts`, each
  /// has been computed once more.
  void commit(std::vector<runtime::Slot>& slots, bool counts);

 private:
  bool is_input(const Node& node) const;
  /// Its inputs must be there already.
  void append(const NodePtr& node);
  void add_output(const NodePtr& root);
  bool contains(const Node& node) const;
  Entry& entry_of(const Node& node) { return entries_[node.subgraph_position]; }
  /// For each entry, whether it looks like the next value of a loop's variable. Empty if none does.
  std::vector<bool> find_next_states() const;
  /// Whether it is one of the first few Updates of a large Empty.
  bool is_early_piece(const Node& update) const;
  bool has_run_time_offset(const Entry& entry) const;
  /// The offset that the plan sees.
  std::int64_t planned_offset(const Entry& entry) const;
  void add_structure(KeyBuilder& key, const Entry& entry) const;

  SmallNodes small_nodes_;
  std::vector<Entry> entries_;
  std::vector<const NodePtr*> path_;
  std::int64_t work_ = 0;
};

}  // namespace tenure::graph
