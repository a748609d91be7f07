#pragma once

#include <memory>
#include <string>
#include <vector>

#include "compiler/schedules/composite.hpp"

// The composite that launches a user's traced kernel.

namespace tenure::lang {

/// A launch of a kernel that a user wrote, without the addresses and scalar values, which are known only at run time.
struct UserCall final : schedules::Composite {
  /// How to make one argument.
  struct Word {
    enum class Kind : std::uint8_t {
      Number,
      /// The address of an input of the node, plus `value` bytes.
      Input,
      /// The value of an input that is a Scalar node.
      Scalar,
      /// The address of a result.
      Result,
    };

    Kind kind = Kind::Number;
    std::int64_t value = 0;
    /// The index of the input or the result.
    std::size_t position = 0;
  };

  /// The kernel as traced, before lowering.
  std::shared_ptr<const ir::Kernel> kernel;
  /// The hash that identifies `kernel`.
  Hash content;
  /// A human-readable description.
  std::string description;
  std::int64_t group_count = 1;
  std::vector<Word> words = {};

  std::string_view name() const override { return "a kernel of your own"; }
  bool is_users() const override { return true; }
  void add_attributes(KeyBuilder& key) const override;
  bool takes_number(std::size_t input) const override;
  std::vector<schedules::CompositeLaunch> plan(const std::vector<schedules::CompositeOperand>& inputs,
                                               const std::vector<schedules::CompositeOperand>& outputs,
                                               const ir::Target& target,
                                               const schedules::NewSlot& new_slot) const override;
};

}  // namespace tenure::lang
