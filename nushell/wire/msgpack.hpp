#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

// MessagePack, since Nushell's other encoding, JSON, has no NaN or infinity. It is read in place and written directly:
// every number of a list is three nested maps, so a document in memory would take most of a kilobyte for each.

namespace tenure::nushell {

/// The shell sent something that the protocol does not allow.
class ProtocolError : public std::runtime_error {
 public:
  explicit ProtocolError(const std::string& cause) : std::runtime_error(prefix + cause) {}

  /// For a name that the plugin does not know, such as that of a "call" from a newer shell.
  static ProtocolError unknown(std::string_view kind, std::string_view name) {
    return ProtocolError("the " + std::string(kind) + " '" + std::string(name) + "' is not known");
  }

  /// The same error, with the name of the message or part in which it was found.
  ProtocolError within(std::string_view name) const {
    return ProtocolError("in '" + std::string(name) + "', " + (what() + std::string_view(prefix).size()));
  }

 private:
  static constexpr const char* prefix = "unexpected message from Nushell: ";
};

/// Does `work`, which reads the message or part of this name, and adds the name to its ProtocolError.
template <class Work>
auto reading(std::string_view name, const Work& work) {
  try {
    return work();
  } catch (const ProtocolError& error) {
    throw error.within(name);
  }
}

/// Finds where an object ends, in bytes that arrive in pieces. It does not recurse, however deep the object is.
class Framer {
 public:
  /// The size of the object that `bytes` starts with, once all of it is there. Each call passes the same start.
  std::optional<std::size_t> object_size(std::string_view bytes);

 private:
  std::size_t scanned_bytes_ = 0;
  std::uint64_t missing_objects_ = 1;
};

/// A view of one encoded object. Asking it for what it does not hold is a ProtocolError.
class Packed {
 public:
  class Items;
  struct Variant;

  /// `bytes` starts with the object, and may go on past it.
  explicit Packed(std::string_view bytes) : bytes_(bytes) {}

  bool is_nil() const;
  bool is_map() const;
  bool boolean() const;
  std::int64_t integer() const;
  double real() const;
  std::string_view string() const;
  /// Rust's `Vec<u8>`, which is either binary or an array of integers.
  std::string byte_vector() const;
  /// Rust's enums are a map of one entry, or only a name if they hold nothing.
  Variant variant() const;

  /// Those of an array, or a map's keys and values in turn.
  Items items() const;
  Packed operator[](std::size_t position) const;
  std::optional<Packed> find(std::string_view key) const;
  Packed operator[](std::string_view key) const;

  /// Exactly this object's bytes.
  std::string_view encoded() const;

 private:
  std::string_view bytes_;
};

struct Packed::Variant {
  std::string_view name;
  Packed content;
};

class Packed::Items {
 public:
  Items(std::string_view bytes, std::size_t count) : bytes_(bytes), remaining_(count) {}

  std::size_t remaining() const { return remaining_; }
  Packed next();

 private:
  std::string_view bytes_;
  std::size_t remaining_;
  /// An item is measured only when a later one is wanted, since it may be most of the message.
  bool is_at_given_item_ = false;
};

/// Appends objects. An array or a map is its header, followed by that many items or pairs.
class Packer {
 public:
  Packer& nil();
  Packer& boolean(bool truth);
  Packer& integer(std::int64_t number);
  Packer& real(double number);
  Packer& string(std::string_view text);
  Packer& array(std::size_t count);
  Packer& map(std::size_t count);
  /// Starts one of Rust's enums; its content follows.
  Packer& variant(std::string_view name) { return map(1).string(name); }
  Packer& encoded(std::string_view bytes);

  const std::string& bytes() const { return bytes_; }
  std::string take() { return std::move(bytes_); }

 private:
  Packer& put(std::uint8_t marker, std::uint64_t number = 0, std::size_t number_bytes = 0);
  Packer& put_count(std::size_t count, std::uint8_t short_marker, std::size_t short_limit, std::uint8_t long_marker);

  std::string bytes_;
};

}  // namespace tenure::nushell
