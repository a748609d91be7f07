#pragma once

#include <deque>
#include <map>

#include "compiler/schedules/composite.hpp"
#include "compiler/schedules/point.hpp"

// A composite of one kernel that handles each entry of a batch on chip, such as a small matrix. The kernel reads and
// writes memory only through regions, so the work before and after it can be fused in.

namespace tenure::schedules {

/// A region whose first axes run over the batch. The extents of its other axes are compiled in.
struct BatchRegion {
  Region region;
  std::size_t batch_rank = 0;
};

/// The regions of one launch. An access of the kind OnChip has the number of a result as its slot.
struct BatchedWork {
  /// One for each input, with that input's axes. Its one output is the input's element.
  std::vector<BatchRegion> inputs;
  /// They read the results, and write to memory.
  std::vector<BatchRegion> epilogues;
};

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
class BatchedComposite : public Composite {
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

  virtual Grid grid(const ir::Target& target) const = 0;
  /// It may depend only on the attributes and the target.
  virtual std::function<void(BatchFrames&)> body() const = 0;

  bool stores_results() const final { return false; }
  std::vector<CompositeLaunch> plan(const std::vector<CompositeOperand>& inputs,
                                    const std::vector<CompositeOperand>& outputs, const ir::Target& target,
                                    const NewSlot& new_slot) const final;
  CompositeLaunch plan_fused(const BatchedWork& work, const ir::Target& target) const;

  /// The regions that only copy from and to memory.
  BatchRegion plain_input(const CompositeOperand& input) const;
  BatchRegion plain_result(std::size_t result, std::size_t slot) const;
  /// The region that computes `input` in place of `producer`, which would store what it is a view of. Nothing if that
  /// cannot be fused.
  std::optional<BatchRegion> fused_input(Region producer, const CompositeOperand& input,
                                         const ir::Target& target) const;
  /// `consumer` as an epilogue, if it reads each entry of the results only for that entry of its own outputs. `slots`
  /// gives the number of the result in each slot that holds one.
  std::optional<BatchRegion> fused_epilogue(Region consumer, const std::map<std::size_t, std::size_t>& slots,
                                            const ir::Target& target) const;

  std::size_t batch_rank = 0;

 private:
  std::int64_t entry_count() const;
  bool is_small_enough(const BatchRegion& work, const ir::Target& target) const;
};

}  // namespace tenure::schedules
