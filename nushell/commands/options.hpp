#pragma once

#include <optional>
#include <vector>

#include "commands/command.hpp"

// The arguments that several families share.

namespace tenure::nushell {

inline constexpr Parameter device_parameter = {
    "device", Type::String,
    "cpu, cuda:N, vulkan:N, pjrt:N, or dN or iN for the Nth discrete or integrated Vulkan GPU. By default "
    "$env.TENURE_DEVICE, else the first GPU, else cpu"};
inline constexpr Parameter dtype_parameter = {"dtype", Type::String,
                                              "A dtype such as float32 or int64, or f32 or f64. By default float64"};
inline constexpr Parameter missing_parameter = {"missing-as-nan", Type::Switch, "Take null and empty cells as NaN"};

/// That of --device, started.
std::optional<Device> named_device(const Call& call);
/// That of --device, else the default; started.
Device chosen_device(const Call& call);
/// That of --dtype, else float64. The device must have it.
DType chosen_dtype(const Call& call, const Device& device);

/// Whether -1 may stand for the extent that is left over.
enum class Inferred : std::uint8_t { Refused, Allowed };

Shape to_shape(const std::vector<Value>& extents, Inferred inferred);
/// From the first to the last, of which there must be one.
Span span_of_all(const std::vector<Value>& values);

}  // namespace tenure::nushell
