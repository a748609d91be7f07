#include "internal/host_kernel.hpp"

#include <bit>
#include <cstdlib>
#include <string>

#include "backends/cpu/backend.hpp"
#include "compiler/lowering/lower.hpp"
#include "compiler/trace/trace.hpp"

namespace tenure::test {
namespace {

runtime::Backend& backend() {
  static const std::unique_ptr<runtime::Backend> instance = cpu::make_backend();
  return *instance;
}

ir::Kernel lowered(const HostKernel& kernel, std::size_t& output_count) {
  ir::Target target = backend().properties().target;
  target.fused_multiply_add = kernel.has_fused_multiply_add;
  const ir::Kernel traced = tracing::build_kernel(target, {}, [&] {
    const tracing::Value first = tracing::group_id(int64) * kernel.type.lanes;
    Values inputs(kernel.input_count);
    for (tracing::Value& input : inputs)
      input = tracing::Array::input(kernel.type.dtype).load_run(first, kernel.type.lanes);
    const Values outputs = kernel.body(inputs);
    for (const tracing::Value& output : outputs) tracing::Array::output(kernel.type.dtype).store(first, output);
    output_count = outputs.size();
  });
  return lowering::lower(traced, target);
}

template <class To, class From>
std::vector<std::vector<To>> converted(const std::vector<std::vector<From>>& columns) {
  std::vector<std::vector<To>> result;
  result.reserve(columns.size());
  for (const std::vector<From>& column : columns) result.emplace_back(column.begin(), column.end());
  return result;
}

}  // namespace

int widest_lanes(DType dtype) { return backend().properties().target.vector_bytes / static_cast<int>(itemsize(dtype)); }

ir::Kernel lowered(const HostKernel& kernel) {
  std::size_t output_count = 0;
  return lowered(kernel, output_count);
}

template <class T>
std::vector<std::vector<T>> run(const HostKernel& kernel, std::vector<std::vector<T>> inputs) {
  std::size_t output_count = 0;
  const ir::Kernel code = lowered(kernel, output_count);
  const auto loaded = backend().load(backend().compile(backend().emit(code)), code);

  const std::size_t length = inputs.at(0).size();
  const auto lanes = static_cast<std::size_t>(kernel.type.lanes);
  const std::size_t groups = length / lanes + 1;
  std::vector<std::vector<T>> outputs(output_count);
  std::vector<std::uint64_t> arguments;
  for (auto* columns : {&inputs, &outputs}) {
    for (std::vector<T>& column : *columns) {
      column.resize(groups * lanes);
      arguments.push_back(std::bit_cast<std::uint64_t>(column.data()));
    }
  }
  const std::unique_ptr<runtime::Queue> queue = backend().make_queue();
  queue->launch(*loaded, static_cast<std::int64_t>(groups), arguments);
  queue->finish();
  for (std::vector<T>& column : outputs) column.resize(length);
  return outputs;
}

template std::vector<std::vector<std::uint64_t>> run(const HostKernel&, std::vector<std::vector<std::uint64_t>>);

std::vector<std::vector<double>> run_floating(const HostKernel& kernel,
                                              const std::vector<std::vector<double>>& inputs) {
  return kernel.type.dtype == float32 ? converted<double>(run(kernel, converted<float>(inputs))) : run(kernel, inputs);
}

std::size_t sample_count(std::size_t by_default) {
  const char* count = std::getenv("TENURE_TEST_SAMPLES");
  return count != nullptr ? std::stoul(count) : by_default;
}

}  // namespace tenure::test
