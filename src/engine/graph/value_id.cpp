#include "engine/graph/value_id.hpp"

#include "engine/graph/node.hpp"

namespace tenure::graph {
namespace {

/// Hashes words as they come, which for a dozen takes a third of the time that collecting them for `KeyBuilder` does.
class IdBuilder {
 public:
  void add(std::uint64_t word) {
    // A bijection for each word, in which every bit affects every other.
    state_ = (state_ ^ word) * 0x9e3779b97f4a7c15;
    state_ = (state_ ^ (state_ >> 32)) * 0xd6e8feb86659fd93;
    state_ ^= state_ >> 32;
  }

  void add(const Shape& values) {
    add(values.size());
    for (const std::int64_t value : values) add(static_cast<std::uint64_t>(value));
  }

  void add(const Node& node) {
    const ir::Operation& operation = node.operation;
    add(KeyBuilder::packed(operation.kind, operation.dtype, operation.op, operation.reducer));
    if (operation.composite) add(operation.composite->key().low);
    add(operation.shape);
    if (operation.axes != 0) add(operation.axes);
    if (operation.kind == ir::NodeKind::View || operation.kind == ir::NodeKind::Update) {
      add(operation.layout.strides);
      add(static_cast<std::uint64_t>(operation.layout.offset));
    }
  }

  /// It recurses only from a view to its base.
  void add_input(const Node& input) {
    if (input.is_view() || input.is_anonymous) add(input);
    if (input.is_view()) return add_input(*input.inputs[0]);
    add(input.is_anonymous ? input.scalar : input.value_id.load(std::memory_order_relaxed));
  }

  ValueId id() const { return state_; }

 private:
  std::uint64_t state_ = 1;
};

}  // namespace

ValueId structural_id(const Node& node) {
  IdBuilder id;
  id.add(node);
  id.add(node.patterns.hash());
  for (const NodePtr& input : node.inputs) {
    if (input) id.add_input(*input);
  }
  return id.id();
}

}  // namespace tenure::graph
