#include "engine/graph/deferred_check.hpp"

#include <algorithm>

#include "base/format.hpp"

namespace tenure::graph {

std::string DeferredCheck::describe_any_index(std::int64_t worst) {
  return formatted("index: {} is out of range for a tensor that this result depends on", worst);
}

std::string DeferredCheck::describe_any_matrix(std::int64_t /*worst*/) {
  return "linalg: a matrix that this result depends on is singular, not positive definite or not finite";
}

bool have_passed(const Checks& checks) {
  return !checks || std::ranges::all_of(*checks, [](const auto& check) { return check->has_passed.load(); });
}

Checks merged(const Checks& a, const Checks& b) {
  const auto is_open = [](const std::shared_ptr<const DeferredCheck>& check) { return !check->has_passed; };
  const Checks& either = a ? a : b;
  if (!either || ((!a || !b || a == b) && std::ranges::all_of(*either, is_open))) return either;

  CheckList open;
  for (const Checks& list : {a, b}) {
    if (!list) continue;
    for (const auto& check : *list) {
      if (is_open(check) && std::ranges::count(open, check) == 0) open.push_back(check);
    }
  }
  return open.empty() ? nullptr : std::make_shared<const CheckList>(std::move(open));
}

}  // namespace tenure::graph
