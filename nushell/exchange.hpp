#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "handles.hpp"
#include "shell.hpp"
#include "value.hpp"

namespace tenure::nushell {

/// The start of the message that answers a call.
Packer begin_response(std::int64_t call_id);
/// The whole answer to a call that gives nothing.
std::string empty_response(std::int64_t call_id);
/// The whole answer to a call that ended with the exception being handled. One that has no place points at `span`.
std::string error_response(std::int64_t call_id, Span span);

/// Makes the library's waits end at Ctrl-C. Call it once, before any thread uses the library.
void make_waits_interruptible();

/// One call from the shell, be it a command or an operation on a handle, from its arrival to its answer.
class Exchange {
 public:
  /// `span` is that of the result, and of errors that have none.
  Exchange(std::int64_t call_id, Span span, Shell& shell, Handles& handles);

  /// Does `work` on this thread, and gives the message with its result or its error.
  std::string answer(const std::function<void()>& work);
  /// The same for a comparison. Tensors have no order: they are equal or not.
  std::string answer_comparison(const std::function<bool()>& is_equal);

  Span span() const { return span_; }
  const Handles& handles() const { return handles_; }
  HeldTensor held_in(const Value& value) const;
  Tensor tensor_of(const Value& value) const { return held_in(value).tensor; }
  /// Null for anything but a tensor with named columns.
  Columns columns_of(const Value& value) const { return value.is_custom() ? held_in(value).columns : nullptr; }
  /// A tensor, or a weak number.
  Operand operand_of(const Value& value) const;

  /// Takes one value. If none is written, the result is nothing.
  ValueWriter& result() { return result_; }
  /// Writes a handle to the result.
  void give(const Tensor& tensor, const Columns& columns = nullptr);

  /// Throws Interrupted after Ctrl-C. Any thread may call it.
  void check_interrupt() const;

  // The shell answers these only for a command.
  std::string current_folder() const;
  std::optional<std::string> environment_variable(std::string_view name) const;
  std::string source_text(Span span) const;

 private:
  /// The message that `make_message` gives, or that with its error.
  std::string respond(const std::function<std::string()>& make_message);
  /// An encoded value, if the answer has one.
  std::optional<std::string> ask(const Packer& question) const;

  std::int64_t call_id_;
  Span span_;
  Shell& shell_;
  Handles& handles_;
  std::uint64_t known_interrupts_;
  Packer response_;
  ValueWriter result_;
  std::vector<std::string> given_handles_;
};

}  // namespace tenure::nushell
