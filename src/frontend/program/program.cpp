#include "tenure/program.hpp"

#include <cmath>
#include <set>

#include "base/escape.hpp"
#include "frontend/printing/print_numbers.hpp"
#include "frontend/program/evaluator.hpp"
#include "frontend/program/lexer.hpp"
#include "frontend/program/limits.hpp"
#include "frontend/program/parser.hpp"
#include "library/core/tensor_nodes.hpp"
#include "tenure/detail/text.hpp"
#include "tenure/print.hpp"

namespace tenure {
namespace {

using program::Number;
using program::Sequence;
using program::Value;

void check_input_names(const std::vector<std::string>& names) {
  std::set<std::string_view> seen;
  for (const std::string& name : names) {
    if (!program::is_name(name)) {
      fail<ValueError>("{} cannot name an input: use letters, digits and _, and no keyword", in_quotes(name));
    }
    if (!seen.insert(name).second) fail<ValueError>("input {} is given twice", in_quotes(name));
  }
}

ProgramValue to_public(const Value& value) {
  if (const auto* tensor = value.get<Handle>()) return {tensor->value()};
  if (const auto* number = value.get<Number>()) return {functions::to_scalar(*number)};
  if (const auto* dtype = value.get<DType>()) return {std::string(dtype_name(*dtype))};
  if (const auto* text = value.get<std::string>()) return {escaped(*text)};
  const auto* sequence = value.get<Sequence>();
  if (sequence == nullptr) reject(value, {"the result"}, "a tensor, a number, a dtype or a tuple of them");
  std::vector<ProgramValue> items;
  for (const Value& item : sequence->items()) items.push_back(to_public(item));
  return {std::move(items)};
}

Tensor to_result(const Value& value, const ProgramOptions& options) {
  const std::optional<Device> device = device_of(value) ? std::nullopt : options.device;
  return to_tensor(value, {"a result that must be one tensor"}, {.device = device});
}

/// The entries of a result that is a dict.
template <class Convert>
auto name_items(const program::Code& code, const Value& result, Convert convert) {
  std::vector<std::pair<std::string, decltype(convert(result))>> named;
  for (const Value& item : result.get<Sequence>()->items())
    named.emplace_back(code.result_names->at(named.size()), convert(item));
  return named;
}

/// Runs the code, and passes its result through `finish`, whose errors point at the last expression.
template <class Finish>
auto run_code(const program::Code& code, std::string_view text, Program::Inputs inputs, const ProgramOptions& options,
              Finish finish) {
  for (const std::string& name : code.used_inputs) {
    if (!inputs.contains(name) && !options.numbers.contains(name))
      fail<ValueError>("the program's input '{}' is missing", name);
  }
  try {
    const Value result = program::evaluate(code, std::move(inputs), options);
    try {
      return finish(result);
    } catch (const Error&) {
      program::rethrow_at(code.result_span);
    }
  } catch (const ProgramError& error) {
    throw program::with_source_line(error, text);
  }
}

/// As Python writes it: "2j", "(1.5-2j)".
std::string complex_text(const Scalar::Complex& number) {
  const auto part = [](double value) {
    const std::string text = printing::format_float(value);
    return text.ends_with(".0") ? text.substr(0, text.size() - 2) : text;
  };
  std::string imag = part(number.imag) + 'j';
  if (number.real == 0 && !std::signbit(number.real)) return imag;
  return formatted("({}{}{})", part(number.real), imag.starts_with('-') ? "" : "+", imag);
}

std::string scalar_text(const Scalar& scalar) {
  if (const auto* number = std::get_if<Scalar::Complex>(&scalar.value())) return complex_text(*number);
  if (const bool* truth = std::get_if<bool>(&scalar.value())) return *truth ? "True" : "False";
  if (const double* real = std::get_if<double>(&scalar.value())) return printing::format_float(*real);
  if (const auto* integer = std::get_if<std::int64_t>(&scalar.value())) return formatted("{}", *integer);
  return formatted("{}", std::get<std::uint64_t>(scalar.value()));
}

}  // namespace

Program::Program(std::string_view text, const std::vector<std::string>& input_names) {
  if (text.size() > program::max_program_bytes) {
    fail<ValueError>("the program has {} bytes, over the limit of {}", text.size(), program::max_program_bytes);
  }
  check_input_names(input_names);
  text_ = text;
  try {
    code_ = std::make_shared<const program::Code>(program::parse(text, input_names));
  } catch (const ProgramError& error) {
    throw program::with_source_line(error, text);
  }
}

bool Program::uses(std::string_view input_name) const { return code_->used_inputs.contains(input_name); }

bool Program::gives_dict() const { return code_->result_names.has_value(); }

ProgramValue Program::run(Inputs inputs, const ProgramOptions& options) const {
  return run_code(*code_, text_, std::move(inputs), options, [&](const Value& result) {
    return gives_dict() ? ProgramValue{name_items(*code_, result, to_public)} : to_public(result);
  });
}

Tensor Program::run_to_tensor(Inputs inputs, const ProgramOptions& options) const {
  return run_code(*code_, text_, std::move(inputs), options, [&](const Value& result) {
    if (gives_dict()) fail<TypeError>("the result must be one tensor, not a dict");
    return to_result(result, options);
  });
}

NamedTensors Program::run_to_tensors(Inputs inputs, const ProgramOptions& options) const {
  return run_code(*code_, text_, std::move(inputs), options, [&](const Value& result) {
    if (!gives_dict()) fail<TypeError>("the result must be a dict");
    return name_items(*code_, result, [&](const Value& item) { return to_result(item, options); });
  });
}

std::optional<Scalar> parse_number(std::string_view text) try {
  const std::vector<program::Token> tokens = program::tokenize(text);
  const bool is_signed = text.starts_with('-') || text.starts_with('+');
  const program::Token& last = tokens[std::min<std::size_t>(is_signed ? 1 : 0, tokens.size() - 1)];
  const bool is_literal = last.kind == program::TokenKind::Numeral || last.text == "inf" || last.text == "nan" ||
                          last.text == "True" || last.text == "False";
  if (!is_literal || last.text != text.substr(is_signed ? 1 : 0)) return std::nullopt;
  return std::get<Scalar>(Program(text).run({}).content);
} catch (const ProgramError&) {
  return std::nullopt;
}

std::vector<Tensor> ProgramValue::tensors() const {
  if (const auto* tensor = std::get_if<Tensor>(&content)) return {*tensor};
  std::vector<Tensor> found;
  if (const auto* items = std::get_if<std::vector<ProgramValue>>(&content)) {
    for (const ProgramValue& item : *items) {
      for (const Tensor& tensor : item.tensors()) found.push_back(tensor);
    }
  }
  if (const auto* entries = std::get_if<Dict>(&content)) {
    for (const auto& [name, item] : *entries) {
      for (const Tensor& tensor : item.tensors()) found.push_back(tensor);
    }
  }
  return found;
}

std::string to_string(const ProgramValue& value) {
  if (const auto* tensor = std::get_if<Tensor>(&value.content)) return to_string(*tensor);
  if (const auto* scalar = std::get_if<Scalar>(&value.content)) return scalar_text(*scalar);
  if (const auto* text = std::get_if<std::string>(&value.content)) return *text;

  // Together they can share kernels.
  const std::vector<Tensor> tensors = value.tensors();
  core::prepare_to_read(tensors);
  std::vector<std::string> parts;
  if (const auto* entries = std::get_if<ProgramValue::Dict>(&value.content)) {
    for (const auto& [name, item] : *entries) {
      const std::string text = to_string(item);
      parts.push_back(escaped(name) + (text.find('\n') == std::string::npos ? ": " : ":\n") + text);
    }
    return parts.empty() ? "{}" : joined(parts, "\n");
  }
  for (const ProgramValue& item : std::get<std::vector<ProgramValue>>(value.content)) parts.push_back(to_string(item));
  if (!tensors.empty()) return joined(parts, "\n");
  return formatted("({}{})", joined(parts), parts.size() == 1 ? "," : "");
}

}  // namespace tenure
