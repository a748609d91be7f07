#pragma once

#include <cstdint>
#include <string>
#include <vector>

// What a front end sets up for its whole process, or asks about it.

#pragma GCC visibility push(default)
namespace tenure {

/// The PJRT plugins to try if a device is wanted while none is named or loaded.
void offer_plugins(std::vector<std::string> paths);

/// A folder in which NVIDIA's wheels may be installed, as Python's `site-packages`. Call this before CUDA is used.
void offer_wheel_folder(const std::string& folder);

/// Makes a failed write an error and not a signal, and has the signals that end a process call `abandon_saves` first.
/// Those that are ignored, as under nohup, stay so.
void prepare_signals();

/// Starts loading the compiler of `cpu` on another thread, once. That takes as long as compiling a kernel or two.
void expect_host_kernels();

/// The host memory that this process could still get, within the limits of its cgroups.
std::uint64_t available_host_bytes();

}  // namespace tenure
#pragma GCC visibility pop
