#pragma once

#include <cstdint>

namespace tenure::stablehlo {

/// What a module will run on. Every module is valid on every platform, but XLA compiles a few ops differently for each.
enum class Platform : std::uint8_t { Cpu, Cuda, Other };

}  // namespace tenure::stablehlo
