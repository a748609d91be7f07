#include "tenure/program.hpp"

#include <algorithm>

#include "commands/options.hpp"
#include "program_inputs.hpp"
#include "tenure/detail/text.hpp"

namespace tenure::nushell {
namespace {

/// Points into the program where the user's text holds it as it is, and not in a variable or with escapes.
Failure locate(const Call& call, const Value& program, const ProgramError& error) {
  const std::string_view message = error.what();
  const std::size_t line_end = std::min(message.find('\n'), message.size());
  const std::string cause(message.substr(0, line_end));
  const Span span = program.span();
  const std::string source = call.exchange.source_text(span);
  const std::size_t text_start = source.starts_with('$') ? std::string::npos : source.rfind(program.string());
  if (text_start == std::string::npos) return {std::string(message), span, "in this program"};
  const std::int64_t start = span.start + static_cast<std::int64_t>(text_start + error.offset_bytes());
  return {cause, {start, std::min(span.end, start + static_cast<std::int64_t>(error.size_bytes()))}, "here"};
}

class ResultWriter {
 public:
  explicit ResultWriter(Exchange& exchange) : exchange_(exchange), writer_(exchange.result()) {}

  void operator()(const Tensor& tensor) { exchange_.give(tensor); }
  void operator()(const Scalar& scalar) { std::visit(*this, scalar.value()); }
  void operator()(const std::string& text) { writer_.text(text); }
  void operator()(bool truth) { writer_.boolean(truth); }
  void operator()(std::int64_t number) { writer_.integer(number); }
  void operator()(double number) { writer_.real(number); }
  void operator()(std::uint64_t number) { throw OverflowError(std::to_string(number) + " does not fit Nushell's int"); }
  void operator()(Scalar::Complex number) { writer_.complex(number); }

  void operator()(const std::vector<ProgramValue>& items) {
    writer_.list(items.size(), [&] {
      for (const ProgramValue& item : items) std::visit(*this, item.content);
    });
  }

  void operator()(const ProgramValue::Dict& entries) {
    writer_.record(entries.size(), [&] {
      for (const auto& [name, value] : entries) {
        writer_.field(printable(name));
        std::visit(*this, value.content);
      }
    });
  }

 private:
  Exchange& exchange_;
  ValueWriter& writer_;
};

void run_eval(const Call& call) {
  const Value& text = call.positional(0);
  const ProgramInputs inputs(call);
  blaming(text.span(), "this program", [&] {
    try {
      const Program program(text.string(), inputs.names());
      const auto [tensors, options] = inputs.bind(program);
      std::visit(ResultWriter(call.exchange), program.run(tensors, options).content);
    } catch (const ProgramError& error) {
      Failure failure = locate(call, text, error);
      failure.help = inputs.hint();
      throw Failure(failure);
    }
  });
}

}  // namespace

std::vector<Command> program_commands() {
  return {
      {.name = "tenure eval",
       .summary = "Run a program that is written as in NumPy.",
       .details = "What is piped in is named x. A table's columns, and a record's fields, go by their own names. "
                  "Tensors come back as tensors, a tuple as a list, and a dict as a record.",
       .input = Type::Any,
       .required = {{"program", Type::String, "Assignments, then one expression"}},
       .optional = {{"inputs", Type::Record, "Further tensors, numbers or lists, by name; they hide piped ones"}},
       .named = {{"device", Type::String, "Where the tensors that the program creates go; by default to its inputs"},
                 {"dtype", Type::String, "The dtype that lists and tables are uploaded as. By default float64"},
                 missing_parameter},
       .examples =
           {{"Centre each column",
             "[[1 2] [3 6]] | tenure from-nu | tenure eval 'x - mean(x, axis=0)' | tenure into-nu",
             "[[-1.0, -2.0], [1.0, 2.0]]"},
            {"Two inputs",
             "[1 5] | tenure from-nu | tenure eval 'maximum(x, y)' {y: ([3 3] | tenure from-nu)} | tenure into-nu",
             "[3.0, 5.0]"},
            {"The columns of a table, and a number",
             "[[item price]; [tea 4] [jam 6]] | tenure eval 'price * k' {k: 2} | tenure into-nu", "[8.0, 12.0]"},
            {"No input", "tenure eval 'arange(4) ** 2' | tenure into-nu", "[0, 1, 4, 9]"}},
       .run = run_eval},
  };
}

}  // namespace tenure::nushell
