#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "base/vendor_library.hpp"

// Finds an installed libLLVM, loads it at run time, and gives pointers to its functions. The wheel's own LLVM exports
// exactly the functions whose names are quoted in this file.

namespace tenure::cpu {

/// The part of LLVM's C API that Tenure calls, from version 15 on. It is declared here so that the build needs no LLVM.
/// Each member is the LLVM function whose name is `LLVM` followed by the member's.
struct LlvmApi {
  /// Any of LLVM's opaque references. A function that returns an error returns null for success.
  using Ref = void*;

  static constexpr int code_level_default = 2;
  static constexpr int relocation_default = 0;
  static constexpr int code_model_jit_default = 1;
  static constexpr int file_type_object = 1;

  static constexpr int oldest_version = 15;

#if defined(__x86_64__)
  static constexpr std::array target_initializers = {"LLVMInitializeX86TargetInfo", "LLVMInitializeX86Target",
                                                     "LLVMInitializeX86TargetMC", "LLVMInitializeX86AsmPrinter"};
#elif defined(__aarch64__)
  static constexpr std::array target_initializers = {"LLVMInitializeAArch64TargetInfo", "LLVMInitializeAArch64Target",
                                                     "LLVMInitializeAArch64TargetMC",
                                                     "LLVMInitializeAArch64AsmPrinter"};
#else
#error "The CPU back end knows x86-64 and AArch64"
#endif

  /// The names of the libraries to try. The wheel's own comes first, then those on `LD_LIBRARY_PATH`. In one folder the
  /// oldest does, so that installing a newer version for another program does not change Tenure's compiler.
  static std::vector<std::string> installed();

  /// Loads a library and starts the host's target. Throws DeviceError.
  explicit LlvmApi(const std::string& name);

  /// Such as "16.0.6".
  std::string version() const;

  VendorLibrary library;

  /// Null before version 16.
  void (*GetVersion)(unsigned* major, unsigned* minor, unsigned* patch) = library.find("LLVMGetVersion");
  void (*DisposeMessage)(char*) = library["LLVMDisposeMessage"];
  char* (*GetErrorMessage)(Ref error) = library["LLVMGetErrorMessage"];
  void (*DisposeErrorMessage)(char*) = library["LLVMDisposeErrorMessage"];
  void (*ConsumeError)(Ref error) = library["LLVMConsumeError"];

  Ref (*CreateMemoryBufferWithMemoryRangeCopy)(const char* data, std::size_t size,
                                               const char* name) = library["LLVMCreateMemoryBufferWithMemoryRangeCopy"];
  const char* (*GetBufferStart)(Ref buffer) = library["LLVMGetBufferStart"];
  std::size_t (*GetBufferSize)(Ref buffer) = library["LLVMGetBufferSize"];
  void (*DisposeMemoryBuffer)(Ref buffer) = library["LLVMDisposeMemoryBuffer"];

  Ref (*ContextCreate)() = library["LLVMContextCreate"];
  void (*ContextDispose)(Ref context) = library["LLVMContextDispose"];
  /// Null before version 22, which deprecates the next one in its favour.
  int (*ParseIRInContext2)(Ref context, Ref buffer, Ref* module,
                           char** message) = library.find("LLVMParseIRInContext2");
  int (*ParseIRInContext)(Ref context, Ref owned_buffer, Ref* module,
                          char** message) = ParseIRInContext2 != nullptr ? VendorLibrary::Symbol{nullptr}
                                                                         : library["LLVMParseIRInContext"];
  Ref (*GetNamedFunction)(Ref module, const char* name) = library["LLVMGetNamedFunction"];
  void (*SetValueName2)(Ref value, const char* name, std::size_t size) = library["LLVMSetValueName2"];
  void (*SetTarget)(Ref module, const char* triple) = library["LLVMSetTarget"];
  void (*SetModuleDataLayout)(Ref module, Ref layout) = library["LLVMSetModuleDataLayout"];

  char* (*GetDefaultTargetTriple)() = library["LLVMGetDefaultTargetTriple"];
  char* (*GetHostCPUName)() = library["LLVMGetHostCPUName"];
  char* (*GetHostCPUFeatures)() = library["LLVMGetHostCPUFeatures"];
  int (*GetTargetFromTriple)(const char* triple, Ref* target, char** message) = library["LLVMGetTargetFromTriple"];
  Ref (*CreateTargetMachine)(Ref target, const char* triple, const char* cpu, const char* features, int level,
                             int relocation, int code_model) = library["LLVMCreateTargetMachine"];
  void (*DisposeTargetMachine)(Ref machine) = library["LLVMDisposeTargetMachine"];
  Ref (*CreateTargetDataLayout)(Ref machine) = library["LLVMCreateTargetDataLayout"];
  void (*DisposeTargetData)(Ref layout) = library["LLVMDisposeTargetData"];
  int (*TargetMachineEmitToMemoryBuffer)(Ref machine, Ref module, int file_type, char** message,
                                         Ref* buffer) = library["LLVMTargetMachineEmitToMemoryBuffer"];

  Ref (*CreatePassBuilderOptions)() = library["LLVMCreatePassBuilderOptions"];
  void (*DisposePassBuilderOptions)(Ref options) = library["LLVMDisposePassBuilderOptions"];
  void (*PassBuilderOptionsSetLoopUnrolling)(Ref options, int on) = library["LLVMPassBuilderOptionsSetLoopUnrolling"];
  void (*PassBuilderOptionsSetLoopVectorization)(Ref options,
                                                 int on) = library["LLVMPassBuilderOptionsSetLoopVectorization"];
  void (*PassBuilderOptionsSetLoopInterleaving)(Ref options,
                                                int on) = library["LLVMPassBuilderOptionsSetLoopInterleaving"];
  Ref (*RunPasses)(Ref module, const char* passes, Ref machine, Ref options) = library["LLVMRunPasses"];

  Ref (*OrcCreateLLJIT)(Ref* jit, Ref owned_builder) = library["LLVMOrcCreateLLJIT"];
  Ref (*OrcLLJITGetMainJITDylib)(Ref jit) = library["LLVMOrcLLJITGetMainJITDylib"];
  char (*OrcLLJITGetGlobalPrefix)(Ref jit) = library["LLVMOrcLLJITGetGlobalPrefix"];
  Ref (*OrcCreateDynamicLibrarySearchGeneratorForProcess)(Ref* generator, char prefix, void* filter, void* context) =
      library["LLVMOrcCreateDynamicLibrarySearchGeneratorForProcess"];
  void (*OrcJITDylibAddGenerator)(Ref dylib, Ref owned_generator) = library["LLVMOrcJITDylibAddGenerator"];
  Ref (*OrcJITDylibCreateResourceTracker)(Ref dylib) = library["LLVMOrcJITDylibCreateResourceTracker"];
  Ref (*OrcResourceTrackerRemove)(Ref tracker) = library["LLVMOrcResourceTrackerRemove"];
  void (*OrcReleaseResourceTracker)(Ref tracker) = library["LLVMOrcReleaseResourceTracker"];
  Ref (*OrcLLJITGetExecutionSession)(Ref jit) = library["LLVMOrcLLJITGetExecutionSession"];
  Ref (*OrcExecutionSessionGetSymbolStringPool)(Ref session) = library["LLVMOrcExecutionSessionGetSymbolStringPool"];
  void (*OrcSymbolStringPoolClearDeadEntries)(Ref pool) = library["LLVMOrcSymbolStringPoolClearDeadEntries"];
  Ref (*OrcLLJITAddObjectFileWithRT)(Ref jit, Ref tracker,
                                     Ref owned_buffer) = library["LLVMOrcLLJITAddObjectFileWithRT"];
  Ref (*OrcLLJITLookup)(Ref jit, std::uint64_t* address, const char* name) = library["LLVMOrcLLJITLookup"];
};

}  // namespace tenure::cpu
