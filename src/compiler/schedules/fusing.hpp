#pragma once

#include <map>

#include "compiler/schedules/composite.hpp"
#include "compiler/schedules/launch.hpp"

// A composite of one kernel that handles each entry of a batch on chip, such as a small matrix or a line of an FFT. The
// kernel reads and writes memory only through regions, so the work before and after it can be fused in.

namespace tenure::schedules {

class FusingComposite;

/// A region whose first axes run over the batch. The extents of its other axes are compiled in.
struct BatchRegion {
  Region region;
  std::size_t batch_rank = 0;
};

/// A composite with its regions. An access of the kind OnChip has the number of a result as its slot.
struct BatchedWork {
  const FusingComposite* composite = nullptr;
  /// One for each input, with that input's axes. Its one output is the input's element.
  std::vector<BatchRegion> inputs = {};
  /// They read the results, and write to memory.
  std::vector<BatchRegion> epilogues = {};
};

/// The work of one launch. The first input of each later composite reads the results of the one before it, on chip.
using Chain = std::vector<BatchedWork>;
/// The number of the result in each slot that holds one.
using ResultSlots = std::map<std::size_t, std::size_t>;

/// Its first input starts with the `batch_rank` axes of the batch.
class FusingComposite : public Composite {
 public:
  bool stores_results() const final { return false; }
  std::vector<CompositeLaunch> plan(const std::vector<CompositeOperand>& inputs,
                                    const std::vector<CompositeOperand>& outputs, const ir::Target& target,
                                    const NewSlot& new_slot) const final;
  /// This composite is the last of the chain.
  virtual CompositeLaunch plan_fused(const Chain& chain, const ir::Target& target) const = 0;

  /// The regions that only copy from and to memory.
  BatchRegion plain_input(const CompositeOperand& input) const;
  virtual BatchRegion plain_result(std::size_t result, std::size_t slot) const = 0;
  /// Whether the kernel reads this input through its region, and not as a plain array.
  virtual bool fuses_input(std::size_t /*input*/) const { return true; }
  /// Whether the kernel has room for the region's code.
  virtual bool is_small_enough(const BatchRegion& work, const ir::Target& target) const = 0;
  /// The region that computes `input` in place of `producer`, which would store what it is a view of. Nothing if that
  /// cannot be fused.
  std::optional<BatchRegion> fused_input(Region producer, const CompositeOperand& input,
                                         const ir::Target& target) const;
  /// `consumer` as an epilogue, if it reads each entry of the results only for that entry of its own outputs.
  virtual std::optional<BatchRegion> fused_epilogue(Region consumer, const ResultSlots& slots,
                                                    const ir::Target& target) const = 0;
  /// `input`, the region of the first input, as it reads the results of a chain on chip. Nothing if this composite
  /// cannot go on with that chain.
  virtual std::optional<BatchRegion> chained_input(const Chain& /*chain*/, const BatchRegion& /*input*/,
                                                   const ResultSlots& /*slots*/, const ir::Target& /*target*/) const {
    return std::nullopt;
  }

  std::size_t batch_rank = 0;
};

/// Whether one item can compute each of the region's results by itself, with the bits that the region's own schedule
/// would give.
bool has_only_short_work(const Region& region);

/// The region as a part of a composite's kernel. The batch has as few axes as the strides allow, and at least one.
Launch launch_of(BatchRegion work);
/// A call that passes the arguments of each part in turn. Its key is made of `key` and theirs. It has no kernel yet.
Call call_of_parts(const std::vector<Launch>& parts, KeyBuilder key);
/// What follows the composite's own description: the parts that do more than copy.
std::string describe_parts(const std::vector<Launch>& parts);

}  // namespace tenure::schedules
