#pragma once

#include <vector>

#include "kernels/call.hpp"

namespace tenure::kernels {

/// Packed rows of unsigned keys, and as many positions.
struct SortTask {
  DType key = uint32;
  DType position = int32;
  std::int64_t rows = 1;
  std::int64_t length = 1;
  std::size_t keys_slot = 0;
  std::size_t positions_slot = 0;
};

/// The kernels that find, for each row, the positions which put its keys in rising order. Equal keys keep their order.
std::vector<Call> plan_sort(const SortTask& task, const ir::Target& target, const NewSlot& new_slot);

}  // namespace tenure::kernels
