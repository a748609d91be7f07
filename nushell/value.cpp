#include "value.hpp"

#include <algorithm>
#include <cctype>
#include <iomanip>
#include <sstream>

#include "tenure/detail/text.hpp"

namespace tenure::nushell {
namespace {

/// "CellPath" becomes "cell path".
std::string in_words(std::string_view type) {
  std::string words;
  for (const unsigned char letter : type) {
    if (std::isupper(letter) != 0 && !words.empty()) words += ' ';
    words += static_cast<char>(std::tolower(letter));
  }
  return printable(words);
}

}  // namespace

Span read_span(Packed packed) { return {packed["start"].integer(), packed["end"].integer()}; }

void write_span(Packer& packer, Span span) {
  packer.map(2).string("start").integer(span.start).string("end").integer(span.end);
}

bool Value::boolean() const { return content(is_bool(), "a bool").boolean(); }

std::int64_t Value::integer() const { return content(is_int(), "an int").integer(); }

double Value::real() const {
  if (is_int()) return static_cast<double>(integer());
  if (is_bool()) return boolean() ? 1 : 0;
  return content(is_float(), "a number").real();
}

bool Value::is_empty_cell() const {
  return is_nothing() || (variant_.name == "String" && string().find_first_not_of(" \t") == std::string_view::npos);
}

bool Value::is_complex() const {
  if (!is_record()) return false;
  const Fields parts = fields();
  const auto has = [&](std::string_view name) {
    return std::ranges::any_of(parts, [&](const auto& part) { return part.first == name; });
  };
  return parts.size() == 2 && has("real") && has("imag");
}

Scalar::Complex Value::complex() const {
  if (!is_complex()) return {real(), 0};
  Scalar::Complex number;
  for (const auto& [name, part] : fields()) (name == "real" ? number.real : number.imag) = part.real();
  return number;
}

Scalar Value::scalar() const {
  if (is_complex()) return complex();
  if (is_int()) return integer();
  if (is_bool()) return boolean();
  return real();
}

std::string_view Value::string() const {
  return content(variant_.name == "String" || variant_.name == "Glob", "a string").string();
}

Packed::Items Value::items() const {
  if (!is_list()) reject("a list");
  return variant_.content["vals"].items();
}

Value::Fields Value::fields() const {
  Fields fields;
  for (Packed::Items entries = content(is_record(), "a record").items(); entries.remaining() > 0;) {
    const std::string_view name = entries.next().string();
    fields.emplace_back(name, Value(entries.next()));
  }
  return fields;
}

Packed Value::custom() const {
  if (!is_custom()) reject("a tensor", "`tenure from-nu` makes a tensor of a number, a list or a table");
  return variant_.content["val"];
}

std::string Value::description() const {
  constexpr std::size_t max_shown_bytes = 60;
  if (is_nothing()) return "null";
  if (is_int()) return std::to_string(integer());
  if (is_float()) return (std::ostringstream() << std::setprecision(15) << real()).str();
  if (variant_.name != "String") return is_custom() ? std::string(tensor_type_name) : in_words(variant_.name);
  return "the string '" + printable(string().substr(0, max_shown_bytes)) +
         (string().size() > max_shown_bytes ? "...'" : "'");
}

void Value::reject(std::string_view expected, std::string help) const {
  if (is_error()) throw ForwardedError{std::string(variant_.content["error"].encoded())};
  throw Failure("expected " + std::string(expected) + ", found " + description(), span(),
                "not " + std::string(expected), std::move(help));
}

Packed Value::content(bool has_type, std::string_view expected) const {
  if (!has_type) reject(expected);
  return variant_.content["val"];
}

ValueWriter::ValueWriter(Packer& packer, Span span) : packer_(packer) {
  Packer entry;
  write_span(entry.string("span"), span);
  span_entry_ = entry.take();
}

void ValueWriter::nothing() {
  packer_.variant("Nothing").map(1);
  end_value();
}

void ValueWriter::boolean(bool truth) {
  begin_value("Bool").boolean(truth);
  end_value();
}

void ValueWriter::integer(std::int64_t number) {
  begin_value("Int").integer(number);
  end_value();
}

void ValueWriter::real(double number) {
  // Large lists are nearly always of floats.
  static const std::string beginning = Packer().variant("Float").map(2).string("val").take();
  packer_.encoded(beginning).real(number);
  end_value();
}

void ValueWriter::complex(Scalar::Complex number) {
  record(2, [&] {
    field("real").real(number.real);
    field("imag").real(number.imag);
  });
}

void ValueWriter::filesize(std::int64_t size_bytes) {
  begin_value("Filesize").integer(size_bytes);
  end_value();
}

void ValueWriter::text(std::string_view text) {
  begin_value("String").string(printable(text));
  end_value();
}

void ValueWriter::shape(const Shape& shape) {
  list(shape.size(), [&] {
    for (const std::int64_t extent : shape) integer(extent);
  });
}

void ValueWriter::handle(std::string_view data) {
  begin_value("Custom").map(4).string("type").string("PluginCustomValue").string("name").string(tensor_type_name);
  packer_.string("notify_on_drop").boolean(true).string("data").array(data.size());
  for (const unsigned char byte : data) packer_.integer(byte);
  end_value();
}

ValueWriter& ValueWriter::field(std::string_view name) {
  packer_.string(name);
  return *this;
}

Packer& ValueWriter::begin_value(std::string_view type) { return packer_.variant(type).map(2).string("val"); }

}  // namespace tenure::nushell
