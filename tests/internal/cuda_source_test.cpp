// With no GPU, the group schedules can still be traced, verified, emitted and compiled.
#include <gtest/gtest.h>

#include <algorithm>
#include <set>

#include "backends/cuda/backend.hpp"
#include "backends/cuda/cuda_emitter.hpp"
#include "backends/cuda/nvrtc.hpp"
#include "compiler/schedules/probe.hpp"
#include "internal/test_backend.hpp"
#include "runtime/streams/immediate_queue.hpp"
#include "tenure/kernel.hpp"
#include "tenure/tenure.hpp"

namespace tenure::testing {
namespace {

class IdleQueue final : public runtime::ImmediateQueue {
 public:
  void launch(const runtime::LoadedKernel&, std::int64_t, std::span<const std::uint64_t>) override {}
  void matmul(const runtime::MatmulCall&) override {}
  void upload(runtime::Address, std::span<const std::byte>) override {}
  void download(std::span<std::byte>, runtime::Address) override {}
};

/// Collects the source of every kernel, and runs none.
class SourceCollector final : public ForwardingBackend {
 public:
  explicit SourceCollector(std::set<std::string>& sources) : sources_(sources) { own_properties.target = cuda::target; }

  std::unique_ptr<runtime::Queue> make_queue() override { return std::make_unique<IdleQueue>(); }
  std::string compiler_identity() override { return "none"; }
  std::string compile(const std::string&) override { return ""; }

  std::string emit(const ir::Kernel& kernel) const override {
    std::int64_t shared_bytes = 0;
    for (const ir::Memory& memory : kernel.memories) {
      shared_bytes += memory.element_count * static_cast<std::int64_t>(itemsize(memory.dtype));
    }
    EXPECT_LE(shared_bytes, cuda::target.shared_bytes);
    EXPECT_LE(kernel.group_size, cuda::target.max_group_size);
    return *sources_.insert(cuda::emit_cuda(kernel)).first;
  }

  std::unique_ptr<runtime::LoadedKernel> load(const std::string&, const ir::Kernel&) override {
    return std::make_unique<runtime::LoadedKernel>();
  }

 private:
  std::set<std::string>& sources_;
};

Tensor softmax(const Tensor& x, std::int64_t axis) {
  const Tensor e = exp(x - max(x, {.axis = axis, .keepdims = true}));
  return e / sum(e, {.axis = axis, .keepdims = true});
}

std::set<std::string> sources_of_every_schedule(const std::vector<DType>& dtypes) {
  std::set<std::string> sources;
  TestContext context(Device("cuda"), std::make_unique<SourceCollector>(sources));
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
  return sources;
}

/// The 16-bit floats and complex numbers, gathers, scatters and sorts.
std::set<std::string> sources_of_indexing(const std::vector<DType>& dtypes) {
  std::set<std::string> sources;
  TestContext context(Device("cuda"), std::make_unique<SourceCollector>(sources));
  const Tensor indices = resident(context, int32, {300});
  for (const DType dtype : dtypes) {
    Tensor x = resident(context, dtype, {300, 40});
    eval(x * x / x + exp(x), sum(x, {.axis = 1}), cumulative_sum(x, {.axis = 1}), contiguous(matrix_transpose(x)));
    eval(scatter_add(x, indices, x), sort(reshape(x, {-1})));
    x.set(indices, flip(x)[indices] + x);
    eval(x);
  }
  return sources;
}

/// Every size of tile, the probe, and the conversions of wide integers to 16-bit floats.
std::set<std::string> sources_of_the_rest() {
  std::set<std::string> sources = {cuda::emit_cuda(schedules::halving_kernel(cuda::target))};
  TestContext context(Device("cuda"), std::make_unique<SourceCollector>(sources));
  for (const DType dtype : {uint8, int64}) {
    for (const std::int64_t side : {9, 100, 1500}) {
      const Tensor x = resident(context, dtype, {side, 20});
      eval(matmul(x, matrix_transpose(x)), astype(x, bfloat16));
    }
  }
  return sources;
}

std::set<std::string> sources_of_fields() {
  std::set<std::string> sources;
  TestContext context(Device("cuda"), std::make_unique<SourceCollector>(sources));
  for (const DType dtype : {koalabear4, goldilocks2}) {
    const Tensor x = resident(context, part_dtype(dtype), {256, 256});
    const Tensor weights = resident(context, dtype, {256});
    eval(vecdot(x, weights));
    eval(vecdot(x, reshape(weights, {-1, 1}), {.axis = -2}));
    eval(x * x + x, cumulative_sum(x / weights, {.axis = 1}), matmul(x, x));
  }
  return sources;
}

/// Kernels that call all the functions which CUDA supplies, and those that are expanded for it.
std::set<std::string> sources_of_every_function(DType dtype) {
  std::set<std::string> sources;
  TestContext context(Device("cuda"), std::make_unique<SourceCollector>(sources));
  const Tensor x = resident(context, dtype, {7});
  eval(exp(x) + expm1(x) + log(x) + log1p(x) + log2(x) + log10(x) + erf(x) + erfc(x) + hypot(x, 2));
  eval(sin(x) + cos(x) + tan(x) + asin(x) + acos(x) + atan(x) + atan2(x, 2));
  eval(sinh(x) + cosh(x) + tanh(x) + asinh(x) + acosh(x) + atanh(x) + round(x) + copysign(2, x) + nextafter(x, 2));
  return sources;
}

/// What only users' kernels have: local arrays, shuffles from any lane, and every atomic in both memories.
std::set<std::string> sources_of_user_kernels() {
  std::set<std::string> sources;
  TestContext context(Device("cuda"), std::make_unique<SourceCollector>(sources));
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
  return sources;
}

TEST(CudaSource, FunctionsAreCudasOwn) {
  for (const DType dtype : {float32, float64}) {
    std::string all;
    for (const std::string& source : sources_of_every_function(dtype)) all += source;
    for (const std::string name :
         {"exp",  "expm1", "log",  "log1p", "log2", "log10", "sin",   "cos",   "tan", "asin", "acos",
          "atan", "atan2", "sinh", "cosh",  "tanh", "asinh", "acosh", "atanh", "erf", "erfc", "hypot"}) {
      EXPECT_NE(all.find(" " + name + (dtype == float32 ? "f(" : "(")), std::string::npos) << name;
    }
  }
}

TEST(CudaSource, EveryScheduleTracesWithinTheLimits) {
  std::set<std::string> sources = sources_of_every_schedule({bool_, uint8, int64, float32, float64});
  sources.merge(sources_of_indexing({int8, float16, float64, complex128}));
  for (const char* feature : {"__shfl_xor_sync", "__shfl_up_sync", "__syncthreads", "atomicAdd", "atomicMax",
                              "(const Vector<float32, 4>*)"}) {
    EXPECT_TRUE(std::ranges::any_of(sources, [&](const std::string& source) {
      return source.find(feature) != std::string::npos;
    })) << feature;
  }
}

// NVIDIA's compiler takes such memory for constant if nothing else writes it.
TEST(CudaSource, MemoryWithAtomicsIsNotRestricted) {
  int with_atomics = 0;
  for (const std::string& source : sources_of_user_kernels()) {
    if (source.find("&*(m0 + ") == std::string::npos) continue;
    ++with_atomics;
    EXPECT_EQ(source.find("__restrict__ m0"), std::string::npos);
  }
  EXPECT_GT(with_atomics, 0);
}

TEST(CudaSource, OnlySchedulesPredicateTheirReads) {
  const auto predicates = [](const std::string& source) { return source.find("= load_if(") != std::string::npos; };
  std::set<std::string> sources;
  TestContext context(Device("cuda"), std::make_unique<SourceCollector>(sources));
  const Tensor x = resident(context, float32, {64});
  const auto shift = kernel({}, [](const lang::Input& in, const lang::Output& out) {
    out(lang::item_id()) = in.get({lang::item_id() + 1}, 0);
  });
  eval(shift({.items = {64}}, x, resident(context, float32, {64})));
  const auto own = std::ranges::find_if(
      sources, [](const std::string& source) { return source.find("__launch_bounds__(64)") != std::string::npos; });
  ASSERT_NE(own, sources.end());
  EXPECT_FALSE(predicates(*own));
  eval(x + 1);
  EXPECT_TRUE(std::ranges::any_of(sources, predicates));
}

TEST(CudaSource, NvrtcCompilesEveryScheduleAndFunction) {
  constexpr int hopper = 90;
  try {
    cuda::nvrtc_identity(hopper);
  } catch (const DeviceError& error) {
    GTEST_SKIP() << error.what();
  }
  std::set<std::string> sources = sources_of_every_schedule({uint8, float64});
  for (const DType dtype : {float32, float64}) sources.merge(sources_of_every_function(dtype));
  sources.merge(sources_of_indexing({int64, float16, bfloat16, complex64}));
  sources.merge(sources_of_the_rest());
  sources.merge(sources_of_user_kernels());
  sources.merge(sources_of_fields());
  for (const std::string& source : sources) {
    EXPECT_TRUE(cuda::nvrtc_compile(source, hopper).starts_with("\177ELF")) << source;
    // It lacks the instruction.
    constexpr int turing = 75;
    if (source.find("= greatestf(") != std::string::npos) {
      EXPECT_TRUE(cuda::nvrtc_compile(source, turing).starts_with("\177ELF")) << source;
    }
  }
}

}  // namespace
}  // namespace tenure::testing
