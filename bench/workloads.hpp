#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "tenure/tenure.hpp"

namespace bench {

using Tensors = std::vector<tenure::Tensor>;

struct Workload {
  std::string_view name;
  std::vector<tenure::Shape> input_shapes;
  /// How often the inputs must be read at the least; 0 where memory is not the limit.
  int reads;
  std::function<tenure::Tensor(const Tensors&)> compute;
};

/// The shapes for a GPU are larger.
std::vector<Workload> workloads(bool for_gpu);

}  // namespace bench
