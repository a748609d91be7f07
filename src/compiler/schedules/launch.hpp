#pragma once

#include <string_view>
#include <vector>

#include "base/hash.hpp"
#include "compiler/ir/kernel.hpp"
#include "compiler/ir/target.hpp"
#include "compiler/schedules/contraction/tiling.hpp"
#include "compiler/schedules/reduce/split.hpp"
#include "compiler/schedules/region.hpp"

// Takes a region from fusion, and returns the launches that compute it, each with a schedule and its tuning.

namespace tenure::schedules {

/// A reduction of at most this many elements may be nested inside its consumer. Its extents are then part of the
/// kernel's structure, and so of its cache key.
inline constexpr std::int64_t max_short_row = 16;

/// The longest row that a single lane reduces serially.
inline constexpr std::int64_t max_serial_row = 256;

/// Blocked summation: after about this many steps, an accumulator is added to an outer one, which keeps rounding errors
/// small.
inline constexpr int block_steps = 128;

/// On the CPU, the number of accumulators of a floating reduction along a row. Two vector registers hide the latency of
/// their additions.
inline int row_accumulators(const ir::ReductionOrder& order, const ir::Target& target) {
  return 2 * target.vector_bytes / order.float_bytes;
}

/// On the CPU, a gathered or scattered line of at most this many elements is unrolled, and its index is computed only
/// once.
inline constexpr std::int64_t max_picked_line = 8;

/// Whether `int32` holds every position in the region's loops and accesses.
bool has_narrow_indices(const Region& region);

/// Whether one kernel can make several passes over rows of this length, as a fused softmax does, and keep their order.
bool allows_passes(const ir::ReductionOrder& order, std::int64_t length, const ir::Target& target);

/// The choices of a schedule that are compiled into the kernel.
struct Tuning {
  DType index = int64;
  int group_size = 1;
  /// Neighbouring elements that an item handles as one vector.
  int lanes = 1;
  /// Vectors that an item has in flight.
  int unroll = 1;
  /// Items that share a row, or the side of a tile.
  int team = 1;
  /// Depending on the schedule: rows that a team reduces at once, lines that an item of a map handles, or the other
  /// side of a tile.
  int rows = 1;
  /// The loop schedules: whether the last, partial vector has code of its own, so that the others need no mask.
  bool peels_tail = false;
  /// The loop schedule for column reductions: whether all the columns fit in one vector. For tiles: whether the product
  /// is thin.
  bool is_narrow = false;
  /// Whether an element's lane follows from its position in the row, although the accesses have no such vectors. The
  /// loop schedules then mask the start of each line, and the group schedules access each lane by itself.
  bool follows_positions = false;
  /// Axes whose extents are compiled in.
  AxisMask fixed_axes = 0;
  /// Reads that are staged through a tile in shared memory.
  ExprList staged = {};
  /// Accesses along a fixed axis that one item can read in aligned vectors.
  std::vector<std::size_t> vector_rows = {};
  /// The loop schedules: accesses too large for the caches. Reads are prefetched, and writes bypass the caches.
  std::vector<std::size_t> uncached = {};
  /// For a region with a depth, or with attention.
  Tiling tiling = {};
};

class Frame;
struct Launch;

/// One way to spread a region over a device.
struct Schedule {
  std::string_view name;
  /// Chooses the tuning, the group count and the parameters from the region's actual sizes.
  void (*configure)(Launch& launch, const ir::Target& target);
  /// Traces the kernel. It is given only the structure and the tuning, since those are all that the cache key contains.
  void (*trace)(const Frame& frame, const Tuning& tuning);
};

struct Launch {
  Region region;
  const Schedule* schedule = nullptr;
  Tuning tuning = {};
  std::int64_t group_count = 1;
  /// The schedule's choices that are arguments of the kernel.
  std::vector<std::int64_t> parameters = {};
};

/// The kernels that compute a region, in order.
std::vector<Launch> plan_launches(Region region, const ir::Target& target, const NewSlot& new_slot);

/// The lowered kernel.
ir::Kernel generate(const Launch& launch, const ir::Target& target);
/// The launch with its kernel's key and its arguments.
Call call_of(Launch launch);

}  // namespace tenure::schedules
