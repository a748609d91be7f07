#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "compiler/ir/layout.hpp"
#include "compiler/schedules/call.hpp"

// What a Composite node of the graph holds: an operation that is not fused, such as a sort, a user's kernel or a
// vendor's matrix product. A new one is a subclass, and the engine needs no change for it.

namespace tenure::schedules {

/// An input or a result of a composite, in a buffer of the plan.
struct CompositeOperand {
  DType dtype = float32;
  Shape shape = {};
  /// The address includes the offset.
  ir::Layout layout = {};
  Argument address = {};
};

/// A launch, and about how many additions it is worth.
struct CompositeLaunch {
  Call call;
  double operations = 0;
};

class Composite {
 public:
  struct Result {
    DType dtype = float32;
    Shape shape = {};
    /// The input that provides the result's initial elements. Without one they are unspecified.
    std::optional<std::size_t> start = std::nullopt;
  };

  virtual ~Composite() = default;

  /// A back end that has a routine of this name runs that, in place of `plan`'s launches.
  virtual std::string_view name() const = 0;
  /// Adds all that the launches depend on, besides the name and the operands.
  virtual void add_attributes(KeyBuilder& /*key*/) const {}
  /// The choices that its routine is given.
  virtual std::uint32_t routine_flags() const { return 0; }
  /// How many times in a row the launches of `plan` run. See `Argument::Kind::Round`.
  virtual std::int64_t round_count() const { return 1; }
  /// Whether a user wrote its kernel. Tenure's own also run as StableHLO.
  virtual bool is_users() const { return false; }
  /// False if its kernel may hand results to their consumers on chip.
  virtual bool stores_results() const { return true; }
  /// Whether it takes this input by value, instead of reading it from memory.
  virtual bool takes_number(std::size_t /*input*/) const { return false; }
  /// About how many multiply-adds it makes in matrix products, for a first input and a result of these shapes.
  virtual double multiplications(const Shape& /*first*/, const Shape& /*result*/) const { return 0; }
  /// Tenure's own kernels for it. One that has none is recorded only on a device with a routine for it, and is
  /// decomposed into other nodes elsewhere.
  virtual std::vector<CompositeLaunch> plan(const std::vector<CompositeOperand>& inputs,
                                            const std::vector<CompositeOperand>& outputs, const ir::Target& target,
                                            const NewSlot& new_slot) const = 0;

  Hash key() const {
    KeyBuilder key;
    key.add(name(), routine_flags());
    add_attributes(key);
    for (const Result& result : results) key.add(result.dtype, result.shape, result.start ? *result.start + 1 : 0);
    return key.hash();
  }

  /// If there are any, each is a Result node, and the Composite node has no value. If not, that node is the one result.
  std::vector<Result> results;
};

}  // namespace tenure::schedules
