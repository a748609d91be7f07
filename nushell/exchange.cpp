#include "exchange.hpp"

#include <new>

#include "tenure/detail/text.hpp"
#include "tenure/detail/waiting.hpp"

namespace tenure::nushell {
namespace {

thread_local Exchange* exchange_of_thread = nullptr;

void write_failure(Packer& packer, const Failure& failure) {
  packer.map(3).string("msg").string(failure.cause).string("help");
  failure.help.empty() ? packer.nil() : packer.string(failure.help);
  packer.string("labels").array(1).map(2).string("text").string(failure.label);
  write_span(packer.string("span"), failure.span);
}

}  // namespace

Packer begin_response(std::int64_t call_id) { return Packer().variant("CallResponse").array(2).integer(call_id); }

std::string empty_response(std::int64_t call_id) {
  return begin_response(call_id).variant("PipelineData").string("Empty").take();
}

std::string error_response(std::int64_t call_id, Span span) {
  Packer response = begin_response(call_id).variant("Error");
  try {
    throw;
  } catch (const Failure& failure) {
    write_failure(response, failure);
  } catch (const ForwardedError& error) {
    response.encoded(error.encoded);
  } catch (const Interrupted&) {
    write_failure(response, {"interrupted", span, "this was stopped"});
  } catch (const std::bad_alloc&) {
    write_failure(response, {"out of host memory", span, "this failed"});
  } catch (const std::exception& error) {
    write_failure(response, {printable(error.what()), span, "this failed"});
  }
  return response.take();
}

void make_waits_interruptible() {
  const auto begin = []() -> void* { return exchange_of_thread; };
  const auto poll = [](void* exchange) {
    if (exchange != nullptr) static_cast<const Exchange*>(exchange)->check_interrupt();
  };
  set_wait_hooks({.begin = begin, .poll = poll});
}

Exchange::Exchange(std::int64_t call_id, Span span, Shell& shell, Handles& handles)
    : call_id_(call_id),
      span_(span),
      shell_(shell),
      handles_(handles),
      known_interrupts_(shell.interrupts()),
      response_(begin_response(call_id)),
      result_(response_, span) {}

std::string Exchange::answer(const std::function<void()>& work) {
  return respond([&] {
    // The value is followed by its metadata.
    const std::size_t empty_bytes = response_.variant("PipelineData").variant("Value").array(2).bytes().size();
    work();
    return response_.bytes().size() == empty_bytes ? empty_response(call_id_) : response_.nil().take();
  });
}

std::string Exchange::answer_comparison(const std::function<bool()>& is_equal) {
  return respond([&] {
    response_.variant("Ordering");
    return (is_equal() ? response_.string("Equal") : response_.nil()).take();
  });
}

std::string Exchange::respond(const std::function<std::string()>& make_message) {
  exchange_of_thread = this;
  std::string message;
  try {
    message = make_message();
  } catch (...) {
    // The shell never sees these, so it would never drop them.
    for (const std::string& handle : given_handles_) handles_.remove(handle);
    message = error_response(call_id_, span_);
  }
  exchange_of_thread = nullptr;
  return message;
}

HeldTensor Exchange::held_in(const Value& value) const {
  return handles_.find(value.custom()["data"].byte_vector(), value.span());
}

Operand Exchange::operand_of(const Value& value) const {
  if (value.is_number() || value.is_complex()) return value.scalar();
  if (!value.is_custom()) value.reject("a number or a tensor", "`tenure from-nu` makes a tensor of a list or a table");
  return tensor_of(value);
}

void Exchange::give(const Tensor& tensor, const Columns& columns) {
  result_.handle(given_handles_.emplace_back(handles_.add({tensor, columns})));
}

void Exchange::check_interrupt() const {
  if (shell_.interrupts() != known_interrupts_) throw Interrupted();
}

std::string Exchange::current_folder() const {
  const std::optional<std::string> folder = ask(Packer().string("GetCurrentDir"));
  if (!folder) throw ProtocolError("it names no current folder");
  return std::string(Value(Packed(*folder)).string());
}

std::optional<std::string> Exchange::environment_variable(std::string_view name) const {
  const std::optional<std::string> encoded = ask(Packer().variant("GetEnvVar").string(name));
  if (!encoded) return std::nullopt;
  const Value value{Packed(*encoded)};
  return value.is_nothing() ? std::nullopt : std::optional(std::string(value.string()));
}

std::string Exchange::source_text(Span span) const {
  Packer question;
  write_span(question.variant("GetSpanContents"), span);
  const std::optional<std::string> text = ask(question);
  return text ? Packed(*text)["Binary"]["val"].byte_vector() : "";
}

std::optional<std::string> Exchange::ask(const Packer& question) const {
  const std::string encoded = shell_.ask(call_id_, question, known_interrupts_);
  const Packed answer(encoded);
  if (const std::optional<Packed> error = answer.find("Error")) throw ForwardedError{std::string(error->encoded())};
  if (!answer.find("PipelineData")) throw ProtocolError::unknown("answer", answer.variant().name);
  const auto [kind, content] = answer["PipelineData"].variant();
  if (kind == "Empty") return std::nullopt;
  if (kind != "Value") throw ProtocolError::unknown("answer", kind);
  return std::string(content[0].encoded());
}

}  // namespace tenure::nushell
