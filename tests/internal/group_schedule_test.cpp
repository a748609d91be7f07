// Runs the schedules for groups of items in the interpreter, and compares their results with the CPU's.
#include <gtest/gtest.h>

#include <sstream>

#include "compiler/lowering/lower.hpp"
#include "compiler/schedules/schedules.hpp"
#include "compiler/trace/trace.hpp"
#include "internal/interpreted.hpp"
#include "internal/interpreter/backend.hpp"
#include "internal/test_backend.hpp"
#include "runtime/context.hpp"
#include "tenure/tenure.hpp"

namespace tenure::testing {
namespace {

using tracing::Array;
using tracing::Value;

/// What the interpreter says to one group of `items`, whose output has 64 elements.
std::string fault_of(const std::function<void(const Array& output, const Value& item)>& body, int items = 64) {
  std::vector<std::string> launches;
  const auto backend = make_interpreter(small_target, launches);
  const auto queue = backend->make_queue();
  std::array<std::byte, 256> bytes{};
  const runtime::Address output = backend->allocate(MemorySpace::Device, bytes.size());
  ir::Kernel kernel;
  kernel.group_size = items;
  kernel = tracing::build_kernel(small_target, kernel, [&] { body(Array::output(int32), tracing::item_id(int32)); });
  try {
    queue->launch(*backend->load("", lowering::lower(kernel, small_target)), 1, {&output, 1});
    queue->download(bytes, output);
  } catch (const DeviceError& error) {
    return error.what();
  }
  return "none";
}

TEST(Interpreter, FindsBadAccessesToDeviceMemory) {
  EXPECT_EQ(fault_of([](auto& out, auto& item) { out.store(item, item); }), "none");
  EXPECT_EQ(fault_of([](auto& out, auto& item) { out.store(item + 1, item); }), "access outside the allocation");
  EXPECT_EQ(fault_of([](auto& out, auto& item) { out.store(item - 1, item); }), "access outside the allocation");
  EXPECT_EQ(fault_of([](auto& out, auto&) { out.store(2, tracing::lane_ids({int32, 4})); }), "misaligned access");
  EXPECT_EQ(fault_of([](auto& out, auto& item) { out.store(item / 2, item); }), "an element is written twice");
  EXPECT_EQ(fault_of([](auto& out, auto& item) { out.store(item, item, item != 9); }), "an element was never written");
  EXPECT_EQ(fault_of([](auto& out, auto& item) { out.store(item, out.load(item)); }), "an element was never written");
}

TEST(Interpreter, FindsBadAccessesToSharedMemory) {
  // Reverses the items' numbers through a shared array, and then writes the array again.
  const auto reverse = [](std::int64_t size, int writers, int barriers) {
    return fault_of([&](const Array& out, const Value& item) {
      const Array shared = Array::shared(int32, size);
      shared.store(item, item, item < writers);
      if (barriers > 0) tracing::barrier();
      out.store(item, shared.load(63 - item));
      if (barriers > 1) tracing::barrier();
      shared.store(item, item);
    });
  };
  EXPECT_EQ(reverse(64, 64, 2), "none");
  EXPECT_EQ(reverse(64, 64, 1), "race with a read of shared memory");
  EXPECT_EQ(reverse(64, 64, 0), "race with a write of shared memory");
  EXPECT_EQ(reverse(64, 63, 2), "read of unwritten shared memory");
  EXPECT_EQ(reverse(63, 64, 2), "access outside the shared array");
  EXPECT_EQ(reverse(4097, 64, 2), "too much shared memory");
  EXPECT_EQ(fault_of([](auto&, auto& item) { Array::shared(int32, 1).store(0, item); }),
            "race with a write of shared memory");
}

TEST(Interpreter, FindsItemsThatDoNotTakePart) {
  const auto exchange = [](int takers, int distance) {
    return fault_of([&](const Array& out, const Value& item) {
      tracing::if_then(
          item < takers, [&] { out.store(item, items_xor(item, distance)); }, [&] { out.store(item, item); });
    });
  };
  EXPECT_EQ(exchange(8, 1), "none");
  EXPECT_EQ(exchange(6, 1), "only some items reach an exchange");
  EXPECT_EQ(exchange(64, 8), "an exchange leaves the subgroup");
  EXPECT_EQ(fault_of([](auto&, auto& item) { tracing::if_then(item < 8, tracing::barrier); }),
            "only some items reach a barrier");
  EXPECT_EQ(
      fault_of([](auto&, auto& item) { tracing::for_range(int32, item, 65, 64, [](auto&) { tracing::barrier(); }); }),
      "only some items reach a barrier");
  EXPECT_EQ(fault_of([](auto& out, auto& item) { out.store(item, item); }, 512), "too many items");
}

/// The schedules that `explain` names, in order.
std::string schedules_in(const std::string& explanation) {
  std::string names;
  std::istringstream lines(explanation);
  for (std::string line; std::getline(lines, line);) {
    for (const std::string name : {"map", "transpose", "reduce rows", "reduce columns", "scan"}) {
      if (line.find(". " + name + " ") != std::string::npos) names += (names.empty() ? "" : ", ") + name;
    }
  }
  return names;
}

struct Expected {
  std::string schedules;
  /// The first launch for CUDA, which tells what `explain` does not: the team, the tile and the vectors.
  std::string cuda_launch;
  /// Relative. Only for results that are not integers.
  double tolerance = 0;
};

void check_on(const ir::Target& target, const Input& input, const Expected& expected, const Program& program) {
  SCOPED_TRACE(::testing::Message() << input.dtype << " " << input.shape << ", subgroups of " << target.subgroup_size);
  std::vector<std::string> launches;
  TestContext context(Device("cuda"), make_interpreter(target, launches));
  const Tensors results = program(upload(context, input));
  const Tensors references = program(upload(core::context_for(Device("cpu")), input));
  const std::string explanation = explain(results);
  SCOPED_TRACE(explanation);
  EXPECT_EQ(schedules_in(explanation), expected.schedules);
  ASSERT_NO_THROW(eval(results));
  if (target.max_group_size == cuda_target.max_group_size) {
    EXPECT_EQ(launches.at(0), expected.cuda_launch);
  }

  eval(references);
  expect_near(results, references, expected.tolerance);
}

void check(const Input& input, const Expected& expected, const Program& program) {
  for (const ir::Target& target : {cuda_target, small_target}) check_on(target, input, expected, program);
}

Program sums(std::int64_t axis) {
  return [=](const Tensor& x) { return Tensors{sum(x, {.axis = axis})}; };
}

Program extremes(std::int64_t axis) {
  return [=](const Tensor& x) {
    return Tensors{argmax(x, {.axis = axis}), argmin(x, {.axis = axis}), max(x, {.axis = axis})};
  };
}

/// Three passes over the row, as softmax makes, but exact.
Program passes(std::int64_t axis) {
  return [=](const Tensor& x) {
    const Tensor shifted = x - max(x, {.axis = axis, .keepdims = true});
    return Tensors{shifted + sum(shifted, {.axis = axis, .keepdims = true})};
  };
}

Program running_sums(std::int64_t axis) {
  return [=](const Tensor& x) { return Tensors{cumulative_sum(x, {.axis = axis})}; };
}

TEST(GroupSchedules, Map) {
  const Program two_outputs = [](const Tensor& x) { return Tensors{x * x + 1, x > 3}; };
  check({{5003}, uint8}, {"map", "3 x 256 x 4"}, two_outputs);
  for (const DType dtype : {float32, int64}) check({{5003}, dtype}, {"map", "5 x 256 x 4"}, two_outputs);
  check({{5003}}, {"map", "5 x 256 x 1"}, [](auto& x) { return Tensors{x[Slice{1}] + 1}; });
  check({{5003}}, {"map", "5 x 256 x 1"}, [](auto& x) { return Tensors{flip(x) - x}; });
  // A costly body gets neither vectors nor unrolling.
  check({{700}}, {"map", "3 x 256 x 1", 1e-5}, [](Tensor x) {
    for (int round = 0; round < 6; ++round) x = exp(sin(x));
    return Tensors{x};
  });

  const Program less_first_line = [](const Tensor& x) { return Tensors{x - x[0]}; };
  check({{137, 24}}, {"map", "5 x 256 x 4"}, less_first_line);
  check({{137, 23}}, {"map", "5 x 256 x 1"}, less_first_line);
  check({{137, 67}}, {"map", "18 x 256 x 1"}, less_first_line);
  // Long lines: an item takes one element of four, unless they are few.
  check({{37, 601}}, {"map", "30 x 256 x 1"}, less_first_line);
  check({{7, 601}}, {"map", "7 x 256 x 1"}, less_first_line);
  check({{3, 2052}, int16}, {"map", "6 x 256 x 4"}, less_first_line);
}

TEST(GroupSchedules, MapWithRows) {
  check({{700, 3}}, {"map", "3 x 256 x 1"}, sums(1));
  // Vectors along each item's row, and then across the items' rows.
  check({{9000, 8}}, {"map", "36 x 256 x 4"}, sums(1));
  check({{5, 1100}}, {"map", "2 x 256 x 4"}, sums(0));
  check({{9000, 8}, float32, true}, {"map", "36 x 256 x 4"}, extremes(1));
  check({{12, 301}}, {"map", "2 x 256 x 1"}, passes(0));
  check({{40, 300}}, {"reduce columns, reduce columns, map", "2 x 256 x 4"}, passes(0));
  const Program nested = [](const Tensor& x) { return Tensors{argmin(sum(x * x, {.axis = 2}), {.axis = 1})}; };
  check({{300, 5, 3}}, {"map", "2 x 256 x 1"}, nested);
  check({{40, 70, 3}}, {"reduce rows", "2 x 256 x 1"}, nested);
}

TEST(GroupSchedules, Transpose) {
  const Program transposed = [](const Tensor& x) { return Tensors{contiguous(matrix_transpose(x))}; };
  // Tiles of 64, and then of 32: for a narrow matrix, and for wide elements.
  for (const DType dtype : {uint8, float32}) check({{70, 130}, dtype}, {"transpose", "6 x 256 x 1"}, transposed);
  check({{3, 20, 70}}, {"transpose", "6 x 256 x 1"}, transposed);
  check({{70, 20}}, {"transpose", "2 x 256 x 1"}, transposed);
  check({{70, 130}, float64}, {"transpose", "15 x 256 x 1"}, transposed);
  // Thin tiles, where there is little to cross.
  check({{1100, 2}}, {"transpose", "2 x 256 x 1"}, transposed);
  check({{2, 1100, 7}, uint8}, {"transpose", "10 x 256 x 1"}, transposed);
  check({{1030, 15}, float64}, {"transpose", "33 x 256 x 1"}, transposed);
  // Two tiles fit for CUDA, and one for the small target.
  check({{2, 70, 70}, int64}, {"transpose", "9 x 256 x 1"}, [](const Tensor& x) {
    const Tensor a = matrix_transpose(x[0]);
    return Tensors{x[0] + a, x[1] * matrix_transpose(flip(x[1])) - a};
  });
}

TEST(GroupSchedules, Rows) {
  // Teams of 8 to 512, with and without vectors.
  for (const auto& [shape, launch] : std::vector<std::pair<Shape, std::string>>{{{37, 101}, "3 x 256 x 1"},
                                                                                {{87, 100}, "3 x 256 x 4"},
                                                                                {{11, 301}, "3 x 256 x 1"},
                                                                                {{15, 600}, "4 x 256 x 4"},
                                                                                {{3, 3001}, "3 x 256 x 1"},
                                                                                {{3, 4400}, "3 x 512 x 4"}}) {
    check({shape}, {"reduce rows", launch}, sums(1));
    for (const bool has_nans : {false, true}) check({shape, float32, has_nans}, {"reduce rows", launch}, extremes(1));
  }
  check({{37, 100}, uint8}, {"reduce rows", "2 x 256 x 4"}, extremes(1));
  check({{5, 9, 12}, int32}, {"reduce rows", "1 x 256 x 4"}, [](auto& x) {
    return Tensors{sum(x, {.axis = {0, 2}}), any(x > 19, {.axis = {0, 2}})};
  });
}

TEST(GroupSchedules, RowsInChunks) {
  check({{2, 17001}}, {"reduce rows, map", "6 x 256 x 1"}, sums(1));
  check({{140003}, int8}, {"reduce rows, reduce rows", "18 x 256 x 4"}, sums(0));
  for (const bool has_nans : {false, true}) {
    check({{2, 17000}, float64, has_nans, 9000}, {"reduce rows, map", "6 x 256 x 4"}, extremes(1));
  }
}

TEST(GroupSchedules, HeldRows) {
  // Every team from 4 to 256 items, with one row more than whole groups take. Small tensors get no vectors.
  for (std::int64_t team = 4; team <= 256; team *= 2) {
    check({{256 / team + 1, team * (team <= 64 ? 8 : 16) - 3}}, {"reduce rows", "2 x 256 x 1"}, passes(1));
    check({{768 / team + 1, team * 16 - 4}}, {"reduce rows", "4 x 256 x 4"}, passes(1));
  }
  // The shortest rows of their classes, whose unmasked half must still be within them.
  check({{5, 513}}, {"reduce rows", "2 x 256 x 1"}, passes(1));
  check({{9, 1028}}, {"reduce rows", "5 x 256 x 4"}, passes(1));
  check({{411, 20}}, {"reduce rows", "7 x 256 x 4"}, passes(1));
  // An aligned row that ends within a vector.
  check({{1, 1001}}, {"reduce rows", "1 x 256 x 1"}, passes(1));
  check({{2, 4095}}, {"reduce rows", "2 x 256 x 1"}, passes(1));
  check_on(cuda_target, {{2, 8191}}, {"reduce rows", "2 x 512 x 1"}, passes(1));
  check_on(cuda_target, {{2, 16383}}, {"reduce rows", "2 x 1024 x 1"}, passes(1));
  check({{9, 1000}}, {"reduce rows", "3 x 256 x 4", 1e-5}, [](const Tensor& x) {
    const Tensor e = exp(x - max(x, {.axis = 1, .keepdims = true}));
    return Tensors{e / sum(e, {.axis = 1, .keepdims = true})};
  });
}

TEST(GroupSchedules, Columns) {
  for (const bool has_nans : {false, true}) {
    const Program program = has_nans ? extremes(-2) : sums(-2);
    check({{900, 3}, float32, has_nans}, {"reduce columns", "1 x 256 x 1"}, program);
    check({{900, 8}, float32, has_nans}, {"reduce columns", "1 x 256 x 4"}, program);
    check({{2, 50, 131}, float64, has_nans}, {"reduce columns", "6 x 256 x 1"}, program);
    check({{50, 300}, float32, has_nans}, {"reduce columns", "2 x 256 x 4"}, program);
    // Narrow groups, in place of chunks.
    check({{300, 70}, float32, has_nans}, {"reduce columns", "9 x 256 x 1"}, program);
    check({{1501, 44}, float32, has_nans}, {"reduce columns", "6 x 256 x 4"}, program);
    check({{1100, 13}, float32, has_nans}, {"reduce columns, map", "4 x 256 x 1"}, program);
  }
  check({{2000, 33}, int16}, {"reduce columns, reduce columns", "18 x 256 x 1"}, extremes(0));
}

TEST(GroupSchedules, ManyShortColumns) {
  check({{32769, 17, 2}, int8}, {"reduce rows", "2049 x 256 x 1"}, sums(1));
  check({{19, 65537}, int8}, {"map", "257 x 256 x 1"}, sums(0));
}

// The planner leaves an item more than one block of steps only past 2^28 elements, and takes 64-bit indices only near
// 2^31. So this launch is made by hand.
TEST(GroupSchedules, ColumnsInSeveralBlocks) {
  const Input input{{1100, 70}};
  schedules::Launch launch{.region = {}, .schedule = &schedules::column_schedule.groups, .tuning = {.index = int64}};
  schedules::Region& region = launch.region;
  region.axes = {{70, schedules::AxisRole::Outer}, {1100, schedules::AxisRole::Row}};
  const schedules::ExprId element = region.add_value_of({.dtype = float32, .layout = {.strides = {1, 70}}, .slot = 0});
  region.add_output(region.add({.kind = schedules::ExprKind::Reduce, .dtype = float32, .operands = {element}}),
                    {.strides = {1, 0}}, 1);

  for (const ir::Target& target : {cuda_target, small_target}) {
    std::vector<std::string> launches;
    TestContext context(Device("cuda"), make_interpreter(target, launches));
    const Tensors slots = {upload(context, input), resident(context, float32, {70})};
    launch.schedule->configure(launch, target);
    std::vector<std::uint64_t> words;
    for (const schedules::Argument& argument : schedules::call_of(launch).arguments) {
      const bool is_address = argument.kind == schedules::Argument::Kind::Address;
      const runtime::Address base = is_address ? core::node_of(slots[argument.slot])->buffer->address() : 0;
      words.push_back(base + static_cast<std::uint64_t>(argument.value));
    }
    context.streams().main().queue().launch(*context.backend().load("", schedules::generate(launch, target)),
                                            launch.group_count, words);
    EXPECT_EQ(values_of(slots[1]), values_of(sum(upload(core::context_for(Device("cpu")), input), {.axis = 0})));
  }
}

TEST(GroupSchedules, Scans) {
  check({{300, 7}}, {"map", "2 x 256 x 1"}, running_sums(1));
  check({{40, 300}, int32}, {"map", "2 x 256 x 1"}, running_sums(0));
  check({{300, 70}}, {"reduce columns, map, map", "6 x 256 x 1"}, running_sums(0));
  check({{700, 3}, int32}, {"map, map, map", "1 x 256 x 1"}, running_sums(0));
  check({{2, 4099}}, {"scan", "2 x 256 x 1"}, running_sums(1));
  check({{43, 200}}, {"scan", "6 x 256 x 4"}, running_sums(1));
  check({{3, 1300}, uint8}, {"scan", "3 x 256 x 4"}, running_sums(1));
  check_on(small_target, {{2, 17000}}, {"reduce rows, map, scan", ""}, running_sums(1));
}

TEST(GroupSchedules, ScansInOnePass) {
  check_on(cuda_target, {{2, 17000}}, {"map, scan", "1 x 256 x 4"}, running_sums(1));
  check_on(cuda_target, {{17000, 3}}, {"map, scan", "1 x 256 x 4"}, running_sums(0));
  // Over 32 chunks, so that the tree has a second level.
  check_on(cuda_target, {{1, 140000}, int64}, {"map, scan", "1 x 256 x 4"}, running_sums(1));
}

}  // namespace
}  // namespace tenure::testing
