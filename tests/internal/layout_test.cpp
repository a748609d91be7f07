#include "compiler/ir/layout.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>
#include <random>

namespace tenure::ir {
namespace {

struct View {
  Shape shape;
  Layout layout;

  std::int64_t position_of(std::int64_t element) const {
    std::int64_t position = layout.offset;
    for (std::size_t axis = shape.size(); axis-- > 0; element /= shape[axis]) {
      position += element % shape[axis] * layout.stride(axis);
    }
    return position;
  }
};

/// Reshapes `size` packed elements, then slices, reverses, permutes and broadcasts them.
View random_view(std::mt19937& random, std::int64_t size) {
  Shape whole;
  for (std::int64_t rest = size; rest > 1;) {
    std::int64_t extent = 2 + static_cast<std::int64_t>(random() % 6);
    while (rest % extent != 0) extent = extent < rest ? extent + 1 : 2;
    whole.push_back(extent);
    rest /= extent;
  }
  const Layout packed = packed_layout(whole);
  std::vector<std::size_t> order(whole.size());
  std::iota(order.begin(), order.end(), 0);
  if (random() % 2 == 0) std::shuffle(order.begin(), order.end(), random);

  View view;
  for (const std::size_t axis : order) {
    const bool is_sliced = random() % 4 == 0;
    const std::int64_t first = is_sliced ? static_cast<std::int64_t>(random()) % whole[axis] : 0;
    const std::int64_t step = is_sliced ? std::array{-2, -1, 1, 2}[random() % 4] : 1;
    view.shape.push_back((step > 0 ? whole[axis] - 1 - first : first) / std::abs(step) + 1);
    view.layout.strides.push_back(step * packed.stride(axis));
    view.layout.offset += first * packed.stride(axis);
  }
  if (random() % 4 == 0) view.shape.push_back(3);
  return view;
}

TEST(Layout, CompositionAgreesWithTakingOneStepAfterTheOther) {
  std::mt19937 random(1);
  int composed = 0;
  int refused = 0;
  for (int trial = 0; trial < 5000; ++trial) {
    const View inner = random_view(random, 360);
    const View outer = random_view(random, element_count(inner.shape));
    const std::optional<Layout> layout = compose(outer.shape, outer.layout, inner.shape, inner.layout);
    ++(layout ? composed : refused);
    if (!layout) continue;
    const View direct{outer.shape, *layout};
    for (std::int64_t element = 0; element < element_count(outer.shape); ++element) {
      ASSERT_EQ(direct.position_of(element), inner.position_of(outer.position_of(element))) << "trial " << trial;
    }
  }
  EXPECT_GT(composed, 500);
  EXPECT_GT(refused, 500);
}

TEST(Layout, APartAndItsGapsCoverEachPositionOnce) {
  std::mt19937 random(2);
  int covered = 0;
  for (int trial = 0; trial < 5000; ++trial) {
    const View view = random_view(random, 360);
    std::optional<std::vector<StridedRange>> parts = gaps_around({view.shape, view.layout}, 360);
    if (!parts) continue;
    ++covered;
    parts->push_back({view.shape, view.layout});
    std::vector<int> counts(360);
    for (const auto& [shape, layout] : *parts) {
      for (std::int64_t element = 0; element < element_count(shape); ++element)
        ++counts.at(static_cast<std::size_t>(View{shape, layout}.position_of(element)));
    }
    ASSERT_EQ(std::ranges::count(counts, 1), 360) << "trial " << trial;
  }
  EXPECT_GT(covered, 50);
}

TEST(Layout, ATransposeCanBeSplitButNotFlattened) {
  const Layout transposed{{1, 6}};
  EXPECT_EQ(compose({2, 3, 4}, packed_layout({2, 3, 4}), {6, 4}, transposed), (Layout{{3, 1, 6}}));
  EXPECT_EQ(compose({24}, packed_layout({24}), {6, 4}, transposed), std::nullopt);
}

}  // namespace
}  // namespace tenure::ir
