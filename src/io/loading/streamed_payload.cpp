#include "io/loading/streamed_payload.hpp"

#include <algorithm>
#include <deque>
#include <mutex>

#include "base/format.hpp"
#include "io/loading/payload_source.hpp"
#include "runtime/threads/waiting.hpp"
#include "runtime/trace.hpp"

namespace tenure::io {
namespace {

/// Reads a deflate stream at any offset. It saves the inflater's state at regular intervals, and resumes from the
/// nearest one before the offset.
class SeekingInflater {
 public:
  SeekingInflater(const InputFile& file, const Deflated& stream)
      : spacing_bytes_(std::max(min_spacing_bytes, stream.size_bytes / max_states)),
        current_(std::make_unique<Inflater>(file, stream)) {}

  void read_at(std::uint64_t offset_bytes, std::span<std::byte> destination) {
    const runtime::InterruptibleLock lock(mutex_);
    // Take the inflater out, so that it is discarded if it throws.
    std::unique_ptr<Inflater> inflater = std::move(current_);
    if (states_.empty()) states_.emplace_back(*inflater);
    const Inflater& nearest = states_[std::min<std::size_t>(offset_bytes / spacing_bytes_, states_.size() - 1)];
    if (!inflater || inflater->inflated_bytes() > offset_bytes || inflater->inflated_bytes() < nearest.inflated_bytes())
      inflater = std::make_unique<Inflater>(nearest);
    std::vector<std::byte> skipped;
    while (inflater->inflated_bytes() < offset_bytes) {
      runtime::poll();
      skipped.resize(std::min(min_spacing_bytes, offset_bytes - inflater->inflated_bytes()));
      advance(*inflater, skipped);
    }
    advance(*inflater, destination);
    current_ = std::move(inflater);
  }

 private:
  /// Each takes about 40 KiB.
  static constexpr std::uint64_t max_states = 512;
  static constexpr std::uint64_t min_spacing_bytes = 256 << 10;

  void advance(Inflater& inflater, std::span<std::byte> destination) {
    while (!destination.empty()) {
      const std::size_t step_bytes =
          std::min(destination.size(), spacing_bytes_ - inflater.inflated_bytes() % spacing_bytes_);
      inflater.read(destination.first(step_bytes));
      destination = destination.subspan(step_bytes);
      if (inflater.inflated_bytes() == states_.size() * spacing_bytes_) states_.emplace_back(inflater);
    }
  }

  const std::uint64_t spacing_bytes_;
  std::timed_mutex mutex_;
  std::unique_ptr<Inflater> current_;
  /// One at each multiple of the spacing that has been reached.
  std::deque<Inflater> states_;
};

class StreamedPayload final : public graph::FileElements {
 public:
  StreamedPayload(Member member, Payload payload, const LoadOptions& options)
      : member_(std::move(member)),
        payload_(std::move(payload)),
        progress_(options.progress),
        allows_one_piece_(options.mode == LoadMode::StreamIfLarge),
        stored_(*member_.file, payload_) {
    if (payload_.deflated) inflater_.emplace(*member_.file, *payload_.deflated);
  }

  void read_at(std::uint64_t offset_bytes, std::span<std::byte> destination) const override {
    const runtime::TraceSpan span("read",
                                  [&] { return "read " + format_bytes(static_cast<double>(destination.size())); });
    try {
      inflater_ ? inflater_->read_at(payload_.start_bytes + offset_bytes, destination)
                : stored_.read_at(offset_bytes, destination);
    } catch (const BadContent& cause) {
      check_unchanged();
      reject_member(member_, cause.what());
    }
    decode_elements(payload_.array, destination);
    if (progress_) progress_(destination.size());
  }

  bool is_sequential() const override { return inflater_.has_value(); }
  std::optional<runtime::FilePlace> file_place() const override { return place_if_plain(member_, payload_); }
  void check_unchanged() const override { member_.file->check_unchanged(); }
  bool allows_one_piece() const override { return allows_one_piece_; }

  std::string name() const override { return name_for_people(member_); }

 private:
  const Member member_;
  const Payload payload_;
  const Progress progress_;
  const bool allows_one_piece_;
  mutable StoredReader stored_;
  mutable std::optional<SeekingInflater> inflater_;
};

}  // namespace

std::shared_ptr<const graph::FileElements> streamed_payload(const Member& member, const Payload& payload,
                                                            const LoadOptions& options) {
  return std::make_shared<const StreamedPayload>(member, payload, options);
}

}  // namespace tenure::io
