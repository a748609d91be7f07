#pragma once

#include <cstdint>
#include <string_view>

// The numbers of PKWARE's APPNOTE that `.npz` needs.

namespace tenure::io::zip {

inline constexpr std::string_view local_header_magic = "PK\x03\x04";
inline constexpr std::string_view directory_entry_magic = "PK\x01\x02";
inline constexpr std::string_view end_magic = "PK\x05\x06";
inline constexpr std::string_view end64_magic = "PK\x06\x06";
inline constexpr std::string_view locator_magic = "PK\x06\x07";

/// Without their names, extra fields and comments.
inline constexpr std::size_t local_header_bytes = 30;
inline constexpr std::size_t end_bytes = 22;
inline constexpr std::size_t end64_bytes = 56;
inline constexpr std::size_t locator_bytes = 20;

inline constexpr std::uint16_t method_stored = 0;
inline constexpr std::uint16_t method_deflated = 8;
inline constexpr std::uint16_t flag_encrypted = 1;
inline constexpr std::uint16_t flag_utf8 = 1 << 11;
inline constexpr std::uint16_t extra_zip64 = 1;

/// A field that is all ones stands for a wider one elsewhere.
inline constexpr std::uint32_t see_zip64 = 0xffffffff;
inline constexpr std::uint16_t max_16_bits = 0xffff;

inline constexpr std::string_view member_suffix = ".npy";

}  // namespace tenure::io::zip
