#include "compiler/stablehlo/overlap.hpp"

#include <algorithm>

namespace tenure::stablehlo {

bool may_overlap(const ir::Graph& graph, std::size_t base, std::size_t reader, const std::vector<bool>& is_stored) {
  const std::size_t end = std::max(base, reader) + 1;
  const auto has_size_of_base = [&](std::size_t node) {
    return element_count(graph[node].operation.shape) == element_count(graph[base].operation.shape);
  };
  // XLA may compute the base in the memory of an alias: a value of the base's size that it is made from.
  std::vector<bool> is_alias(end);
  std::vector<bool> feeds_base(end);
  std::vector<bool> is_read(end);
  is_alias[base] = feeds_base[base] = is_read[reader] = true;
  // XLA also merges equal expressions. So a value of that size which the reader computes may become an alias, if both
  // sides start from something in common. All iotas count as that.
  bool computes_such_value = false;
  bool has_common_source = false;
  bool base_has_iota = false;
  bool reader_has_iota = false;
  for (std::size_t node = end; node-- > 0;) {
    if (is_alias[node] && is_read[node]) return true;
    has_common_source = has_common_source || (feeds_base[node] && is_read[node]);
    const ir::NodeKind kind = graph[node].operation.kind;
    if (kind == ir::NodeKind::Input || (node < is_stored.size() && is_stored[node])) continue;
    if (is_read[node] && kind != ir::NodeKind::View && kind != ir::NodeKind::Scalar && has_size_of_base(node))
      computes_such_value = true;
    base_has_iota = base_has_iota || (kind == ir::NodeKind::Iota && feeds_base[node]);
    reader_has_iota = reader_has_iota || (kind == ir::NodeKind::Iota && is_read[node]);
    for (const std::size_t input : graph[node].inputs) {
      if (is_alias[node] && has_size_of_base(input)) is_alias[input] = true;
      if (feeds_base[node]) feeds_base[input] = true;
      if (is_read[node]) is_read[input] = true;
    }
  }
  return computes_such_value && (has_common_source || (base_has_iota && reader_has_iota));
}

}  // namespace tenure::stablehlo
