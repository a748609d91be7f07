#include "backends/pjrt/backend.hpp"

#include <algorithm>
#include <fstream>
#include <limits>

#include "backends/pjrt/graph_program.hpp"
#include "backends/pjrt/stages.hpp"
#include "base/environment.hpp"
#include "base/error.hpp"
#include "compiler/stablehlo/module.hpp"
#include "runtime/cache/compile_once.hpp"
#include "runtime/memory/host_limits.hpp"
#include "runtime/streams/stream.hpp"
#include "runtime/threads/waiting.hpp"
#include "runtime/trace.hpp"

namespace tenure::pjrt {
namespace {

/// Part of the cache key, because a CPU plugin compiles for the host's instruction set.
std::string processor_features() {
  std::ifstream info("/proc/cpuinfo");
  for (std::string line; std::getline(info, line);) {
    if (line.starts_with("flags") || line.starts_with("Features")) return line;
  }
  return "";
}

TensorType stored_type(const TensorType& type) {
  auto [dtype, shape] = as_words(type.dtype, type.shape);
  return {dtype, std::move(shape)};
}

std::string on_one_line(std::string text) {
  std::ranges::replace(text, '\n', ' ');
  return text;
}

}  // namespace

Backend::Backend(const ClientDevice& device) : device_(device), memory_(device.default_memory()) {
  device.client.fork_watch.check();
  const Plugin& plugin = device.plugin();
  abi::Description* description = plugin.call(abi::Device_GetDescription{device.handle}).description;
  const std::string kind = to_string(plugin.call(abi::DeviceDescription_Kind{description}).kind);
  properties_.description =
      formatted("{}, {}", kind, to_string(plugin.call(abi::DeviceDescription_ToString{description}).text));
  const std::int64_t limit_bytes = Backend::use().limit_bytes;
  properties_.memory_bytes = limit_bytes > 0 ? static_cast<std::uint64_t>(limit_bytes) : runtime::host_memory_bytes();
  // Field elements are passed to the plugin as integers.
  std::ranges::copy_if(all_dtypes(), std::back_inserter(dtypes_),
                       [](DType dtype) { return is_field(dtype) || outside_names(dtype).pjrt.has_value(); });
  properties_.dtypes = dtypes_;
  properties_.runs_kernels = false;
  properties_.compiles_each_offset = true;
  properties_.allocates_only_from_pool = false;
  compiler_identity_ = formatted("pjrt 2\n{}\n{}\n{}\n{}\n{}", plugin.identity(), device.client.platform_version, kind,
                                 environment_variable("XLA_FLAGS").value_or(""), processor_features());
}

std::string Backend::driver() {
  const Client& client = device_.client;
  return formatted("PJRT {} for {} ({}), from {}", client.plugin.version(), client.platform,
                   on_one_line(client.platform_version), client.plugin.path());
}

Compiled::Ptr Backend::find_program(const Hash& key, runtime::Counters& counters) {
  const std::lock_guard lock(mutex_);
  Compiled::Ptr program = programs_.find(key);
  if (program) ++counters.cache_hits;
  return program;
}

Compiled::Ptr Backend::compiled(const std::string& text, runtime::Counters& counters) {
  const Hash key = runtime::binary_key(compiler_identity_, text);
  if (Compiled::Ptr known = find_program(key, counters)) return known;
  const runtime::InterruptibleLock building(build_mutex_);
  if (Compiled::Ptr known = find_program(key, counters)) return known;
  const auto load = [&](const std::string& binary) {
    return Compiled::deserialize(device_.client, binary, Author::Tenure);
  };
  const auto compile = [&](const auto& keep) {
    Compiled::Ptr made = Compiled::compile(device_.client, text, Author::Tenure);
    try {
      keep(made->serialize());
    } catch (const DeviceError&) {
      // Not every plugin can serialise every program.
    }
    return made;
  };
  Compiled::Ptr program = runtime::load_or_compile(key, "program", counters, load, compile);
  // Declared before the lock, so that the plugin destroys it after the lock is released.
  Compiled::Ptr evicted;
  const std::lock_guard lock(mutex_);
  evicted = programs_.insert(key, program);
  return program;
}

std::vector<Array::Ptr> Backend::run(runtime::Stream& stream, const Compiled& program,
                                     const std::vector<Array::Ptr>& arguments, const std::vector<std::int64_t>& kept) {
  auto& queue = static_cast<Queue&>(stream.queue());
  // A CPU's plugin may do the work within the call.
  runtime::may_block();
  Compiled::Run run = program.run(device_, arguments, kept);
  queue.note(run.completion);
  all_work_.note(run.completion);
  return std::move(run.outputs);
}

std::uint64_t Backend::free_bytes() {
  return properties_.memory_bytes - std::min(properties_.memory_bytes, static_cast<std::uint64_t>(use().bytes));
}

/// Allocates a byte buffer in the plugin's pinned memory, and returns its host address.
runtime::Address Backend::allocate(MemorySpace space, std::size_t size_bytes) {
  ensure(space == MemorySpace::PinnedHost, "a PJRT device allocates its own memory");
  const Plugin& plugin = device_.plugin();
  const abi::List<abi::Memory*> memories = plugin.call(abi::Device_AddressableMemories{device_.handle}).memories;
  const auto* pinned = std::ranges::find_if(memories, [&](abi::Memory* memory) {
    return to_string(plugin.call(abi::Memory_Kind{memory}).kind) == "pinned_host";
  });
  if (pinned == memories.end()) fail<DeviceError>("pjrt: the device has no pinned_host memory");
  const std::unique_ptr<void, void (*)(void*)> zeros(std::calloc(size_bytes, 1), std::free);
  if (!zeros) return 0;
  try {
    const runtime::Uninterruptible whole;
    const Array::Ptr array =
        Array::from_host(device_.client, *pinned, {uint8, {static_cast<std::int64_t>(size_bytes)}}, zeros.get());
    array->wait();
    // Without this, a plugin may move the memory.
    plugin.ask(abi::Buffer_IncreaseExternalReferenceCount{array->handle()});
    const runtime::Address address = plugin.call(abi::Buffer_UnsafePointer{array->handle()}).address;
    const std::lock_guard lock(mutex_);
    pinned_[address] = array;
    return address;
  } catch (const MemoryError&) {
    return 0;
  }
}

void Backend::release(MemorySpace /*space*/, runtime::Address address, std::size_t /*size_bytes*/) noexcept {
  const std::lock_guard lock(mutex_);
  device_.plugin().ask(abi::Buffer_DecreaseExternalReferenceCount{pinned_[address]->handle()});
  pinned_.erase(address);
}

std::string Backend::emit(const ir::Kernel& /*kernel*/) const { broken("a PJRT device was given a kernel"); }

std::string Backend::compile(const std::string& source) {
  return Compiled::compile(device_.client, source, Author::Tenure)->serialize();
}

std::unique_ptr<runtime::LoadedKernel> Backend::load(const std::string& /*binary*/, const ir::Kernel& /*kernel*/) {
  broken("a PJRT device was given a kernel");
}

std::optional<runtime::GraphMemory> Backend::memory_for(const ir::Graph& graph) const {
  return memory_of(split_into_stages(graph));
}

void Backend::compile_sample() { compile(stablehlo::halving_module()); }

void Backend::check_can_lend(std::string_view operation, const Device& device, MemorySpace space) const {
  if (space != MemorySpace::Device) return;
  fail<ValueError>("{}: the memory of {} has no addresses; copy the tensor, or use the space pinned_host", operation,
                   device.name());
}

std::unique_ptr<runtime::GraphProgram> Backend::compile_graph(const ir::Graph& graph) {
  return make_graph_program(*this, graph);
}

runtime::ArrayPtr Backend::upload(const TensorType& type, std::span<const std::byte> bytes) {
  // To Tenure any byte but zero is true, and to XLA only 1.
  std::vector<std::byte> plain;
  if (type.dtype == bool_ && std::ranges::any_of(bytes, [](std::byte each) { return each > std::byte{1}; })) {
    plain.resize(bytes.size());
    std::ranges::transform(bytes, plain.begin(), [](std::byte each) { return std::min(each, std::byte{1}); });
    bytes = plain;
  }
  return Array::from_host(device_.client, memory_, stored_type(type), bytes.data());
}

runtime::ArrayPtr Backend::copy(const runtime::DeviceArray& source, const TensorType& type) {
  const auto& array = static_cast<const Array&>(source);
  return &array.client() == &device_.client && array.type() == stored_type(type) ? array.copy_to(memory_) : nullptr;
}

runtime::ArrayProgramPtr Backend::compile_program(std::string_view code) {
  return Compiled::compile(device_.client, code, Author::User);
}

runtime::ArrayProgramPtr Backend::load_program(std::string_view bytes) {
  return Compiled::deserialize(device_.client, bytes, Author::User);
}

std::vector<runtime::ArrayPtr> Backend::run_program(runtime::Stream& stream, const runtime::ArrayProgram& program,
                                                    const std::vector<runtime::ArrayPtr>& arguments) {
  std::vector<Array::Ptr> arrays;
  std::vector<std::int64_t> kept;
  for (const runtime::ArrayPtr& argument : arguments) {
    kept.push_back(std::ssize(arrays));
    arrays.push_back(as_array(argument));
  }
  const std::vector<Array::Ptr> outputs = run(stream, static_cast<const Compiled&>(program), arrays, kept);
  return {outputs.begin(), outputs.end()};
}

runtime::StoreUse Backend::use() const {
  if (device_.client.fork_watch.is_lost()) return {};
  const auto told = device_.plugin().ask(abi::Device_MemoryStats{device_.handle});
  if (!told) return {};
  return {told->bytes_in_use, told->peak.is_set ? told->peak.value : 0, told->limit.is_set ? told->limit.value : 0};
}

bool Backend::probe_keeps_subnormals() {
  if (const std::lock_guard lock(mutex_); keeps_subnormals_) return *keeps_subnormals_;
  constexpr float smallest_normal = std::numeric_limits<float>::min();
  std::array<float, 2> values = {3, smallest_normal};
  const Array::Ptr input = Array::from_host(device_.client, memory_, {float32, {2}}, values.data());
  const Compiled::Ptr halve = Compiled::compile(device_.client, stablehlo::halving_module(), Author::Tenure);
  halve->run(device_, {input}, {}).outputs.at(0)->read(0, std::as_writable_bytes(std::span(values)));
  if (values[0] != 1.5F) fail<DeviceError>("its probe computed {} for 3 / 2", values[0]);
  const std::lock_guard lock(mutex_);
  return keeps_subnormals_.emplace(values[1] == smallest_normal / 2);
}

std::unique_ptr<runtime::Backend> make_backend(int index) { return std::make_unique<Backend>(device_at(index)); }

}  // namespace tenure::pjrt
