#include <cmath>

#include "conformance/harness/device_test.hpp"
#include "support/accuracy.hpp"

namespace tenure::test {
namespace {

using reference::Operation;

TENURE_DEVICE_TABLE_SUITE(EveryDType, dtype_names());

TEST_P(EveryDType, UnaryOpsOnEdgeValues) {
  const Twin x = twin(edge_values(row_dtype()));
  Batch batch;
  for (const Operation& op : reference::operations()) {
    if (op.unary == nullptr) continue;
    if (reference::result_dtype(op, row_dtype(), row_dtype())) {
      batch.add(std::string(op.name), x.apply(op.name), tolerance_of(op, device()));
    } else {
      EXPECT_THROW(op.unary(x.tensor), TypeError) << op.name;
    }
  }
  EXPECT_TRUE(batch.matches());
}

TEST_P(EveryDType, BinaryOpsOnEveryPairOfEdgeValues) {
  const Array edges = edge_values(row_dtype());
  const Shape pairs = {edges.size(), edges.size()};
  const Twin a = twin(reference::broadcast(reference::index(edges, {slice(), newaxis}), pairs));
  const Twin b = twin(reference::broadcast(edges, pairs));
  Batch batch;
  for (const Operation& op : reference::operations()) {
    if (op.binary == nullptr) continue;
    if (reference::result_dtype(op, row_dtype(), row_dtype())) {
      batch.add(std::string(op.name), a.apply(op.name, b), tolerance_of(op, device()));
    } else {
      EXPECT_THROW(op.binary(a.tensor, b.tensor), TypeError) << op.name;
    }
  }
  batch.add("where", {where(a.tensor, b.tensor, a.tensor), reference::where(a.host, b.host, a.host)});
  EXPECT_TRUE(batch.matches());
}

TEST_P(EveryDType, CastsToEveryDType) {
  const Twin x = twin(edge_values(row_dtype()));
  Batch batch;
  for (const DType dtype : reference::dtypes) batch.add(std::string(dtype_name(dtype)), x.astype(dtype));
  EXPECT_TRUE(batch.matches());
}

// The edge values alone are small work, which `cpu` interprets.
TEST_P(EveryDType, CastsToFloatsRoundOnceInWholeVectors) {
  const Array edges = edge_values(row_dtype());
  const Twin x =
      twin(reference::generate(row_dtype(), {20000}, [&](std::int64_t at) { return edges[at % edges.size()]; }));
  Batch batch;
  for (const DType dtype : {float32, float64}) batch.add(std::string(dtype_name(dtype)), x.astype(dtype));
  EXPECT_TRUE(batch.matches());
}

TEST_P(EveryDType, FusionKeepsACastThereAndBack) {
  const Twin x = twin(edge_values(row_dtype()));
  Batch batch;
  for (const DType dtype : reference::dtypes) {
    batch.add(std::string(dtype_name(dtype)), x.astype(dtype).astype(row_dtype()));
  }
  EXPECT_TRUE(batch.matches());
}

TEST_P(EveryDType, ACastIsFusedWithTestsOfItsSign) {
  const Twin x = twin(edge_values(row_dtype()));
  Batch batch;
  for (const DType dtype : {int16, int32, int64}) {
    for (const char* name : {"abs", "sign"})
      batch.add(name + std::string(dtype_name(dtype)), x.astype(dtype).apply(name));
  }
  EXPECT_TRUE(batch.matches());
}

TEST_P(EveryDType, EveryLengthAroundTheVectorWidths) {
  for (const std::int64_t length : {0, 1, 2, 3, 4, 5, 7, 8, 15, 16, 17, 31, 33, 63, 64, 65, 127, 129, 1025, 70001}) {
    const Twin x = integers(row_dtype(), {length}, 0, 100);
    EXPECT_TRUE(matches(x + integers(row_dtype(), {length}, 0, 100)));
  }
}

TENURE_DEVICE_SUITE(Elementwise);

TEST_P(Elementwise, OperatorsAreTheNamedFunctions) {
  const Twin first = integers(int32, {200}, -9, 9);
  const Twin second = integers(int32, {200}, -3, 9);
  const Tensor& a = first.tensor;
  const Tensor& b = second.tensor;
  Batch batch;
  const auto expect = [&](const char* name, const Tensor& result) {
    const Array& other = reference::operation(name).binary != nullptr ? second.host : first.host;
    batch.add(name, {result, reference::evaluate(name, first.host, other)});
  };
  expect("add", a + b);
  expect("subtract", a - b);
  expect("multiply", a * b);
  expect("divide", a / b);
  expect("remainder", a % b);
  expect("bitwise_and", a & b);
  expect("bitwise_or", a | b);
  expect("bitwise_xor", a ^ b);
  expect("bitwise_left_shift", a << b);
  expect("bitwise_right_shift", a >> b);
  expect("equal", a == b);
  expect("not_equal", a != b);
  expect("less", a < b);
  expect("less_equal", a <= b);
  expect("greater", a > b);
  expect("greater_equal", a >= b);
  expect("negative", -a);
  expect("positive", +a);
  expect("bitwise_invert", ~a);
  expect("logical_not", !a);
  EXPECT_TRUE(batch.matches());
}

// These do not go through the reference, so they hold it to account as well.
TEST_P(Elementwise, DivisionHasPythonsSignsAndNeverTraps) {
  const Tensor a = upload(reference::vector_of(int32, {7, -7, 7, -7, 5, -0x1p31}), device());
  const Tensor b = upload(reference::vector_of(int32, {2, 2, -2, -2, 0, -1}), device());
  EXPECT_TRUE(matches(floor_divide(a, b), reference::vector_of(int32, {3, -4, -4, 3, 0, -0x1p31})));
  EXPECT_TRUE(matches(a % b, reference::vector_of(int32, {1, 1, -1, -1, 0, 0})));

  const Tensor x = upload(reference::vector_of(float64, {1, -1, 1, -0.0, 6, inf}), device());
  const Tensor y = upload(reference::vector_of(float64, {0.1, inf, 0, 3, -3, 2}), device());
  EXPECT_TRUE(matches(floor_divide(x, y), reference::vector_of(float64, {9, -0.0, inf, -0.0, -2, inf})));
  EXPECT_TRUE(matches(x % y, reference::vector_of(float64, {0.09999999999999995, inf, nan, 0, -0.0, nan})));
}

TEST_P(Elementwise, ArithmeticIsCorrectlyRoundedAndNeverContracted) {
  for (const DType dtype : {float32, float64}) {
    const Twin a = reals(dtype, {5003});
    const Twin b = reals(dtype, {5003});
    const Twin c = reals(dtype, {5003});
    Batch batch;
    batch.add("a * b + c", a * b + c);
    batch.add("c - a * b", c - a * b);
    batch.add("(a + b) - a", (a + b) - a);
    batch.add("a / b", a.apply("divide", b), division_slack(device()));
    batch.add("a / 3", a.apply("divide", 3), division_slack(device()));
    batch.add("1 / sqrt(a)", twin({dtype, {}, {1}}).apply("divide", a.apply("sqrt")),
              {.ulps = 3 * division_slack(device()).ulps});
    EXPECT_TRUE(batch.matches());
  }
}

TEST_P(Elementwise, IdentitiesOfRealNumbersAreNotAssumed) {
  const Twin x = twin(edge_values(float32));
  Batch batch;
  batch.add("x + 0", x + 0);
  batch.add("x * 0", x * 0);
  batch.add("x - x", x.apply("subtract", x));
  batch.add("x / x", x.apply("divide", x), division_slack(device()));
  batch.add("x == x", x.apply("equal", x));
  batch.add("not x < 1", x.apply("less", 1).apply("logical_not"));
  EXPECT_TRUE(batch.matches());
}

// Such exponents get code of their own, which must keep the special cases and the accuracy of pow.
TEST_P(Elementwise, ScalarExponents) {
  for (const DType dtype : {float32, float64}) {
    Array bases = edge_values(dtype);
    for (const Number value : reals(dtype, {4000}).host.values) bases.values.push_back(value);
    // Their powers are subnormal, though the reciprocals of those overflow.
    for (const int power : {2, 3, 4}) bases.values.push_back(std::ldexp(1.5L, (dtype == float32 ? 132 : 1032) / power));
    const Twin x = twin(reference::vector_of(dtype, bases.values));
    Batch batch;
    for (const double exponent : {0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 8.0, 16.0, -1.0, -2.0, -3.0, -4.0, 0.5, -0.5, 1.5}) {
      batch.add("** " + std::to_string(exponent), x.apply("pow", exponent),
                {.ulps = 4 + 2 * division_slack(device()).ulps});
    }
    EXPECT_TRUE(batch.matches());
  }
}

TEST_P(Elementwise, ScalarExponentsOfIntegers) {
  const Twin x = twin(edge_values(int32));
  Batch batch;
  for (const int exponent : {0, 1, 2, 3, 5, 31, 1000}) batch.add(std::to_string(exponent), x.apply("pow", exponent));
  EXPECT_TRUE(batch.matches());
}

TEST_P(Elementwise, WhereBroadcastsAllThree) {
  const Twin condition = integers(bool_, {5, 1, 1});
  const Twin a = integers(int16, {7, 1});
  const Twin b = reals(float32, {19});
  EXPECT_TRUE(matches(where(condition.tensor, a.tensor, b.tensor), reference::where(condition.host, a.host, b.host)));
}

TEST_P(Elementwise, AnyNonzeroByteIsTrue) {
  const std::vector<std::uint8_t> bytes = {0, 1, 2, 128, 255};
  const Tensor x = from_bytes(std::as_bytes(std::span(bytes)), bool_, {5}, on_device());
  EXPECT_TRUE(matches(astype(x, int32), reference::vector_of(int32, {0, 1, 1, 1, 1})));
  EXPECT_EQ(sum(x).item<std::int64_t>(), 4);
}

TEST_P(Elementwise, SignBitOfANanInMemoryIsRead) {
  for (const DType dtype : {float32, float64}) {
    const Tensor x = upload(reference::vector_of(dtype, {nan, -nan}), device());
    EXPECT_TRUE(matches(signbit(x), reference::vector_of(bool_, {0, 1})));
    EXPECT_TRUE(matches(copysign(2, x), reference::vector_of(dtype, {2, -2})));
  }
}

TEST_P(Elementwise, ClipBroadcastsAndKeepsNan) {
  const Tensor x = upload(reference::vector_of(float32, {-inf, 0.5, 3, nan}), device());
  const Tensor bound = upload(reference::vector_of(float32, {0, nan, 5, 0}), device());
  EXPECT_TRUE(matches(clip(x, {0, 1}), reference::vector_of(float32, {0, 0.5, 1, nan})));
  EXPECT_TRUE(matches(clip(x, {.min = bound}), reference::vector_of(float32, {0, nan, 5, nan})));
  EXPECT_TRUE(matches(clip(x, {.max = bound}), reference::vector_of(float32, {-inf, nan, 3, nan})));
  EXPECT_TRUE(matches(clip(x, {2, 1}), reference::vector_of(float32, {1, 1, 1, nan})));
  EXPECT_TRUE(matches(clip(x), download(x)));
  EXPECT_EQ(clip(x, {.min = expand_dims(bound, 1)}).shape(), (Shape{4, 4}));
  EXPECT_THROW(clip(x, {.max = zeros({3}, on_device())}), Error);
}

TEST_P(Elementwise, ClipIgnoresAnIntegerBoundThatAlwaysHolds) {
  const Tensor x = upload(reference::vector_of(uint8, {0, 9, 255}), device());
  EXPECT_TRUE(matches(clip(x, {-1, 1000}), download(x)));
  EXPECT_TRUE(matches(clip(x, {-1, 10}), reference::vector_of(uint8, {0, 9, 10})));
  EXPECT_THROW(clip(x, {.min = 1000}), OverflowError);
  EXPECT_THROW(clip(x, {.max = -1}), OverflowError);
}

Number last_place(Number x, DType dtype) {
  const int exponent = std::ilogb(x);
  return std::ldexp(1.0L, dtype == float32 ? std::max(exponent, -126) - 23 : std::max(exponent, -1022) - 52);
}

TEST_P(Elementwise, LogAddExpIsAccurate) {
  for (const DType dtype : {float32, float64}) {
    const std::vector<Sample> samples = accuracy_samples("logaddexp", dtype, 200'000);
    std::vector<Number> xs;
    std::vector<Number> ys;
    for (const Sample& sample : samples) {
      xs.push_back(sample.x);
      ys.push_back(sample.y);
    }
    const Array results = download(logaddexp(upload(reference::vector_of(dtype, xs), device()),
                                             upload(reference::vector_of(dtype, ys), device())));
    ASSERT_EQ(results.dtype, dtype);
    double worst_ulps = 0;
    for (std::size_t at = 0; at < samples.size(); ++at) {
      const Number exact = samples[at].exact;
      const Number result = results.values[at];
      if (is_flushed(xs[at], dtype) || is_flushed(ys[at], dtype) || is_flushed(result - exact, dtype)) continue;
      // The result is the sum of the larger operand and a logarithm, so only a negative operand can cancel.
      // The reference then loses its digits; the Python suite has a longer one.
      const Number larger = std::max(xs[at], ys[at]);
      const Number term = std::max(-larger, exact - larger);
      const bool cancels = larger < 0 && term > std::abs(exact);
      const double ulps = cancels ? static_cast<double>(std::abs(result - exact) / last_place(term, dtype))
                                  : ulp_error(static_cast<double>(result), exact, dtype);
      ASSERT_LE(ulps, 4 + division_slack(device()).ulps)
          << std::hexfloat << xs[at] << ", " << ys[at] << " gave " << result;
      worst_ulps = std::max(worst_ulps, ulps);
    }
    RecordProperty("worst_ulps_" + std::string(dtype_name(dtype)), std::to_string(worst_ulps));
  }
}

const std::vector<std::string> function_names = {"exp",   "log",   "sin",  "cos",   "tanh",  "pow",      "remainder",
                                                 "expm1", "log1p", "log2", "log10", "tan",   "sinh",     "cosh",
                                                 "asin",  "acos",  "atan", "atan2", "asinh", "acosh",    "atanh",
                                                 "hypot", "rsqrt", "erf",  "erfc",  "round", "nextafter"};
TENURE_DEVICE_TABLE_SUITE(Accuracy, function_names);

bool is_beyond_a_plugin(const Operation& op, DType dtype, const Sample& sample) {
  if (op.name == "remainder") return is_flushed(sample.exact, dtype);
  const bool is_near_a_quarter_turn = std::abs(sample.x) > 1 && std::abs(std::sin(Number{2} * sample.x)) < 1e-10;
  return dtype == float64 && (op.name == "sin" || op.name == "cos" || op.name == "tan") && is_near_a_quarter_turn;
}

TEST_P(Accuracy, OverTheWholeDomain) {
  const Operation& op = reference::operation(function_names[row()]);
  for (const DType dtype : {float32, float64}) {
    std::vector<Number> xs;
    std::vector<Number> ys;
    for (const Sample& sample : accuracy_samples(op.name == "remainder" ? "fmod" : op.name, dtype, 40'000)) {
      if (is_pjrt() && is_beyond_a_plugin(op, dtype, sample)) continue;
      xs.push_back(sample.x);
      ys.push_back(sample.y);
    }
    const Twin x = twin(reference::vector_of(dtype, xs));
    const Twin y = twin(reference::vector_of(dtype, ys));
    EXPECT_TRUE(matches(op.unary != nullptr ? x.apply(op.name) : x.apply(op.name, y), tolerance_of(op, device())));
  }
}

}  // namespace
}  // namespace tenure::test
