// With no GPU, the group schedules can still be traced, verified, emitted as PTX and compiled.
#include <gtest/gtest.h>

#include <algorithm>
#include <fstream>
#include <set>
#include <sstream>

#include "backends/cuda/architecture.hpp"
#include "backends/cuda/ptx_emitter.hpp"
#include "base/environment.hpp"
#include "compiler/schedules/probe.hpp"
#include "internal/test_backend.hpp"
#include "runtime/streams/immediate_queue.hpp"
#include "support/scratch.hpp"
#include "tenure/kernel.hpp"
#include "tenure/tenure.hpp"

namespace tenure::testing {
namespace {

class IdleQueue final : public runtime::ImmediateQueue {
 public:
  void launch(const runtime::LoadedKernel&, std::int64_t, std::span<const std::uint64_t>) override {}
  void upload(runtime::Address, std::span<const std::byte>) override {}
  void download(std::span<std::byte>, runtime::Address) override {}
};

/// Collects the source of every kernel, and runs none.
class SourceCollector final : public ForwardingBackend {
 public:
  SourceCollector(int architecture, std::set<std::string>& sources) : architecture_(architecture), sources_(sources) {
    own_properties.target = cuda::target_for(architecture);
  }

  std::unique_ptr<runtime::Queue> make_queue() override { return std::make_unique<IdleQueue>(); }
  std::string compiler_identity() override { return "none"; }
  std::string compile(const std::string&) override { return ""; }

  std::string emit(const ir::Kernel& kernel) const override {
    std::int64_t shared_bytes = 0;
    for (const ir::Memory& memory : kernel.memories) {
      shared_bytes += memory.element_count * static_cast<std::int64_t>(itemsize(memory.dtype));
    }
    EXPECT_LE(shared_bytes, std::max(own_properties.target.shared_bytes, own_properties.target.extended_shared_bytes));
    EXPECT_LE(kernel.group_size, own_properties.target.max_group_size);
    return *sources_.insert(cuda::emit_ptx(kernel, architecture_)).first;
  }

  std::unique_ptr<runtime::LoadedKernel> load(const std::string&, const ir::Kernel&) override {
    return std::make_unique<runtime::LoadedKernel>();
  }

 private:
  int architecture_;
  std::set<std::string>& sources_;
};

Tensor softmax(const Tensor& x, std::int64_t axis) {
  const Tensor e = exp(x - max(x, {.axis = axis, .keepdims = true}));
  return e / sum(e, {.axis = axis, .keepdims = true});
}

void run_every_schedule(runtime::Context& context, const std::vector<DType>& dtypes) {
  for (const DType dtype : dtypes) {
    for (const Shape& shape : {Shape{100, 4}, Shape{33, 70}, Shape{3, 100000}, Shape{100000, 8}}) {
      const Tensor x = resident(context, dtype, shape);
      eval(where(x > 0, x * x, floor_divide(x, x)), sin(x) + pow(x, x), astype(x, int16) << 3);
      eval(contiguous(matrix_transpose(x)));
      for (const std::int64_t axis : {0, 1}) {
        eval(sum(x, {.axis = axis}), argmax(x, {.axis = axis}));
        eval(softmax(astype(x, float32), axis));
        eval(cumulative_sum(x, {.axis = axis, .dtype = dtype, .include_initial = true}));
      }
    }
  }
}

/// The 16-bit floats and complex numbers, gathers, scatters and sorts.
void run_indexing(runtime::Context& context, const std::vector<DType>& dtypes) {
  const Tensor indices = resident(context, int32, {300});
  for (const DType dtype : dtypes) {
    Tensor x = resident(context, dtype, {300, 40});
    eval(x * x / x + exp(x), sum(x, {.axis = 1}), cumulative_sum(x, {.axis = 1}), contiguous(matrix_transpose(x)));
    eval(scatter_add(x, indices, x), sort(reshape(x, {-1})));
    x.set(indices, flip(x)[indices] + x);
    eval(x);
  }
}

/// Every size of tile, and the conversions of wide integers to 16-bit floats.
void run_the_rest(runtime::Context& context) {
  for (const DType dtype : {uint8, int64, float32}) {
    for (const std::int64_t side : {9, 100, 1500}) {
      const Tensor x = resident(context, dtype, {side, 20});
      eval(matmul(x, matrix_transpose(x)), astype(x, bfloat16));
    }
  }
}

/// Matrix instructions in products, in their reductions and in attention.
void run_matrix_instructions(runtime::Context& context) {
  for (const DType dtype : {int8, float16, bfloat16, float64}) {
    for (const std::int64_t side : {50, 8192}) {
      const Tensor x = resident(context, dtype, {side, 64});
      const auto products = [&] { return matmul(x, matrix_transpose(x)); };
      eval(matmul(matrix_transpose(x), x));
      eval(argmax(products(), {.axis = 1}));
      if (dtype != int8) eval(matmul(tenure::softmax(products(), {.axis = -1}), x));
    }
  }
}

void run_fields(runtime::Context& context) {
  for (const DType dtype : {koalabear4, goldilocks2}) {
    const Tensor x = resident(context, part_dtype(dtype), {256, 256});
    const Tensor weights = resident(context, dtype, {256});
    eval(vecdot(x, weights));
    eval(vecdot(x, reshape(weights, {-1, 1}), {.axis = -2}));
    eval(x * x + x, cumulative_sum(x / weights, {.axis = 1}), matmul(x, x));
    eval(1 / x, ntt(weights, {.bit_reversed = true}), merkle_tree(ntt(x, {.axis = 0})).root);
  }
}

void run_every_function(runtime::Context& context, DType dtype) {
  const Tensor x = resident(context, dtype, {7});
  eval(exp(x) + expm1(x) + log(x) + log1p(x) + log2(x) + log10(x) + erf(x) + erfc(x) + hypot(x, 2));
  eval(sin(x) + cos(x) + tan(x) + asin(x) + acos(x) + atan(x) + atan2(x, 2));
  eval(sinh(x) + cosh(x) + tanh(x) + asinh(x) + acosh(x) + atanh(x) + round(x) + copysign(2, x) + nextafter(x, 2));
}

/// What only users' kernels have: local arrays, shuffles from any lane, and every atomic in both memories.
void run_user_kernels(runtime::Context& context) {
  const auto all = kernel({}, [](const lang::Output& out) {
    const lang::Value i = lang::item_id();
    const lang::Array own = lang::local({9}, out.dtype());
    own(i % 9) = lang::subgroup_shuffle(out(i), i * 3);
    for (const lang::Array& array : {lang::Array(out), lang::shared({64}, out.dtype())}) {
      for (const auto atomic : {lang::atomic_add, lang::atomic_min, lang::atomic_max, lang::atomic_exchange})
        own(0) += atomic(array, {i}, own(1));
      for (const auto atomic : {lang::atomic_and, lang::atomic_or, lang::atomic_xor}) {
        if (is_integer(out.dtype())) own(0) += atomic(array, {i}, own(1));
      }
      out(i) = lang::atomic_compare_exchange(array, {i}, own(0), own(2));
    }
  });
  for (const DType dtype : {int32, uint32, int64, uint64, float32, float64})
    eval(all({.items = {64}}, resident(context, dtype, {64})));
}

std::set<std::string> ptx_of(int architecture, const std::function<void(runtime::Context&)>& work) {
  std::set<std::string> sources;
  TestContext context(Device("cuda"), std::make_unique<SourceCollector>(architecture, sources));
  work(context);
  return sources;
}

bool any_has(const std::set<std::string>& sources, std::string_view text) {
  return std::ranges::any_of(sources,
                             [&](const std::string& source) { return source.find(text) != std::string::npos; });
}

TEST(Ptx, EveryScheduleTracesWithinTheLimits) {
  const std::set<std::string> sources = ptx_of(90, [](runtime::Context& context) {
    run_every_schedule(context, {bool_, uint8, int64, float32, float64});
    run_indexing(context, {int8, float16, float64, complex128});
  });
  for (const char* feature : {"shfl.sync.bfly", "shfl.sync.up", "bar.sync", "atom.global.add", "atom.global.max",
                              "ld.global.nc.v4.f32", "max.NaN.f32"}) {
    EXPECT_TRUE(any_has(sources, feature)) << feature;
  }
}

// Each of these would give other bits than the CPU does. Without a rounding mode, the driver may contract a product
// and a sum.
TEST(Ptx, FloatsAreNeverApproximatedFlushedOrContracted) {
  const std::set<std::string> sources = ptx_of(90, [](runtime::Context& context) {
    for (const DType dtype : {float32, float64}) run_every_function(context, dtype);
  });
  EXPECT_TRUE(any_has(sources, "mul.rn.f32"));
  for (const char* feature :
       {"div.approx", "sqrt.approx", "ex2.", "lg2.", "sin.", ".rn.ftz", ".full", "add.f", "sub.f", "mul.f", "mad.f"})
    EXPECT_FALSE(any_has(sources, feature)) << feature;
}

// The driver gets some sequences with these wrong. See ptx_wide_integers.hpp, and `resize` in ptx_arithmetic.cpp.
TEST(Ptx, WideIntegersAreMultipliedOnWordsAndWidenedByTheirOwnSign) {
  const std::set<std::string> sources = ptx_of(90, [](runtime::Context& context) {
    for (const auto& [narrow, wide] : {std::pair(uint32, int64), std::pair(int32, uint64)}) {
      const Tensor x = astype(resident(context, narrow, {64}), wide) + 1;
      eval(((x << 16) + x) * 641 + (x + x));
    }
  });
  for (const char* feature : {"cvt.u64.u32", "cvt.s64.s32", "shf.l", "addc"})
    EXPECT_TRUE(any_has(sources, feature)) << feature;
  for (const char* feature : {"cvt.s64.u32", "cvt.u64.s32", "mul.lo.s64", "mul.lo.u64", "shl.b64"})
    EXPECT_FALSE(any_has(sources, feature)) << feature;
}

// The read-only cache would not see what other items write.
TEST(Ptx, OnlyInputsAreReadThroughTheReadOnlyCache) {
  int with_atomics = 0;
  for (const std::string& source : ptx_of(90, run_user_kernels)) {
    if (source.find("atom.shared") == std::string::npos) continue;
    ++with_atomics;
    EXPECT_NE(source.find("ld.global."), std::string::npos);
    EXPECT_EQ(source.find("ld.global.nc"), std::string::npos);
  }
  EXPECT_GT(with_atomics, 0);
}

TEST(Ptx, AGpuThatIsTooOldIsRefusedByName) {
  cuda::check_architecture("GeForce GTX 1080", 61);
  try {
    cuda::check_architecture("Tesla P100", 60);
    FAIL();
  } catch (const DeviceError& error) {
    EXPECT_STREQ(error.what(), "the Tesla P100 has compute capability 6.0, and Tenure needs 6.1 or later");
  }
}

/// NVIDIA's assembler, which is the driver's compiler as a program. `TENURE_PTXAS` names it, or else it is on the PATH.
class Ptxas : public ::testing::TestWithParam<int> {
 protected:
  /// Returns whether it succeeded with no warning, and leaves what it printed in `log_`.
  bool assemble(const std::string& source) {
    const std::filesystem::path path = folder_.path() / "kernel.ptx";
    std::ofstream(path) << source;
    const std::string command =
        formatted(R"("${{TENURE_PTXAS:-ptxas}}" -arch=sm_{0}{2} {1} -o {1}.cubin >{1}.log 2>&1)", GetParam(),
                  path.string(), source.find("sm_90a") == std::string::npos ? "" : "a");
    const int status = std::system(command.c_str());  // NOLINT(bugprone-command-processor): the text is the test's own.
    log_ = (std::ostringstream() << std::ifstream(path.string() + ".log").rdbuf()).str();
    return status == 0 && log_.empty();
  }

  test::ScratchFolder folder_;
  std::string log_;
};

TEST_P(Ptxas, CompilesEveryScheduleAndFunction) {
  const int architecture = GetParam();
  // A toolkit may be missing, or lack this architecture. One that was named must serve.
  if (!environment_variable("TENURE_PTXAS") && !assemble(std::string(cuda::ptx_header(architecture))))
    GTEST_SKIP() << log_;
  EXPECT_FALSE(assemble(formatted("{}.entry broken() {{ add.s32 %r0, 1; }}", cuda::ptx_header(architecture))));

  std::set<std::string> sources = ptx_of(architecture, [](runtime::Context& context) {
    run_every_schedule(context, {bool_, uint8, float32, float64});
    for (const DType dtype : {float32, float64}) run_every_function(context, dtype);
    run_indexing(context, {int64, float16, bfloat16, complex64});
    run_the_rest(context);
    run_matrix_instructions(context);
    run_user_kernels(context);
    run_fields(context);
  });
  sources.insert(cuda::emit_ptx(schedules::halving_kernel(cuda::target_for(architecture)), architecture));
  // In a sample, each architecture takes other kernels.
  const int step = environment_variable("TENURE_TEST_SAMPLE") ? 7 : 1;
  int number = architecture;
  for (const std::string& source : sources) {
    if (number++ % step == 0) {
      ASSERT_TRUE(assemble(source)) << log_ << source;
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Architectures, Ptxas, ::testing::Values(61, 62, 70, 72, 75, 80, 86, 87, 89, 90, 100, 120),
                         ::testing::PrintToStringParamName());

}  // namespace
}  // namespace tenure::testing
