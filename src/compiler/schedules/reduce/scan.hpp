#pragma once

#include <optional>

#include "compiler/schedules/launch.hpp"
#include "compiler/schedules/reduce/reducer.hpp"

// What the schedules of scans share, and how a long row is set up for the one that reads it once.

namespace tenure::schedules {

/// An inclusive scan over the lanes of a vector, in log2(lanes) steps.
tracing::Value scan_lanes(const Reducer& reducer, tracing::Value vector);
/// The same over `span` neighbouring items of a subgroup, among which this one has that place.
tracing::Value scan_items(const Reducer& reducer, tracing::Value own, const tracing::Value& place, int span);

struct OnePassScan {
  /// Fills with zeros the memory in which groups publish their totals.
  Region clearing = {};
  /// Chunked, for `one_pass_scan_schedule`. Its last access is that memory.
  Region chunks;
};

/// Nothing unless the target's groups can wait for each other, and the scan is along rows of plain numbers.
std::optional<OnePassScan> split_for_one_pass(const Region& region, const ir::Target& target, const NewSlot& new_slot);

extern const Schedule one_pass_scan_schedule;

}  // namespace tenure::schedules
