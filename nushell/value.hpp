#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "failure.hpp"
#include "tenure/scalar.hpp"
#include "tenure/shape.hpp"
#include "wire/msgpack.hpp"

// Nushell's values, as they are read and written.

namespace tenure::nushell {

/// What `describe` calls a handle.
inline constexpr std::string_view tensor_type_name = "tensor";

Span read_span(Packed packed);
void write_span(Packer& packer, Span span);

/// A view of a value in a message. Asking it for another type than it has is a Failure that points at it.
class Value {
 public:
  using Fields = std::vector<std::pair<std::string_view, Value>>;

  explicit Value(Packed packed) : packed_(packed), variant_(packed.variant()) {}

  bool is_nothing() const { return variant_.name == "Nothing"; }
  bool is_bool() const { return variant_.name == "Bool"; }
  bool is_int() const { return variant_.name == "Int"; }
  bool is_float() const { return variant_.name == "Float"; }
  bool is_number() const { return is_float() || is_int() || is_bool(); }
  /// `null`, or a string of nothing but spaces, as an empty cell of a CSV file is.
  bool is_empty_cell() const;
  /// A complex number is the record {real, imag}.
  bool is_complex() const;
  bool is_list() const { return variant_.name == "List"; }
  bool is_record() const { return variant_.name == "Record"; }
  bool is_error() const { return variant_.name == "Error"; }
  bool is_custom() const { return variant_.name == "Custom"; }
  Span span() const { return read_span(variant_.content["span"]); }

  bool boolean() const;
  std::int64_t integer() const;
  /// Of a float, an int or a bool.
  double real() const;
  /// Of a real number too.
  Scalar::Complex complex() const;
  Scalar scalar() const;
  std::string_view string() const;
  /// Each is a Value.
  Packed::Items items() const;
  Fields fields() const;
  /// The plugin's own part of a custom value.
  Packed custom() const;

  std::string_view encoded() const { return packed_.encoded(); }
  /// For a message: "null", "2.5", "the string 'n/a'", or else the name of the type.
  std::string description() const;
  /// Throws "expected `expected`, found" this value.
  [[noreturn]] void reject(std::string_view expected, std::string help = {}) const;

 private:
  Packed content(bool has_type, std::string_view expected) const;

  Packed packed_;
  Packed::Variant variant_;
};

/// Appends values that all have one span.
class ValueWriter {
 public:
  ValueWriter(Packer& packer, Span span);

  void nothing();
  void boolean(bool truth);
  void integer(std::int64_t number);
  void real(double number);
  /// As the record {real, imag}.
  void complex(Scalar::Complex number);
  void filesize(std::int64_t size_bytes);
  /// For names and messages: what is not printable UTF-8 is escaped.
  void text(std::string_view text);
  void shape(const Shape& shape);
  void handle(std::string_view data);
  /// With its own span. It must hold no tensor.
  void copy(const Value& value) { packer_.encoded(value.encoded()); }

  /// `write_items` must write `count` values.
  template <class WriteItems>
  void list(std::size_t count, const WriteItems& write_items) {
    packer_.variant("List").map(2).string("vals").array(count);
    write_items();
    end_value();
  }

  /// `write_fields` must write `count` values, each after its `field`.
  template <class WriteFields>
  void record(std::size_t count, const WriteFields& write_fields) {
    begin_value("Record").map(count);
    write_fields();
    end_value();
  }

  /// `name` must be UTF-8.
  ValueWriter& field(std::string_view name);

 private:
  Packer& begin_value(std::string_view type);
  void end_value() { packer_.encoded(span_entry_); }

  Packer& packer_;
  std::string span_entry_;
};

}  // namespace tenure::nushell
