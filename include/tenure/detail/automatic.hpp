#pragma once

#include <cstdint>
#include <functional>
#include <span>

#include "tenure/detail/handle.hpp"

// The device "auto" for handles. Each call runs on the host or on one GPU, and its arrays move to where it runs.

#pragma GCC visibility push(default)
namespace tenure::detail {

/// Makes "auto" the default device from now on, unless `TENURE_DEVICE` names one.
void use_automatic_default();
/// The same for this thread alone, until it is called with false. Returns the earlier setting.
bool set_automatic_default_of_thread(bool is_automatic);
/// False on a machine without a GPU, where "auto" is "cpu".
bool has_automatic_arrays();
/// Whether a new array for which the user has asked for this device, or for none, is automatic.
bool means_automatic(const std::optional<Device>& device);

/// What a call does with its operands.
enum class CallKind : std::uint8_t {
  /// It changes nothing. Its results are automatic unless an operand is on a named device, where it then runs.
  Computes,
  /// The same, but the user has asked for automatic results.
  MakesAutomatic,
  /// It assigns to the first.
  Assigns,
};

/// Runs `call` on the device where it costs least. Within it, the values of automatic handles are on that device. A
/// call that changes nothing may be made a second time, once it has shown what work it records; it must then replace
/// its results. Operands may be null.
void run_placed(std::span<const Handle* const> operands, CallKind kind, const std::function<void()>& call);

/// Within such a call: counts work that it does not record itself, in additions and in bytes read or written.
void expect_work(double operations, double traffic_bytes);

/// Moves every automatic array to the host, where they stay until `let_automatic_arrays_move`, whatever other threads
/// do. This is for a fork: a child cannot use its parent's GPU.
void keep_automatic_arrays_on_host();
void let_automatic_arrays_move();

}  // namespace tenure::detail
#pragma GCC visibility pop
