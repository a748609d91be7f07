#pragma once

#include "backends/pjrt/array.hpp"

// Takes StableHLO text or a serialised program, and returns a PJRT executable that can be run on arrays.

namespace tenure::pjrt {

/// Who wrote a program. An error in a user's program is reported as a ValueError.
enum class Author : std::uint8_t { Tenure, User };

/// A program that any device of one client can run. Thread-safe.
class Compiled final : public runtime::ArrayProgram {
 public:
  using Ptr = std::shared_ptr<const Compiled>;

  struct Run {
    std::vector<Array::Ptr> outputs;
    CompletionPtr completion;
  };

  static Ptr compile(const Client& client, std::string_view code, Author author);
  static Ptr deserialize(const Client& client, std::string_view bytes, Author author);

  Compiled(const Client& client, abi::LoadedExecutable* loaded, Author author);

  /// The arguments that the program marks as donated are donated to it, except those whose indices are in `kept`.
  Run run(const ClientDevice& device, const std::vector<Array::Ptr>& arguments,
          const std::vector<std::int64_t>& kept) const;

  /// Known only for a user's program, and only if the plugin reports them.
  const std::optional<std::vector<TensorType>>& parameters() const override { return parameters_; }
  const std::vector<TensorType>& outputs() const override { return outputs_; }
  NamedValues cost_analysis() const override;
  std::string serialize() const override;

 private:
  void find_outputs();
  void find_parameters();

  const Client& client_;
  std::shared_ptr<abi::LoadedExecutable> loaded_;
  std::shared_ptr<abi::Executable> executable_;
  std::optional<std::vector<TensorType>> parameters_;
  std::vector<TensorType> outputs_;
};

}  // namespace tenure::pjrt
