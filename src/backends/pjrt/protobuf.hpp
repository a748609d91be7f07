#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

// Reads and writes as much of the protocol buffers wire format as XLA's compile options and shapes need.

namespace tenure::pjrt::protobuf {

/// These encode one field. A message is the concatenation of its fields.
std::string integer_field(int number, std::uint64_t value);
std::string bytes_field(int number, std::string_view bytes);

// The values of the field with this number, in order. Both readers stop where the message is malformed.
std::vector<std::string_view> read_bytes(std::string_view message, int number);
/// Accepts packed and unpacked encodings.
std::vector<std::int64_t> read_integers(std::string_view message, int number);

}  // namespace tenure::pjrt::protobuf
