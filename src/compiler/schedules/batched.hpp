#pragma once

#include <deque>

#include "compiler/schedules/fusing.hpp"
#include "compiler/schedules/point.hpp"

// A fusing composite whose kernel works on any element of an entry at any time, as a factorisation does.

namespace tenure::schedules {

/// The regions' code for one entry of the batch, or on the CPU for one in each lane of a vector.
class BatchEntry {
 public:
  /// Takes the number of a result, and a row-major position within one entry of it.
  using Results = std::function<tracing::Value(std::size_t result, const tracing::Value& position)>;
  /// Calls `body` for each position below `count`, in some item.
  using Spread = std::function<void(std::int64_t count, const std::function<void(const tracing::Value&)>& body)>;

  /// The element at a row-major position within this entry of an input. Entries past the batch's end repeat the last.
  tracing::Value read(std::size_t input, const tracing::Value& position) const;
  /// Runs the epilogues, unless the entry is past the batch's end.
  void write(const Results& results, const Spread& spread) const;

 private:
  friend class BatchFrames;

  struct Place {
    Point point;
    AxisList entry_axes;
  };

  std::vector<Place> inputs_;
  std::vector<Place> epilogues_;
  tracing::Value is_in_batch_;
  Results* results_ = nullptr;
};

/// The arguments of the kernel that is being traced.
class BatchFrames {
 public:
  BatchFrames(const std::vector<Launch>& launches, std::size_t input_count);
  BatchFrames(const BatchFrames&) = delete;
  BatchFrames& operator=(const BatchFrames&) = delete;
  ~BatchFrames() = default;

  DType index() const { return frames_[0].index(); }
  tracing::Value entry_count() const;
  /// With several lanes, `first` must be within the batch.
  BatchEntry entry(const tracing::Value& first, int lanes);

 private:
  std::deque<Frame> frames_;
  std::vector<AxisList> batch_axes_;
  std::size_t input_count_;
  BatchEntry::Results results_;
};

/// All its inputs and results start with the same `batch_rank` axes.
class BatchedComposite : public FusingComposite {
 public:
  /// How the kernel is spread over a device.
  struct Grid {
    int group_size = 1;
    std::int64_t entries_in_group = 1;
    /// Whether one item does all of an entry's work, with no loop.
    bool is_unrolled = false;
    /// About how many additions an entry is worth.
    double operations = 0;
  };

  /// What `explain` calls the entries.
  virtual std::string_view entries_name() const { return "matrices"; }
  virtual Grid grid(const ir::Target& target) const = 0;
  /// It may depend only on the attributes and the target.
  virtual std::function<void(BatchFrames&)> body() const = 0;

  CompositeLaunch plan_fused(const Chain& chain, const ir::Target& target) const final;
  bool is_small_enough(const BatchRegion& work, const ir::Target& target) const final;
  BatchRegion plain_result(std::size_t result, std::size_t slot) const final;
  std::optional<BatchRegion> fused_epilogue(Region consumer, const ResultSlots& slots,
                                            const ir::Target& target) const final;

 private:
  std::int64_t entry_count() const;
};

}  // namespace tenure::schedules
