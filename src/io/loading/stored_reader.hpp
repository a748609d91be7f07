#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <span>

#include "io/formats/member.hpp"

namespace tenure::io {

/// Reads the bytes of a payload that is not compressed, in any order and from any threads. If the payload has a
/// checksum, each thread sums what it reads, and the sums of neighbouring ranges are joined. The read that supplies the
/// last missing byte throws BadContent if the checksum is wrong, and so does every later one.
class StoredReader {
 public:
  /// `file` must outlive this.
  StoredReader(const InputFile& file, const Payload& payload);

  /// The offset counts from the first element.
  void read_at(std::uint64_t offset_bytes, std::span<std::byte> destination);
  /// Reads whatever has not been summed yet, just to check the checksum.
  void verify();

 private:
  struct Range {
    std::uint64_t start_bytes = 0;
    std::uint64_t end_bytes = 0;

    std::uint64_t size_bytes() const { return end_bytes - start_bytes; }
  };

  struct Sum {
    std::uint64_t end_bytes = 0;
    std::uint32_t checksum = 0;
  };

  /// Reads, and sums the parts that no earlier read has.
  void read_and_sum(std::uint64_t offset_bytes, std::span<std::byte> destination);
  std::uint32_t checksum_while_reading(std::uint64_t offset_bytes, std::span<std::byte> destination) const;
  /// The first part of `range` that has no sum; or else an empty range at its end.
  Range first_gap(Range range);
  /// False if another thread has summed a part of that range meanwhile.
  bool record(Range range, std::uint32_t checksum);
  void check_if_all_summed();

  const InputFile& file_;
  const std::uint64_t start_bytes_;
  const std::uint64_t size_bytes_;
  const std::optional<StoredChecksum> checksum_;

  std::mutex mutex_;
  /// By their starts. No two overlap or touch.
  std::map<std::uint64_t, Sum> sums_;
  std::atomic<std::uint64_t> read_bytes_ = 0;
  std::atomic<bool> has_dropped_sums_ = false;
};

}  // namespace tenure::io
