#include "backends/cpu/jit.hpp"

#include <array>
#include <bit>

#include "backends/cpu/miscompiles.hpp"
#include "base/error.hpp"
#include "base/hash.hpp"
#include "runtime/cache/compile_once.hpp"

namespace tenure::cpu {
namespace {

/// The schedules have vectorised and unrolled already, so a few passes do as well as `default<O1>`, in half the time.
std::string passes_for(const LlvmApi& llvm) {
  // From version 18 on, an instcombine pass that is named explicitly aborts the process if a second run would change
  // anything.
  const char* combine = std::stoi(llvm.version()) >= 18 ? "instcombine<no-verify-fixpoint>" : "instcombine";
  return formatted(
      "always-inline,globaldce,function(sroa,early-cse,{},simplifycfg,loop-mssa(licm,loop-rotate,licm),simplifycfg)",
      combine);
}

using Owned = std::unique_ptr<void, void (*)(void*)>;

/// Halves the first three of four floats and rounds them down. It calls masked intrinsics as the emitter does, since
/// their signatures are what changes most between versions.
std::string probe_source() {
  return formatted(R"(
declare <4 x float> @llvm.masked.load.v4f32.p0(ptr, i32, <4 x i1>, <4 x float>)
declare void @llvm.masked.store.v4f32.p0(<4 x float>, ptr, i32, <4 x i1>)
declare <4 x float> @llvm.floor.v4f32(<4 x float>)

define void @{0}(ptr %arguments, i64 %group, ptr %scratch) nounwind {{
  %data = load ptr, ptr %arguments
  %read = call <4 x float> @llvm.masked.load.v4f32.p0(ptr %data, i32 4, {1}, <4 x float> zeroinitializer)
  %halved = fmul <4 x float> %read, <{2}, {2}, {2}, {2}>
  %rounded = call <4 x float> @llvm.floor.v4f32(<4 x float> %halved)
  call void @llvm.masked.store.v4f32.p0(<4 x float> %rounded, ptr %data, i32 4, {1})
  ret void
}}
)",
                   kernel_symbol, "<4 x i1> <i1 1, i1 1, i1 1, i1 0>", "float 0x3FE0000000000000");
}

}  // namespace

Jit& Jit::get() {
  // Never destroyed: kernels may be unloaded while the process exits.
  static Jit& jit = *first_that_works().release();
  return jit;
}

std::unique_ptr<Jit> Jit::first_that_works() {
  std::vector<std::string> problems;
  for (const std::string& name : LlvmApi::installed()) {
    const auto pass_over = [&](std::string_view cause) {
      problems.push_back(formatted("{}: {}", name, cause.substr(0, cause.find('\n'))));
    };
    try {
      std::unique_ptr<Jit> jit(new Jit(name));
      jit->probe();
      return jit;
    } catch (const DeviceError& error) {
      pass_over(error.what());
    } catch (const InternalError& error) {
      pass_over(error.what());
    }
  }
  fail<DeviceError>("LLVM cannot be loaded ({}); the CPU back end needs version {} or later: apt install libllvm19",
                    problems.empty() ? "no such libLLVM is installed" : joined(problems, "; "),
                    LlvmApi::oldest_version);
}

void Jit::probe() {
  const auto run = [&](const std::string& binary) {
    std::array<float, 4> values = {3, -3, 8, 5};
    const auto address = reinterpret_cast<std::uint64_t>(values.data());
    (*link(binary))(&address, 0, nullptr);
    if (values != std::array<float, 4>{1, -2, 4, 5}) throw DeviceError("its probe kernel computed wrong values");
  };
  // The probe's binary is kept in the disk cache, so that a process whose kernels are all cached never starts the
  // compiler.
  const std::string source = probe_source();
  const Hash key = runtime::binary_key(identity_, source);
  try {
    if (const std::optional<std::string> cached = runtime::read_cached_binary(key)) return run(*cached);
  } catch (const DeviceError&) {
    // The cache entry may be damaged, so compile again. If LLVM itself is at fault, the new binary fails too.
  }
  const std::string binary = compile(source);
  run(binary);
  runtime::write_cached_binary(key, binary);
}

Jit::Jit(const std::string& library_name) : llvm_(library_name), passes_(passes_for(llvm_)) {
  checks_ternary_logic_ = features_.find("+avx512f") != std::string::npos && std::stoi(llvm_.version()) < 23;
  identity_ = formatted("{} {} {} {} {} {}", llvm_.library.identity("LLVMRunPasses"), passes_, triple_, cpu_, features_,
                        checks_ternary_logic_);
  char* message = nullptr;
  if (llvm_.GetTargetFromTriple(triple_.c_str(), &target_, &message) != 0) {
    fail<DeviceError>("cpu: LLVM has no target for this host: {}", take_message(message));
  }
  check(llvm_.OrcCreateLLJIT(&jit_, make_builder()), "start its JIT");
  // On a processor with no rounding instructions, the code calls the C library's.
  Ref generator = nullptr;
  check(llvm_.OrcCreateDynamicLibrarySearchGeneratorForProcess(&generator, llvm_.OrcLLJITGetGlobalPrefix(jit_), nullptr,
                                                               nullptr),
        "see the process's symbols");
  llvm_.OrcJITDylibAddGenerator(llvm_.OrcLLJITGetMainJITDylib(jit_), generator);
}

/// Null stands for the default. In version 17 the default linker, JITLink, looks for two of LLVM's own functions among
/// the process's global symbols, where they are not. So before 18 we ask for RuntimeDyld, the default of 15 and 16 on
/// x86-64.
Jit::Ref Jit::make_builder() {
  if (std::stoi(llvm_.version()) >= 18) return nullptr;
  using MakeLinker = Ref(Ref session);
  using Callback = Ref(void* context, Ref session, const char* triple);
  MakeLinker* make_linker = llvm_.library["LLVMOrcCreateRTDyldObjectLinkingLayerWithSectionMemoryManager"];
  Ref (*create_builder)() = llvm_.library["LLVMOrcCreateLLJITBuilder"];
  void (*set_linker)(Ref, Callback*, void*) = llvm_.library["LLVMOrcLLJITBuilderSetObjectLinkingLayerCreator"];
  Ref builder = create_builder();
  set_linker(
      builder, [](void* make, Ref session, const char*) { return reinterpret_cast<MakeLinker*>(make)(session); },
      reinterpret_cast<void*>(make_linker));
  return builder;
}

std::string Jit::take_message(char* message) const {
  std::string text = message;
  llvm_.DisposeMessage(message);
  return text;
}

void Jit::check(Ref error, std::string_view action) const {
  if (error == nullptr) return;
  const std::unique_ptr<char, void (*)(char*)> message(llvm_.GetErrorMessage(error), llvm_.DisposeErrorMessage);
  fail<DeviceError>("cpu: LLVM could not {}: {}", action, message.get());
}

Jit::Ref Jit::parse(Ref context, const std::string& source) const {
  Owned text(llvm_.CreateMemoryBufferWithMemoryRangeCopy(source.data(), source.size(), kernel_symbol),
             llvm_.DisposeMemoryBuffer);
  Ref module = nullptr;
  char* message = nullptr;
  const int failed = llvm_.ParseIRInContext2 != nullptr
                         ? llvm_.ParseIRInContext2(context, text.get(), &module, &message)
                         : llvm_.ParseIRInContext(context, text.release(), &module, &message);
  if (failed != 0) broken("LLVM refused a kernel: " + take_message(message));
  return module;
}

std::string Jit::compile(const std::string& source) const {
  std::string binary = compile_for(features_, source);
  const bool is_suspect = checks_ternary_logic_ && may_have_masked_ternary_logic(binary);
  return is_suspect ? compile_for(features_ + ",-avx512f", source) : binary;
}

std::string Jit::compile_for(const std::string& features, const std::string& source) const {
  // A context owns its modules.
  const Owned context(llvm_.ContextCreate(), llvm_.ContextDispose);
  Ref module = parse(context.get(), source);
  const std::string symbol = "tenure_" + hash_bytes(source).hex();
  llvm_.SetValueName2(llvm_.GetNamedFunction(module, kernel_symbol), symbol.data(), symbol.size());

  const Owned machine(
      llvm_.CreateTargetMachine(target_, triple_.c_str(), cpu_.c_str(), features.c_str(), LlvmApi::code_level_default,
                                LlvmApi::relocation_default, LlvmApi::code_model_jit_default),
      llvm_.DisposeTargetMachine);
  const Owned layout(llvm_.CreateTargetDataLayout(machine.get()), llvm_.DisposeTargetData);
  llvm_.SetTarget(module, triple_.c_str());
  llvm_.SetModuleDataLayout(module, layout.get());

  const Owned options(llvm_.CreatePassBuilderOptions(), llvm_.DisposePassBuilderOptions);
  llvm_.PassBuilderOptionsSetLoopUnrolling(options.get(), 0);
  llvm_.PassBuilderOptionsSetLoopVectorization(options.get(), 0);
  llvm_.PassBuilderOptionsSetLoopInterleaving(options.get(), 0);
  check(llvm_.RunPasses(module, passes_.c_str(), machine.get(), options.get()), "optimise a kernel");

  Ref object = nullptr;
  char* message = nullptr;
  if (llvm_.TargetMachineEmitToMemoryBuffer(machine.get(), module, LlvmApi::file_type_object, &message, &object) != 0) {
    broken("LLVM could not generate code: " + take_message(message));
  }
  const Owned owned_object(object, llvm_.DisposeMemoryBuffer);
  return symbol + '\0' + std::string(llvm_.GetBufferStart(object), llvm_.GetBufferSize(object));
}

Jit::Linked Jit::add_object(const std::string& symbol, std::string_view object) {
  Ref tracker = llvm_.OrcJITDylibCreateResourceTracker(llvm_.OrcLLJITGetMainJITDylib(jit_));
  Ref buffer = llvm_.CreateMemoryBufferWithMemoryRangeCopy(object.data(), object.size(), symbol.c_str());
  std::uint64_t address = 0;
  Ref error = llvm_.OrcLLJITAddObjectFileWithRT(jit_, tracker, buffer);
  if (error == nullptr) error = llvm_.OrcLLJITLookup(jit_, &address, symbol.c_str());
  if (error != nullptr) remove_object(tracker);
  check(error, "link a kernel");
  return {tracker, std::bit_cast<KernelFunction>(address), 0};
}

void Jit::remove_object(Ref tracker) const noexcept {
  if (Ref error = llvm_.OrcResourceTrackerRemove(tracker)) llvm_.ConsumeError(error);
  llvm_.OrcReleaseResourceTracker(tracker);
  // Otherwise the symbol's name would stay in LLVM's string pool for ever.
  llvm_.OrcSymbolStringPoolClearDeadEntries(
      llvm_.OrcExecutionSessionGetSymbolStringPool(llvm_.OrcLLJITGetExecutionSession(jit_)));
}

std::shared_ptr<const KernelFunction> Jit::link(const std::string& binary) {
  const std::string symbol = binary.substr(0, binary.find('\0'));
  std::unique_lock lock(mutex_);
  auto entry = linked_.find(symbol);
  if (entry == linked_.end()) {
    entry = linked_.emplace(symbol, add_object(symbol, std::string_view(binary).substr(symbol.size() + 1))).first;
  }
  ++entry->second.users;
  lock.unlock();
  return {&entry->second.function, [this, entry](const KernelFunction*) {
            const std::lock_guard unlinking(mutex_);
            if (--entry->second.users > 0) return;
            remove_object(entry->second.tracker);
            linked_.erase(entry);
          }};
}

}  // namespace tenure::cpu
