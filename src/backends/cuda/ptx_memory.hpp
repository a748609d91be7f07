#pragma once

#include "backends/cuda/ptx_body.hpp"

// Takes a kernel's loads, stores and atomics, and writes their PTX.

namespace tenure::cuda {

/// Reads a scalar from the kernel's argument words, and returns its register.
std::string load_argument(PtxBody& body, DType dtype, std::uint64_t slot);

/// Shared arrays that together exceed what a kernel may declare are parts of one that its launch sizes. Else this is 0.
std::size_t dynamic_shared_bytes(const ir::Kernel& kernel);
/// The declaration of that array, outside the kernel.
std::string dynamic_shared_declaration(const ir::Kernel& kernel);

class PtxMemory {
 public:
  /// Declares the kernel's arrays, and puts the address of each memory in a register.
  explicit PtxMemory(PtxBody& body);

  /// Returns the lanes of the result, if there is one.
  std::vector<std::string> emit(const ir::Instruction& access);

  /// A register and a constant, as instructions take them.
  struct Address {
    std::string base;
    std::int64_t offset_bytes = 0;
  };

  Address address_of(std::size_t memory, ir::ValueId index);

 private:
  Address address_of(const ir::Instruction& access) { return address_of(access.attribute, access.operands[0]); }
  std::vector<std::string> load_or_store(const ir::Instruction& access);
  std::string atomic(const ir::Instruction& access);
  std::string add_keeping_subnormals(const std::string& place, const std::string& addend);

  PtxBody& body_;
  /// A load that is marked read-only can move ahead of stores. But the driver also delays it past barriers to save a
  /// register, which made scans 20% slower. So only kernels without a barrier have such loads.
  bool has_barrier_;
  std::vector<std::string> starts_;
};

}  // namespace tenure::cuda
