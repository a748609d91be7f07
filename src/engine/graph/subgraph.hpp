#pragma once

#include <vector>

#include "base/hash.hpp"
#include "engine/graph/node.hpp"

namespace tenure::graph {

/// The pending graph behind some roots, with every node after its inputs. An evaluated node is an Input here. Hold the
/// context's evaluation lock for as long as a subgraph lives.
class Subgraph {
 public:
  Subgraph();
  Subgraph(const Subgraph&) = delete;
  Subgraph& operator=(const Subgraph&) = delete;
  ~Subgraph();

  /// Adds the root as an output, and so its index checks. It must not be a view.
  void add(const NodePtr& root);

  /// The true weight of the graph.
  std::int64_t weight() const { return weight_; }
  /// As `Node::read_bytes`, but each buffer counts once.
  std::size_t read_bytes() const { return read_bytes_; }

  /// The buffers that nothing but this graph keeps alive.
  struct Retained {
    std::size_t bytes = 0;
    std::size_t largest_bytes = 0;
  };

  Retained retained() const;

  /// The pending nodes, other than views, that are computed from `source` and that something outside the subgraph
  /// holds.
  std::vector<NodePtr> held_readers(const Node& source) const;

  /// Call this once, after the last root. It finds the nodes that will still be in use after the evaluation, and makes
  /// outputs of those among them that would otherwise be computed for a second time and still not be stored.
  void choose_outputs();
  /// After that: how much less memory will be in use once the graph is evaluated.
  std::size_t freed_bytes() const;

  /// A copy that is still filling one of its buffers, if there is one.
  runtime::TaskPtr awaited_copy() const;

  /// Equal for subgraphs with equal graphs.
  Hash key() const;
  ir::Graph graph() const;
  const NodePtr& node_at(std::size_t position) const { return entries_[position].node; }
  std::vector<runtime::Slot> slots() const;
  /// Gives the nodes the buffers that a program has left in their slots.
  void commit(std::vector<runtime::Slot>& slots);

 private:
  struct Entry {
    NodePtr node;
    /// How many pointers to the node the other entries hold.
    long users = 0;
    bool is_output = false;
    bool outlives = false;
    /// Whether it feeds work that is new, or work that is never stored.
    bool is_on_frontier = false;
  };

  /// Its inputs must be there already.
  void append(const NodePtr& node);
  void add_output(const NodePtr& root);
  /// Whether anything outside the subgraph points to the node.
  static bool is_held(const Entry& entry);
  bool contains(const Node& node) const;
  Entry& entry_of(const Node& node) { return entries_[node.subgraph_position]; }

  std::vector<Entry> entries_;
  std::int64_t weight_ = 0;
  std::size_t read_bytes_ = 0;
};

}  // namespace tenure::graph
