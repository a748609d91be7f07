#pragma once

#include <array>
#include <memory>
#include <vector>

namespace tenure::graph {

struct Node;
using NodePtr = std::shared_ptr<Node>;

/// A node's inputs. Any node but a Composite with results has three, of which the unused ones are null, and allocates
/// nothing for them.
class Inputs {
 public:
  Inputs() = default;
  Inputs(NodePtr first, NodePtr second = nullptr, NodePtr third = nullptr)
      : few_{std::move(first), std::move(second), std::move(third)} {}
  explicit Inputs(std::vector<NodePtr> many) : many_(std::move(many)) {}

  void clear() {
    for (NodePtr& input : few_) input = nullptr;
    many_.clear();
  }

  NodePtr* begin() { return many_.empty() ? few_.data() : many_.data(); }
  const NodePtr* begin() const { return many_.empty() ? few_.data() : many_.data(); }
  NodePtr* end() { return begin() + size(); }
  const NodePtr* end() const { return begin() + size(); }
  std::size_t size() const { return many_.empty() ? few_.size() : many_.size(); }
  NodePtr& operator[](std::size_t position) { return begin()[position]; }
  const NodePtr& operator[](std::size_t position) const { return begin()[position]; }

 private:
  std::array<NodePtr, 3> few_;
  std::vector<NodePtr> many_;
};

}  // namespace tenure::graph
