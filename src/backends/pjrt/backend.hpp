#pragma once

#include <map>
#include <mutex>

#include "backends/pjrt/compiled.hpp"
#include "backends/pjrt/queue.hpp"
#include "base/lru_cache.hpp"
#include "runtime/counters.hpp"

// The PJRT back end: takes whole graphs instead of kernels, and runs them as StableHLO programs on an XLA plugin.

namespace tenure::pjrt {

class Backend final : public runtime::Backend, public runtime::ArrayStore {
 public:
  explicit Backend(const ClientDevice& device);

  /// The program for StableHLO text that Tenure generated: from the memory cache, from the disk cache, or newly
  /// compiled. Thread-safe.
  Compiled::Ptr compiled(const std::string& text, runtime::Counters& counters);
  /// Runs a program as work of the stream, within a Submission.
  std::vector<Array::Ptr> run(runtime::Stream& stream, const Compiled& program,
                              const std::vector<Array::Ptr>& arguments, const std::vector<std::int64_t>& kept);

  const runtime::DeviceProperties& properties() const override { return properties_; }
  const Client& client() const { return device_.client; }
  std::string driver() override;
  std::unique_ptr<runtime::Queue> make_queue() override { return std::make_unique<Queue>(); }
  std::uint64_t free_bytes() override;
  runtime::Address allocate(MemorySpace space, std::size_t size_bytes) override;
  void release(MemorySpace space, runtime::Address address, std::size_t size_bytes) noexcept override;

  std::string emit(const ir::Kernel& kernel) const override;
  std::string compiler_identity() override { return compiler_identity_; }
  std::string compile(const std::string& source) override;
  std::unique_ptr<runtime::LoadedKernel> load(const std::string& binary, const ir::Kernel& kernel) override;
  std::unique_ptr<runtime::GraphProgram> compile_graph(const ir::Graph& graph) override;
  std::optional<runtime::GraphMemory> memory_for(const ir::Graph& graph) const override;
  void compile_sample() override;
  void check_can_lend(std::string_view operation, const Device& device, MemorySpace space) const override;

  runtime::ArrayStore* arrays() override { return this; }
  runtime::ArrayPtr upload(const TensorType& type, std::span<const std::byte> bytes) override;
  runtime::ArrayPtr copy(const runtime::DeviceArray& source, const TensorType& type) override;
  runtime::ArrayProgramPtr compile_program(std::string_view code) override;
  runtime::ArrayProgramPtr load_program(std::string_view bytes) override;
  std::vector<runtime::ArrayPtr> run_program(runtime::Stream& stream, const runtime::ArrayProgram& program,
                                             const std::vector<runtime::ArrayPtr>& arguments) override;
  runtime::StoreUse use() const override;
  bool probe_keeps_subnormals() override;

 private:
  Compiled::Ptr find_program(const Hash& key, runtime::Counters& counters);

  const ClientDevice device_;
  abi::Memory* const memory_;
  std::vector<DType> dtypes_;
  runtime::DeviceProperties properties_;
  std::string compiler_identity_;

  /// Held while a program is built, so that threads which need the same one compile it once.
  std::timed_mutex build_mutex_;
  /// Guards the next three.
  std::mutex mutex_;
  LruCache<const Compiled> programs_{1024};
  std::map<runtime::Address, Array::Ptr> pinned_;
  std::optional<bool> keeps_subnormals_;

  /// The work of all streams.
  Queue all_work_;
  runtime::IdleAtExit idle_at_exit_{[this] { all_work_.drain(); }};
};

std::unique_ptr<runtime::Backend> make_backend(int index);

inline Array::Ptr as_array(const runtime::ArrayPtr& array) { return std::static_pointer_cast<const Array>(array); }

}  // namespace tenure::pjrt
