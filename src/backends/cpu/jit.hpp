#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "backends/cpu/llvm_api.hpp"
#include "backends/cpu/llvm_emitter.hpp"

// Takes LLVM IR as text, and returns a function that can be called in this process.

namespace tenure::cpu {

/// Compiles LLVM IR for the host, and links the result into the process. Thread-safe.
class Jit {
 public:
  /// The first call picks the first installed LLVM that runs a probe kernel correctly. Throws DeviceError if none does.
  static Jit& get();

  std::string version() const { return llvm_.version(); }
  const std::string& identity() const { return identity_; }
  /// Returns a binary that consists of a symbol's name, a zero byte, and an object file that defines the symbol.
  std::string compile(const std::string& source) const;
  /// The code stays in the process for as long as the pointer lives.
  std::shared_ptr<const KernelFunction> link(const std::string& binary);

 private:
  using Ref = LlvmApi::Ref;

  struct Linked {
    Ref tracker = nullptr;
    KernelFunction function = nullptr;
    int users = 0;
  };

  explicit Jit(const std::string& library_name);
  static std::unique_ptr<Jit> first_that_works();
  /// Throws if the kernel cannot be compiled or linked, or computes a wrong value.
  void probe();
  std::string compile_for(const std::string& features, const std::string& source) const;
  Ref make_builder();
  Ref parse(Ref context, const std::string& source) const;
  std::string take_message(char* message) const;
  void check(Ref error, std::string_view action) const;
  Linked add_object(const std::string& symbol, std::string_view object);
  void remove_object(Ref tracker) const noexcept;

  LlvmApi llvm_;
  std::string triple_ = take_message(llvm_.GetDefaultTargetTriple());
  std::string cpu_ = take_message(llvm_.GetHostCPUName());
  std::string features_ = take_message(llvm_.GetHostCPUFeatures());
  std::string passes_;
  /// Whether a kernel that LLVM may have got wrong is compiled again, without AVX-512. See `miscompiles.hpp`.
  bool checks_ternary_logic_ = false;
  std::string identity_;
  Ref target_ = nullptr;
  Ref jit_ = nullptr;
  std::mutex mutex_;
  /// Keyed by symbol, since a symbol may be defined only once at a time.
  std::map<std::string, Linked> linked_;
};

}  // namespace tenure::cpu
