#include "library/streaming/tiling.hpp"

#include <algorithm>

namespace tenure::streaming {

void Tiling::cut(std::size_t axis, std::int64_t length) {
  if (cut_axes_.empty() || cut_axes_.back() != axis) cut_axes_.push_back(axis);
  block_[axis] = std::min(length, extents_[axis]);
}

std::int64_t Tiling::count() const {
  std::int64_t total = 1;
  for (const std::size_t axis : cut_axes_) total *= ceil_div(extents_[axis], block_[axis]);
  return total;
}

Box Tiling::block(std::int64_t number) const {
  Box box = whole_box(extents_);
  for (auto axis = cut_axes_.rbegin(); axis != cut_axes_.rend(); ++axis) {
    const std::int64_t along = ceil_div(extents_[*axis], block_[*axis]);
    const std::int64_t start = number % along * block_[*axis];
    box[*axis] = {start, std::min(block_[*axis], extents_[*axis] - start)};
    number /= along;
  }
  return box;
}

bool Tiling::is_in_order() const {
  if (count() == 1) return true;
  return std::ranges::is_sorted(cut_axes_) && std::all_of(block_.begin(), block_.begin() + cut_axes_.back(),
                                                          [](std::int64_t length) { return length == 1; });
}

std::vector<std::int64_t> Tiling::samples() const {
  std::vector<std::int64_t> numbers = {0, count() / 3, 2 * count() / 3, count() - 1};
  numbers.erase(std::unique(numbers.begin(), numbers.end()), numbers.end());
  return numbers;
}

}  // namespace tenure::streaming
