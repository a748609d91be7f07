#pragma once

#include "backends/cpu/backend.hpp"
#include "engine/evaluation/pending_work.hpp"
#include "library/core/tensor_nodes.hpp"

namespace tenure::testing {

/// The CPU back end, with every method open to be replaced.
class ForwardingBackend : public runtime::Backend {
 public:
  /// All work reaches the methods, however small it is.
  ForwardingBackend() { own_properties.interprets_small_work = false; }

  const runtime::DeviceProperties& properties() const override { return own_properties; }
  std::string driver() override { return cpu_->driver(); }
  std::unique_ptr<runtime::Queue> make_queue() override { return cpu_->make_queue(); }

  runtime::Address allocate(MemorySpace space, std::size_t size_bytes) override {
    ++allocations;
    return cpu_->allocate(space, size_bytes);
  }

  void release(MemorySpace space, runtime::Address address, std::size_t size_bytes) noexcept override {
    ++releases;
    cpu_->release(space, address, size_bytes);
  }

  std::string emit(const ir::Kernel& kernel) const override { return cpu_->emit(kernel); }
  std::string compiler_identity() override { return cpu_->compiler_identity(); }
  std::string compile(const std::string& source) override { return cpu_->compile(source); }

  std::unique_ptr<runtime::LoadedKernel> load(const std::string& binary, const ir::Kernel& kernel) override {
    return cpu_->load(binary, kernel);
  }

 private:
  std::unique_ptr<runtime::Backend> cpu_ = cpu::make_backend();

 public:
  runtime::DeviceProperties own_properties = cpu_->properties();
  int allocations = 0;
  int releases = 0;
};

/// A device that ends before its thread does, as no real one can.
class TestContext : public runtime::Context {
 public:
  using Context::Context;
  TestContext(const TestContext&) = delete;
  TestContext& operator=(const TestContext&) = delete;
  // NOLINTNEXTLINE(bugprone-exception-escape): it allocates a few words.
  ~TestContext() { engine::PendingWork::of_this_thread(*this).unreported_checks = nullptr; }
};

/// An evaluated tensor with unspecified elements.
inline Tensor resident(runtime::Context& context, DType dtype, const Shape& shape) {
  return core::wrap(graph::make_input(context, dtype, shape, context.pool().allocate(byte_size(shape, dtype))));
}

}  // namespace tenure::testing
