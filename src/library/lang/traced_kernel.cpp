#include "tenure/lang/traced_kernel.hpp"

#include <mutex>

#include "base/lru_cache.hpp"
#include "compiler/lowering/lower.hpp"
#include "library/lang/traced.hpp"
#include "library/lang/tracer.hpp"
#include "library/lang/validate.hpp"
#include "runtime/threads/waiting.hpp"

namespace tenure::lang::detail {
namespace {

Parameter declare(const std::vector<Argument>& arguments, std::size_t position) {
  Tracer& tracer = Tracer::current();
  const Argument& argument = arguments[position];
  const ArgumentClass traits = class_of(argument);
  if (const Scalar* number = argument.value.scalar()) {
    const Value weak = tracer.weak_argument(position, *number);
    return traits.is_weak ? weak : astype(weak, traits.dtype);
  }
  const Output handle = tracer.add_array(
      {.title = title_of(tracer.options, argument),
       .space = argument.is_output ? ir::Space::Output : ir::Space::Input,
       .traits = traits,
       .memory = tracer.memory({Binding::Kind::Address, position, 0, traits.dtype}, argument.is_output),
       .argument = position});
  return argument.is_output ? Parameter(handle) : Parameter(Input(handle));
}

void finish(Tracer& tracer) {
  tracer.flow.end_kernel();
  if (tracer.sites.empty()) return;
  const tracing::Array report = tracer.memory({.kind = Binding::Kind::FaultAddress, .dtype = int32}, true);
  tracer.faults->send(report, tracer.argument({.kind = Binding::Kind::FirstFault, .dtype = int32}));
}

/// A kernel that is traced at every call is validated once for each device.
std::shared_ptr<const ir::Kernel> validate_once(const Traced& traced, const ir::Kernel& kernel,
                                                const std::vector<Flow::FaultExit>& fault_exits) {
  struct Cache {
    std::mutex mutex;
    LruCache<const ir::Kernel> kernels{256};
  };
  static Cache& cache = *new Cache();

  KeyBuilder builder;
  builder.add(traced.content.low, traced.content.high, reinterpret_cast<std::uintptr_t>(&traced.context));
  const Hash key = builder.hash();
  const runtime::WaitScope scope;
  const std::lock_guard lock(cache.mutex);
  std::shared_ptr<const ir::Kernel> validated = cache.kernels.find(key);
  if (validated) return validated;
  validated = std::make_shared<const ir::Kernel>(validate(traced.title, kernel, fault_exits, traced.context));
  cache.kernels.insert(key, validated);
  return validated;
}

}  // namespace

TracedKernel::TracedKernel(const KernelOptions& options, const Grid& grid, const std::vector<Argument>& arguments,
                           const std::function<void(const std::vector<Parameter>&)>& body) {
  Traced traced{check_call(options, grid, arguments), title_of(options)};
  check_group_size(traced.title, element_count(grid.items), traced.context);
  ir::Kernel start;
  start.group_size = static_cast<int>(element_count(grid.items));
  std::vector<Flow::FaultExit> fault_exits;
  const ir::Kernel kernel = tracing::build_kernel(traced.context.target(), start, [&] {
    Tracer tracer(options, grid);
    std::vector<Parameter> parameters;
    parameters.reserve(arguments.size());
    for (std::size_t position = 0; position < arguments.size(); ++position)
      parameters.push_back(declare(arguments, position));
    body(parameters);
    finish(tracer);
    traced.bindings = std::move(tracer.bindings);
    traced.sites = std::move(tracer.sites);
    fault_exits = tracer.flow.fault_exits();
  });
  traced.content = ir::hash_of(kernel);
  traced.kernel = validate_once(traced, kernel, fault_exits);
  if (!traced.sites.empty()) traced.first_site = register_sites(traced.title, traced.sites);
  traced_ = std::make_shared<const Traced>(std::move(traced));
}

std::string TracedKernel::signature(const KernelOptions& options, const Grid& grid,
                                    const std::vector<Argument>& arguments) {
  KeyBuilder key;
  key.add(reinterpret_cast<std::uintptr_t>(&check_call(options, grid, arguments)), options.checks, grid.groups.size(),
          grid.items);
  for (const Argument& argument : arguments) {
    const auto [dtype, rank, is_output, is_weak, unit_axes, has_aligned_rows, is_narrow] = class_of(argument);
    key.add(KeyBuilder::packed(dtype, is_output, is_weak, has_aligned_rows, is_narrow), rank, unit_axes);
  }
  return key.hash().hex();
}

std::string TracedKernel::source() const {
  runtime::Context& context = traced_->context;
  return context.backend().readable_source(lowering::lower(*traced_->kernel, context.target()));
}

}  // namespace tenure::lang::detail
