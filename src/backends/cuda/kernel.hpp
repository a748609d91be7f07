#pragma once

#include <atomic>
#include <memory>
#include <span>
#include <string>

#include "backends/cuda/driver.hpp"
#include "runtime/backend.hpp"

// Takes a kernel's PTX, has the driver compile and load it, and launches it. The driver keeps the machine code in its
// own cache on disk.

namespace tenure::cuda {

/// A loaded kernel's code. Whatever may still launch it shares its ownership.
class Code {
 public:
  Code(Driver::Handle context, const std::string& ptx, int group_size, std::size_t shared_bytes = 0);
  Code(const Code&) = delete;
  Code& operator=(const Code&) = delete;
  ~Code();

  /// `parameter` points to the address of the argument words.
  Driver::KernelParameters parameters(unsigned group_count, void** parameter) const;
  /// The context must be current.
  void launch(Driver::Handle stream, unsigned group_count, const std::uint64_t* arguments) const;
  /// Only a first launch can fail for lack of memory, since the driver then finishes loading the code.
  bool has_launched() const { return has_launched_.load(std::memory_order_relaxed); }

 private:
  const Driver& driver_ = Driver::get();
  Driver::Handle context_;
  unsigned group_size_;
  /// The shared memory that each launch asks for, beyond what the code declares.
  unsigned shared_bytes_;
  /// The driver writes a compile's errors here. It may compile again for as long as the library is loaded.
  std::array<char, 512> log_{};
  Owned library_{nullptr, driver_.LibraryUnload};
  Driver::Handle function_ = nullptr;
  mutable std::atomic<bool> has_launched_ = false;
};

struct CudaKernel final : runtime::LoadedKernel {
  explicit CudaKernel(std::shared_ptr<const Code> loaded) : code(std::move(loaded)) {}

  std::shared_ptr<const Code> code;
};

}  // namespace tenure::cuda
