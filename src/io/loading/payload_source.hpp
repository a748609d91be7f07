#pragma once

#include <atomic>

#include "io/formats/inflater.hpp"
#include "io/formats/member.hpp"
#include "io/loading/stored_reader.hpp"
#include "runtime/transfer/byte_stream.hpp"
#include "tenure/io.hpp"

// Takes a member of a file, and supplies its elements as a byte source for an upload.

namespace tenure::io {

/// Throws FileError, which names the file and the member.
[[noreturn]] void reject_member(const Member& member, std::string_view cause);
/// As FILE:KEY, in quotes.
std::string name_for_people(const Member& member);

/// Puts whole elements, as a file has them, in the host's byte order, and makes every bool 0 or 1.
void decode_elements(const ArrayHeader& array, std::span<std::byte> bytes);

/// Where the elements start, if the file has them just as a tensor does, and no checksum needs the host to see them.
std::optional<runtime::FilePlace> place_if_plain(const Member& member, const Payload& payload);

/// A member's elements as a tensor stores them: inflated, checked and decoded. Each piece is decoded as it is read, so
/// that needs no second pass.
class PayloadSource final : public runtime::ByteSource {
 public:
  /// `member` and `progress` must outlive this.
  PayloadSource(const Member& member, Payload payload, const Progress& progress)
      : member_(member), payload_(std::move(payload)), progress_(progress), stored_(*member.file, payload_) {}

  const ArrayHeader& array() const { return payload_.array; }
  std::size_t size_bytes() const;

  /// If the member claims a very high compression ratio, inflates it once just to check it. So a small malicious file
  /// cannot cause a huge allocation.
  void check_if_suspicious() const;

  void read_at(std::uint64_t offset_bytes, std::span<std::byte> destination) const override;
  bool is_sequential() const override { return payload_.deflated.has_value(); }
  std::optional<runtime::FilePlace> file_place() const override { return place_if_plain(member_, payload_); }
  /// Reports the bytes that arrived without `read_at`.
  void finish() const;

 private:
  void inflate_next(std::span<std::byte> destination) const;

  const Member& member_;
  const Payload payload_;
  const Progress& progress_;
  mutable std::atomic<std::size_t> reported_bytes_ = 0;
  mutable StoredReader stored_;
  /// Only between the first read and the last.
  mutable std::unique_ptr<Inflater> inflater_;
};

}  // namespace tenure::io
