#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "tenure/scalar.hpp"

#pragma GCC visibility push(default)
namespace tenure {

/// `text` with control characters and bytes that are not UTF-8 written as `\xNN`, so that a name from a file can
/// neither break a line nor command a terminal.
std::string printable(std::string_view text);

/// The bytes in "1048576", "512MiB" or "1.5GB". A bare K, M, G or T is a power of 1024. Throws ValueError.
std::uint64_t parse_size(std::string_view text);

/// The number, if `text` is one literal of the PROGRAM language, with or without a sign: "2", "-1e-3", "inf", "True".
std::optional<Scalar> parse_number(std::string_view text);

/// A size for people: "512 B", "1.5 MiB".
std::string format_size(std::uint64_t size_bytes);

}  // namespace tenure
#pragma GCC visibility pop
