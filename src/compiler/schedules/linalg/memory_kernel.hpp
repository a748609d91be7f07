#pragma once

#include "compiler/schedules/linalg/in_memory.hpp"
#include "compiler/schedules/linalg/team.hpp"

// What the composites of in_memory.hpp share: from a kernel's description to its launch.

namespace tenure::schedules::linalg {

/// The arguments of a kernel that is being traced.
struct KernelArguments {
  /// An operand's matrix for this group's entry of the batch, whose memory holds it column by column.
  Matrix matrix(std::size_t operand, const Value& rows, const Value& columns = 1) const;

  std::vector<tracing::Array> arrays;
  /// As `int32`.
  Values sizes;
  Value round;
  int block_side = 0;
  /// The group's entry of the batch, as `int64`, and its place among the groups of that entry.
  Value entry;
  Value part;
};

struct MemoryKernel {
  struct Operand {
    std::size_t slot = 0;
    DType dtype = float32;
    bool is_written = false;
  };

  static Operand read(const CompositeOperand& operand) { return {operand.address.slot, operand.dtype, false}; }
  static Operand written(const CompositeOperand& operand) { return {operand.address.slot, operand.dtype, true}; }

  /// `operations` is the work for one entry.
  CompositeLaunch launch(std::int64_t entries, std::int64_t groups_in_entry, double operations) const;

  std::string_view name;
  void (*trace)(const Team& team, const KernelArguments& arguments) = nullptr;
  Team::Shape team = {};
  std::vector<Operand> operands = {};
  std::vector<std::int64_t> sizes = {};
  /// Unlike the sizes, it is compiled in.
  int block_side = 0;
};

/// A team of a whole group, of at most `size` items, whose lines are subgroups.
Team::Shape group_team(int size, DType dtype, const ir::Target& target);
/// Teams of one item.
Team::Shape single_items(const ir::Target& target);
/// The place of such an item among those of its entry.
Value item_in_entry(const Team& team, const KernelArguments& arguments);

/// A composite that is given by its results and a function that plans it.
class PlannedComposite final : public Composite {
 public:
  using Operands = std::vector<CompositeOperand>;
  using Plan = std::vector<CompositeLaunch> (*)(const Operands& inputs, const Operands& outputs,
                                                const ir::Target& target, const NewSlot& new_slot);

  PlannedComposite(std::string_view name, std::vector<Result> wanted, Plan plan, std::int64_t rounds = 1)
      : name_(name), plan_(plan), rounds_(rounds) {
    results = std::move(wanted);
  }

  std::string_view name() const override { return name_; }
  std::int64_t round_count() const override { return rounds_; }
  std::vector<CompositeLaunch> plan(const Operands& inputs, const Operands& outputs, const ir::Target& target,
                                    const NewSlot& new_slot) const override {
    return plan_(inputs, outputs, target, new_slot);
  }

 private:
  std::string_view name_;
  Plan plan_;
  std::int64_t rounds_;
};

}  // namespace tenure::schedules::linalg
