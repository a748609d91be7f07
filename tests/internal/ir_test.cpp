#include <gtest/gtest.h>

#include <algorithm>

#include "compiler/ir/bounds.hpp"
#include "compiler/ir/passes.hpp"
#include "compiler/trace/trace.hpp"
#include "tenure/error.hpp"

namespace tenure::ir {
namespace {

using tracing::Array;
using tracing::Value;

Kernel traced(const tracing::Block& body) { return tracing::build_kernel({}, {}, body); }

Kernel of_256_items() {
  Kernel kernel;
  kernel.group_size = 256;
  return kernel;
}

auto count_of(const Kernel& kernel, Op op) { return std::ranges::count(kernel.code, op, &Instruction::op); }

std::string complaint_about(const tracing::Block& body) {
  try {
    verify(traced(body));
  } catch (const InternalError& error) {
    return error.what();
  }
  return "none";
}

TEST(Ir, PrintsOneInstructionALine) {
  const Kernel kernel = traced([] {
    const Array output = Array::output(float32);
    const Value group = tracing::group_id(int32);
    tracing::if_then(group < 2, [&] { output.store(group, 1.5); });
  });
  EXPECT_EQ(print(kernel),
            "kernel: 1 items a group, 1 arguments\n"
            "m0: float32 output #0\n"
            "%0: int32 = GroupId\n"
            "%1: int32 = Constant 2\n"
            "%2: bool = Less %0 %1\n"
            "If %2\n"
            "  %4: float32 = Constant 1.5\n"
            "  Store m0 %0 %4\n"
            "EndIf\n");
}

TEST(Ir, TheVerifierNamesTheBrokenRule) {
  const auto expect_rule = [](const char* rule, const tracing::Block& body) {
    const std::string complaint = complaint_about(body);
    EXPECT_NE(complaint.find(rule), std::string::npos) << complaint;
  };
  expect_rule("not visible", [] {
    Value inside;
    tracing::if_then(tracing::group_id(int32) < 2, [&] { inside = tracing::item_id(int32); });
    Array::output(int32).store(0, inside);
  });
  expect_rule("does not take this dtype", [] { tracing::sqrt(tracing::group_id(int32)); });
  expect_rule("differ in dtype", [] { tracing::group_id(int32) + tracing::group_id(int64); });
  expect_rule("bad store", [] { Array::input(int32).store(0, 1); });
  expect_rule("not closed", [] { tracing::emit(Op::Loop, {}); });
  expect_rule("scalar bool", [] { tracing::if_then(tracing::lane_ids({int32, 4}) < 2, [] {}); });
}

TEST(Ir, SimplifyMergesReadsOfInputsButNotOfSharedMemory) {
  const Kernel kernel = simplify(traced([] {
    const Array input = Array::input(float32);
    const Array shared = Array::shared(float32, 1);
    tracing::sqrt(input.load(1));
    shared.store(0, input.load(0) + input.load(0));
    shared.store(0, shared.load(0) * shared.load(0));
  }));
  verify(kernel);
  EXPECT_EQ(count_of(kernel, Op::Sqrt), 0);
  EXPECT_EQ(count_of(kernel, Op::Load), 3);
}

TEST(Ir, SimplifyDropsOnlyVariablesThatNothingReads) {
  const Kernel kernel = simplify(traced([] {
    const Array output = Array::output(int32);
    const Value group = tracing::group_id(int32);
    const tracing::Variable unread(group);
    const tracing::Variable feeds_the_next_trip(group);
    const tracing::Variable counter(group);
    tracing::while_loop([&] { return counter.get() < 9; },
                        [&] {
                          counter.set(counter.get() + feeds_the_next_trip.get());
                          feeds_the_next_trip.set(group ^ 5);
                          unread.set(unread.get() * 3);
                        });
    output.store(0, group);
  }));
  verify(kernel);
  EXPECT_EQ(count_of(kernel, Op::Variable), 2);
  EXPECT_EQ(count_of(kernel, Op::Xor), 1);
  EXPECT_EQ(count_of(kernel, Op::Mul), 0);
}

TEST(Ir, BoundsStopWhereAValueMayWrapOrBeNegative) {
  const auto bound_of = [](const std::function<Value(const Value&)>& compute) {
    ValueId id = no_value;
    const Kernel kernel =
        tracing::build_kernel({}, of_256_items(), [&] { id = compute(tracing::item_id(int32)).id(); });
    return upper_bounds(kernel)[static_cast<std::size_t>(id)];
  };
  EXPECT_EQ(bound_of([](const Value& item) { return item / 32 * 4 + 1; }), 29);
  EXPECT_EQ(bound_of([](const Value& item) { return (item - 300) & 15; }), 15);
  EXPECT_EQ(bound_of([](const Value& item) { return convert(item, int64) * (1 << 24); }), std::uint64_t{255} << 24);
  EXPECT_EQ(bound_of([](const Value& item) { return item * (1 << 24); }), std::nullopt);
  EXPECT_EQ(bound_of([](const Value& item) { return item + -1; }), std::nullopt);
  EXPECT_EQ(bound_of([](const Value& item) { return item / -2; }), std::nullopt);
  EXPECT_EQ(bound_of([](const Value& item) { return convert(item, int8); }), std::nullopt);
  EXPECT_EQ(bound_of([](const Value&) { return tracing::group_id(int32) + 1; }), std::nullopt);
}

TEST(Ir, IndicesShareABaseUnlessWideningCouldHideAWrap) {
  const auto conversions = [](const std::function<Value()>& start) {
    const Kernel kernel = tracing::build_kernel({}, of_256_items(), [&] {
      const Array output = Array::output(float32);
      const Value first = start();
      for (int row = 1; row <= 4; ++row) output.store(convert(first + row, int64) * 16, 1.0);
    });
    return count_of(simplify(share_indices(simplify(kernel))), Op::Convert);
  };
  EXPECT_EQ(conversions([] { return tracing::item_id(int32); }), 1);
  EXPECT_EQ(conversions([] { return tracing::scalar_argument(int32); }), 4);
}

TEST(Ir, RotationHoistsOnlyInputsThatTheFirstTripReads) {
  const Kernel kernel = simplify(rotate_loops(traced([] {
    const Array input = Array::input(int32);
    const Array output = Array::output(int32);
    tracing::for_range(int32, 0, tracing::scalar_argument(int32), 1, [&](const Value& step) {
      output.store(step, input.load(tracing::group_id(int32) + 1) + input.load(step) + output.load(0));
      tracing::if_then(step > 3, [&] { output.store(1, input.load(7)); });
      tracing::emit(Op::BreakUnless, {}, {input.load(step) > 0});
      output.store(2, input.load(9));
    });
  })));
  verify(kernel);
  const auto guard = std::ranges::find(kernel.code, Op::If, &Instruction::op);
  const auto loop = std::ranges::find(kernel.code, Op::Loop, &Instruction::op);
  EXPECT_EQ(std::ranges::count(guard, loop, Op::Load, &Instruction::op), 1);
  EXPECT_EQ(std::ranges::count(loop, kernel.code.end(), Op::Load, &Instruction::op), 4);
  EXPECT_EQ(std::prev(std::ranges::find(kernel.code, Op::EndLoop, &Instruction::op))->op, Op::BreakUnless);
}

TEST(Ir, UnrollingRepeatsABodyAsOftenAsDividesTheCount) {
  const auto stores_in_loop_of = [](std::uint64_t trips, bool leaves_early) {
    Kernel kernel = traced([&] {
      const Array output = Array::output(int32);
      tracing::for_range(int32, 0, trips, 1, [&](const Value& step) {
        output.store(step, step);
        if (leaves_early) tracing::emit(Op::BreakUnless, {}, {step != 5});
      });
    });
    std::ranges::find(kernel.code, Op::Loop, &Instruction::op)->attribute = trips;
    kernel = unroll_loops(kernel);
    verify(kernel);
    EXPECT_EQ(count_of(kernel, Op::BreakUnless), leaves_early ? 2 : 1);
    return count_of(kernel, Op::Store);
  };
  EXPECT_EQ(stores_in_loop_of(256, false), 8);
  EXPECT_EQ(stores_in_loop_of(100, false), 4);
  EXPECT_EQ(stores_in_loop_of(99, false), 1);
  EXPECT_EQ(stores_in_loop_of(256, true), 1);
}

TEST(Ir, ScalarizeKeepsOnlyConsecutiveAccessesAsVectors) {
  const Kernel kernel = scalarize(traced([] {
    const Array input = Array::input(float32);
    const Value lanes = tracing::lane_ids({int32, 4});
    Array::output(float32).store(0, input.load_run(0, 4) * input.load(lanes * 3), lanes < 3);
  }));
  verify(kernel);
  EXPECT_EQ(count_of(kernel, Op::Load), 1 + 4);
  EXPECT_EQ(count_of(kernel, Op::Store), 1 + 3);
  for (const Instruction& instruction : kernel.code) {
    if (is_elementwise(instruction.op)) {
      EXPECT_EQ(instruction.type.lanes, 1);
    }
  }
}

}  // namespace
}  // namespace tenure::ir
