#pragma once

#include "compiler/schedules/fft/transform.hpp"
#include "compiler/schedules/fusing.hpp"

// The composite that transforms a batch of lines, each on chip.

namespace tenure::schedules::fft {

/// The most points of a line. `is_across` says that its elements are not neighbours in memory, so that several lines
/// must be on chip at once to use whole cache lines.
std::int64_t max_points(Transform::Kind kind, DType dtype, bool is_across, const ir::Target& target);

/// Its inputs are the lines, along their last axis, and `twiddle_table`. Lines that are too short are followed by
/// zeros. The result has the lines along `axis`, between the axes of the batch.
class Lines final : public FusingComposite {
 public:
  Lines(const Transform& transform, const Shape& batch, std::size_t axis);

  std::string_view name() const override { return transform.name(); }
  void add_attributes(KeyBuilder& key) const override;
  CompositeLaunch plan_fused(const Chain& chain, const ir::Target& target) const override;
  BatchRegion plain_result(std::size_t result, std::size_t slot) const override;
  bool is_small_enough(const BatchRegion& work, const ir::Target& target) const override;
  bool fuses_input(std::size_t input) const override { return input == 0; }
  std::optional<BatchRegion> fused_epilogue(Region consumer, const ResultSlots& slots,
                                            const ir::Target& target) const override;
  std::optional<BatchRegion> chained_input(const Chain& chain, const BatchRegion& input, const ResultSlots& slots,
                                           const ir::Target& target) const override;

  const Transform transform;
  const std::size_t axis;

 private:
  /// Makes the reads of the result accesses on chip. It fails unless each line of the batch reads only its own.
  bool move_on_chip(BatchRegion& work, std::size_t slot) const;

  /// The lines before and after `axis`. The second is the stride of a line in the result.
  std::int64_t outer_ = 1;
  std::int64_t inner_ = 1;
};

}  // namespace tenure::schedules::fft
