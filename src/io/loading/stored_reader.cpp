#include "io/loading/stored_reader.hpp"

#include <algorithm>

#include "base/shape.hpp"
#include "io/formats/checksum.hpp"
#include "runtime/threads/waiting.hpp"

namespace tenure::io {
namespace {

/// So much is summed at a time, while it is still in the core's second-level cache.
constexpr std::size_t checksum_step_bytes = std::size_t{256} << 10;
/// Reading a matrix by columns leaves a separate sum for each row. This keeps them within 1 MiB.
constexpr std::size_t max_separate_sums = 16384;

}  // namespace

StoredReader::StoredReader(const InputFile& file, const Payload& payload)
    : file_(file),
      start_bytes_(payload.start_bytes),
      size_bytes_(byte_size(payload.array.shape, payload.array.dtype)),
      checksum_(payload.checksum) {}

void StoredReader::read_at(std::uint64_t offset_bytes, std::span<std::byte> destination) {
  if (!checksum_) return file_.read_at(start_bytes_ + offset_bytes, destination);
  read_and_sum(offset_bytes, destination);
  // Once partial checksums have been dropped, only the byte count shows that the reads may have covered the whole
  // payload.
  const bool may_be_covered = (read_bytes_ += destination.size()) >= size_bytes_;
  may_be_covered&& has_dropped_sums_ ? verify() : check_if_all_summed();
}

void StoredReader::verify() {
  if (!checksum_) return;
  std::vector<std::byte> scratch;
  for (Range gap = first_gap({0, size_bytes_}); gap.size_bytes() > 0; gap = first_gap({0, size_bytes_})) {
    runtime::poll();
    scratch.resize(std::min<std::uint64_t>(checksum_step_bytes, size_bytes_ - gap.start_bytes));
    read_and_sum(gap.start_bytes, scratch);
  }
  check_if_all_summed();
}

void StoredReader::read_and_sum(std::uint64_t offset_bytes, std::span<std::byte> destination) {
  const auto part = [&](Range range) {
    return destination.subspan(range.start_bytes - offset_bytes, range.size_bytes());
  };
  for (Range left{offset_bytes, offset_bytes + destination.size()}; left.size_bytes() > 0;) {
    const Range gap = first_gap(left);
    file_.read_at(start_bytes_ + left.start_bytes, part({left.start_bytes, gap.start_bytes}));
    const bool is_done = gap.size_bytes() == 0 || record(gap, checksum_while_reading(gap.start_bytes, part(gap)));
    left.start_bytes = is_done ? gap.end_bytes : gap.start_bytes;
  }
}

std::uint32_t StoredReader::checksum_while_reading(std::uint64_t offset_bytes, std::span<std::byte> destination) const {
  std::uint32_t checksum = 0;
  for (std::size_t done_bytes = 0; done_bytes < destination.size(); done_bytes += checksum_step_bytes) {
    const auto step = destination.subspan(done_bytes, std::min(checksum_step_bytes, destination.size() - done_bytes));
    file_.read_at(start_bytes_ + offset_bytes + done_bytes, step);
    checksum = checksum_after(checksum, step);
  }
  return checksum;
}

StoredReader::Range StoredReader::first_gap(Range range) {
  const std::lock_guard lock(mutex_);
  const auto after = sums_.upper_bound(range.start_bytes);
  if (after != sums_.begin())
    range.start_bytes = std::clamp(std::prev(after)->second.end_bytes, range.start_bytes, range.end_bytes);
  if (after != sums_.end()) range.end_bytes = std::min(range.end_bytes, after->first);
  return range;
}

bool StoredReader::record(Range range, std::uint32_t checksum) {
  const std::lock_guard lock(mutex_);
  const auto none = sums_.end();
  const auto after = sums_.upper_bound(range.start_bytes);
  const auto before = after == sums_.begin() ? none : std::prev(after);
  if (before != none && before->second.end_bytes > range.start_bytes) return false;
  if (after != none && after->first < range.end_bytes) return false;

  Sum sum{range.end_bytes, checksum};
  if (after != none && after->first == range.end_bytes) {
    const Sum& next = after->second;
    sum = {next.end_bytes, joined_checksum(checksum, next.checksum, next.end_bytes - range.end_bytes)};
    sums_.erase(after);
  }
  if (before != none && before->second.end_bytes == range.start_bytes) {
    before->second = {sum.end_bytes,
                      joined_checksum(before->second.checksum, sum.checksum, sum.end_bytes - range.start_bytes)};
  } else if (sums_.size() < max_separate_sums || range.start_bytes == 0) {
    // `verify` extends the sum at the start, so there is always room for that one.
    sums_.emplace(range.start_bytes, sum);
  } else {
    has_dropped_sums_ = true;
  }
  return true;
}

void StoredReader::check_if_all_summed() {
  const std::lock_guard lock(mutex_);
  const auto first = sums_.find(0);
  if (first == sums_.end() || first->second.end_bytes < size_bytes_) return;
  check_checksum(joined_checksum(checksum_->of_header, first->second.checksum, size_bytes_), checksum_->stated);
}

}  // namespace tenure::io
