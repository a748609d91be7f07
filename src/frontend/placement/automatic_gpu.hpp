#pragma once

#include "engine/evaluation/work_tally.hpp"
#include "tenure/placement.hpp"

// The GPU that automatic arrays may move to: what it is expected to save, and when it is started.

namespace tenure::placement {

/// The rates of the host and of the GPU. They come from stored profiles, else from the hardware's own figures, else
/// from defaults; never from a clock.
struct Rates {
  DeviceProfile host;
  DeviceProfile gpu;

  /// How much sooner the GPU does the work. It is negative if the host does.
  double saved_seconds(const engine::WorkTally& work) const;
  /// A move to the GPU counts the way back too, since results are read on the host in the end.
  double move_seconds(std::size_t size_bytes, bool to_gpu) const;
};

const Rates& automatic_rates();

/// Null until it has been started, and if there is none that this process can use.
runtime::Context* started_gpu();
/// Whether the GPU has been started or still may be.
bool may_use_gpu();
/// Notes that work stays on the host that would have moved to a GPU that had been started. Once the time lost so adds
/// up to that of starting one, it starts it.
void start_gpu_if_repaid(const engine::WorkTally& work);
/// The call that tries to start the GPU has done its work by then, so it is the later ones that fail.
void throw_if_start_failed();
/// Whether automatic arrays may take this much more of the started GPU's memory.
bool gpu_has_room(double size_bytes);

/// One call's permission to put arrays on the GPU. It is taken when it is first needed.
class GpuUse {
 public:
  GpuUse() = default;
  GpuUse(const GpuUse&) = delete;
  GpuUse& operator=(const GpuUse&) = delete;
  ~GpuUse() {
    if (gpu_ != nullptr) release();
  }

  /// The started GPU. It is null while that is closed.
  runtime::Context* gpu();

 private:
  static void release();

  runtime::Context* gpu_ = nullptr;
};

/// Gives no more permissions until `reopen_gpu`, and waits for those of other threads to end. Returns whether a GPU has
/// been started.
bool close_gpu();
void reopen_gpu();

}  // namespace tenure::placement
