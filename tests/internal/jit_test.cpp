#include "backends/cpu/jit.hpp"

#include <gtest/gtest.h>
#include <malloc.h>

#include "backends/cpu/backend.hpp"
#include "backends/cpu/miscompiles.hpp"
#include "compiler/schedules/probe.hpp"

namespace tenure::test {
namespace {

/// The same code under another name, which is quicker to make than another kernel.
std::string with_numbered_symbol(std::string binary, int number) {
  const std::string symbol = binary.substr(0, binary.find('\0'));
  std::string numbered = "kernel" + std::to_string(number);
  numbered.resize(symbol.size(), '_');
  for (std::size_t at = 0; (at = binary.find(symbol, at)) != std::string::npos;) {
    binary.replace(at, symbol.size(), numbered);
  }
  return binary;
}

TEST(CpuJit, KeepsNothingOfUnloadedKernels) {
  const auto backend = cpu::make_backend();
  const std::string binary = backend->compile(backend->emit(schedules::halving_kernel(backend->properties().target)));
  const auto bytes_after_loading = [&](int first, int end) {
    for (int number = first; number < end; ++number) cpu::Jit::get().link(with_numbered_symbol(binary, number));
    return mallinfo2().uordblks;
  };
  const std::size_t before = bytes_after_loading(0, 100);
  if (before == 0) GTEST_SKIP() << "a sanitizer's allocator does not count";
  EXPECT_LT(bytes_after_loading(100, 3100), before + 30'000);
}

TEST(Jit, KnowsTheTernaryLogicThatLlvmGetsWrong) {
  using namespace std::string_view_literals;
  // vpternlogd $0xb8, (%rbx){1to16}, %zmm11, %zmm10{%k2}; then without the mask, with zeroing, and from a register.
  EXPECT_TRUE(cpu::may_have_masked_ternary_logic("\x90\x62\x73\x25\x5a\x25\x13\xb8"sv));
  EXPECT_FALSE(cpu::may_have_masked_ternary_logic("\x90\x62\x73\x25\x58\x25\x13\xb8"sv));
  EXPECT_FALSE(cpu::may_have_masked_ternary_logic("\x90\x62\x73\x25\xda\x25\x13\xb8"sv));
  EXPECT_TRUE(cpu::may_have_masked_ternary_logic("\x90\x62\x73\x25\x4a\x25\xd3\xb8"sv));
}

}  // namespace
}  // namespace tenure::test
