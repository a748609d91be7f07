#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

// How an interpreter that embeds Tenure lets it name the user's source lines: in errors, `explain`, traces and
// profiles.

#pragma GCC visibility push(default)
namespace tenure {

struct SourceLine {
  std::string file;
  int number = 0;
};

/// The one object for that line. It lives as long as the process. Calls must not overlap.
const SourceLine* find_source_line(std::string_view file, int number);

/// `hook` gives the line that the calling thread is running, or null. It is called for every operation, on any thread.
/// Call this once, before any thread uses Tenure.
void set_source_line_hook(const SourceLine* (*hook)());

/// What the work of one line has cost.
struct LineCost {
  /// A kernel that was fused from several lines is shared among them by the cost of their operations.
  double kernel_seconds = 0;
  double compile_seconds = 0;
  /// Of copies, and of reading files.
  double transfer_seconds = 0;
  /// These two go to the last line of a fused kernel.
  std::int64_t launches = 0;
  std::int64_t compiles = 0;
  std::int64_t uploaded_bytes = 0;
  std::int64_t downloaded_bytes = 0;
  /// Automatic arrays, or parts of them, that were copied to another device.
  std::int64_t moves = 0;
};

/// Starts adding up the work of all threads and devices by line. Until it stops, each kernel is waited for. Throws
/// ValueError if a profile is running.
void start_line_profile();
/// The line is null for work that has none.
std::vector<std::pair<const SourceLine*, LineCost>> stop_line_profile();

}  // namespace tenure
#pragma GCC visibility pop
