#pragma once

#include <memory>

#include "engine/graph/streamed.hpp"

// A temporary file that takes a streamed value once, and is then streamed from.

namespace tenure::streaming {

/// It is in `TMPDIR`, or else in /var/tmp. It has no name, so it is gone once it is closed, even after a crash.
class CheckpointFile final : public graph::FileElements, public runtime::ByteSink {
 public:
  /// Null if the file cannot be made, or would take over half of the free space.
  static std::shared_ptr<CheckpointFile> create(std::size_t size_bytes);

  explicit CheckpointFile(int descriptor) : descriptor_(descriptor) {}
  CheckpointFile(const CheckpointFile&) = delete;
  CheckpointFile& operator=(const CheckpointFile&) = delete;
  ~CheckpointFile() override;

  void read_at(std::uint64_t offset_bytes, std::span<std::byte> destination) const override;
  void check_unchanged() const override {}
  bool allows_one_piece() const override { return false; }
  std::string name() const override { return "a checkpoint"; }

  void write(std::span<const std::byte> bytes) override;
  bool can_write_ahead() const override { return true; }
  void write_ahead(std::uint64_t offset_bytes, std::span<const std::byte> bytes) override;
  void skip(std::size_t size_bytes) override { written_bytes_ += size_bytes; }

 private:
  const int descriptor_;
  std::uint64_t written_bytes_ = 0;
};

}  // namespace tenure::streaming
