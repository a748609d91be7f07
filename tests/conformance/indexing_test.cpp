// Advanced indexing and assignment from C++. The Python suite compares many more cases with NumPy.
#include "conformance/harness/device_test.hpp"

namespace tenure::test {
namespace {

using Values = std::vector<std::int64_t>;

Values values_of(const Tensor& x) { return astype(x, int64).to_vector<std::int64_t>(); }

class Indexing : public DeviceTest {
 protected:
  static Tensor list(const Values& values) { return asarray(values, {std::ssize(values)}, on_device()); }

  /// 0, 1, 2, ... in memory.
  static Tensor counted(const Shape& shape) {
    std::int64_t size = 1;
    for (const std::int64_t extent : shape) size *= extent;
    const Tensor x = reshape(arange(size, on_device()), shape);
    eval(x);
    return x;
  }

  /// How far the work raises the memory in use.
  static std::int64_t growth_during(const std::function<void()>& work) {
    reset_stats(device());
    const std::int64_t before = stats(device()).live_bytes;
    work();
    return stats(device()).peak_bytes - before;
  }
};

TENURE_DEVICE_FIXTURE(Indexing, {""});

TEST_P(Indexing, ArraysStandWhereNumPyPutsThem) {
  const Tensor x = counted({2, 3, 4});
  const Tensor beside = x.index({slice(), list({2, -3}), Positions{{1, 3}}});
  EXPECT_EQ(beside.shape(), (Shape{2, 2}));
  EXPECT_EQ(values_of(beside), (Values{9, 3, 21, 15}));
  const Tensor apart = x.index({1, every(-1), list({0, 3})});
  EXPECT_EQ(apart.shape(), (Shape{2, 3}));
  EXPECT_EQ(values_of(apart), (Values{20, 16, 12, 23, 19, 15}));
}

TEST_P(Indexing, MasksFollowTheOrderOfAView) {
  const Tensor x = matrix_transpose(counted({2, 3}));
  EXPECT_EQ(values_of(x[x > 0]), (Values{3, 1, 4, 2, 5}));
  EXPECT_EQ(x[x > 9].shape(), Shape{0});
  EXPECT_EQ(x[asarray(true, on_device())].shape(), (Shape{1, 3, 2}));
  EXPECT_THROW(x[list({1, 0}) > 0], IndexError);
}

TEST_P(Indexing, AGatherFusesIntoItsSum) {
  const Tensor x = counted({1000, 100});
  const Tensor total = sum(x[Positions{{3, 999}}], {.axis = 1});
  reset_stats(device());
  EXPECT_EQ(values_of(total), (Values{34950, 9994950}));
  EXPECT_EQ(stats(device()).launches, 1);
}

TEST_P(Indexing, ACopiedElementIsReadWithoutAKernel) {
  const Tensor element = contiguous(counted({10})[7]);
  reset_stats(device());
  EXPECT_EQ(element.item<std::int64_t>(), 7);
  EXPECT_EQ(stats(device()).launches, 0);
}

TEST_P(Indexing, ABadIndexSpoilsOnlyWhatDependsOnIt) {
  const Tensor x = counted({5});
  const Tensor bad = list({1, 5});
  const Tensor spoilt = sum(x[bad] * 2);
  const Tensor good = x[bad - 1];
  eval(spoilt, good);
  EXPECT_THROW(values_of(spoilt), IndexError);
  EXPECT_THROW(values_of(spoilt + 1), IndexError);
  EXPECT_EQ(values_of(good), (Values{0, 4}));
  EXPECT_THROW(x[Positions{{5}}], IndexError);
  for (const std::int64_t extreme :
       {std::numeric_limits<std::int64_t>::min(), std::numeric_limits<std::int64_t>::max()})
    EXPECT_THROW(values_of(x[list({extreme})]), IndexError);
  EXPECT_THROW(values_of(x[astype(list({-1}), uint64)]), IndexError);

  Tensor y = x;
  y.set(bad, 7);
  EXPECT_THROW(values_of(y), IndexError);
  EXPECT_EQ(values_of(x), (Values{0, 1, 2, 3, 4}));
}

TEST_P(Indexing, ABadIndexIsRememberedThroughALongChain) {
  for (const std::int64_t first : {4, 5}) {
    Tensor x = counted({5})[list({first, 3, 2, 1, 0})];
    const Tensor reversal = list({4, 3, 2, 1, 0});
    for (int round = 0; round < 101; ++round) x = x[reversal];
    if (first == 4) {
      EXPECT_EQ(values_of(x), (Values{0, 1, 2, 3, 4}));
    } else {
      EXPECT_THROW(values_of(x), IndexError);
    }
  }
}

TEST_P(Indexing, AssigningChangesNoOtherTensor) {
  for (const std::int64_t length : {4, 100'000}) {
    Tensor x = counted({length});
    const Tensor copy = x;
    const Tensor doubled = x * 2;
    const Tensor first = x[0] + 1;
    x.set(slice(0, 2), 9);
    EXPECT_EQ(values_of(x[slice(0, 3)]), (Values{9, 9, 2}));
    EXPECT_EQ(values_of(copy[slice(0, 3)]), (Values{0, 1, 2}));
    EXPECT_EQ(values_of(doubled[slice(0, 3)]), (Values{0, 2, 4}));
    EXPECT_EQ(values_of(first), Values{1});
  }
}

TEST_P(Indexing, OverlappingPartsAreReadFirst) {
  for (const std::int64_t part : {5, 30'000, 99'999}) {
    Tensor x = counted({100'000});
    x.set(slice(1, part + 1), x[slice(0, part)]);
    Values expected;
    for (std::int64_t i = 0; i < 100'000; ++i) expected.push_back(i >= 1 && i <= part ? i - 1 : i);
    EXPECT_EQ(values_of(x), expected);
  }
}

TEST_P(Indexing, TheLastOfRepeatedIndicesCounts) {
  // Few places and many.
  for (const std::int64_t length : {7, 1'000'000}) {
    Tensor x = zeros({length}, on_device(int64));
    const Tensor values = counted({50'000});
    x.set(values % 5, values);
    EXPECT_EQ(values_of(x[slice(0, 6)]), (Values{49'995, 49'996, 49'997, 49'998, 49'999, 0}));
  }
}

TEST_P(Indexing, AssigningToASoleOwnerCopiesNothing) {
  Tensor x = counted({1000, 1000});
  std::vector<Tensor> earlier;
  const std::int64_t growth = growth_during([&] {
    for (std::int64_t row = 1; row < 20; ++row) {
      earlier.push_back(sum(x[row]));
      x.set(row, x[row - 1] + 1);
      x.set({list({row, 999}), 0}, list({-1, -2}));
    }
    eval(x);
  });
  EXPECT_LT(growth, 100'000);
  EXPECT_EQ(values_of(x.index({19, slice(0, 2)})), (Values{-1, 20}));
  EXPECT_EQ(values_of(earlier[0]), Values{1'499'500});
}

TEST_P(Indexing, ManyPiecesAreJoinedInOneBuffer) {
  const Tensor piece = counted({10'000});
  std::optional<Tensor> joined;
  const std::int64_t growth = growth_during([&] { eval(joined.emplace(concat(std::vector(100, piece)))); });
  EXPECT_LT(growth, 8'100'000);
  EXPECT_EQ(values_of(sum(*joined)), Values{100 * std::int64_t{49'995'000}});
}

TEST_P(Indexing, ScatteredSumsCountEveryTerm) {
  const Tensor places = counted({1'000'000}) % 4;
  EXPECT_EQ(values_of(bincount(places, {.minlength = 5})), (Values{250'000, 250'000, 250'000, 250'000, 0}));
  for (const DType dtype : {int8, uint32, float16, float64})
    EXPECT_EQ(values_of(scatter_add(ones({3}, on_device(dtype)), list({2, -1, 0}), 3)), (Values{4, 1, 7}));
  EXPECT_THROW(bincount(list({-1})), ValueError);
  EXPECT_THROW(scatter_add(list({1}), list({0}), 0.5), TypeError);
}

}  // namespace
}  // namespace tenure::test
