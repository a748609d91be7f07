#pragma once

#include <memory>
#include <span>

#include "io/formats/member.hpp"

struct z_stream_s;

namespace tenure::io {

/// Reads a deflate stream in order, and never past its stated size. Its errors are BadContent.
class Inflater {
 public:
  /// `file` must outlive this.
  Inflater(const InputFile& file, const Deflated& stream);
  /// The copy goes on from the same place.
  Inflater(const Inflater& other);
  Inflater& operator=(const Inflater&) = delete;
  ~Inflater();

  std::uint64_t inflated_bytes() const { return inflated_bytes_; }
  std::uint64_t left_bytes() const { return claimed_.size_bytes - inflated_bytes_; }
  /// The read that reaches the stated size checks that the stream ends there, and the checksum.
  void read(std::span<std::byte> destination);
  void skip(std::uint64_t size_bytes);
  /// Up to `max_bytes`: fewer at the end.
  std::string read_text(std::size_t max_bytes);

 private:
  /// Gives how many bytes were filled: all, unless the stream has ended.
  std::size_t inflate_into(std::span<std::byte> destination);
  void refill();
  void check_end();

  const InputFile& file_;
  const Deflated claimed_;
  std::unique_ptr<z_stream_s> state_;
  std::vector<std::byte> input_;
  std::uint64_t consumed_bytes_ = 0;
  std::uint64_t inflated_bytes_ = 0;
  std::uint32_t checksum_ = 0;
  bool has_ended_ = false;
};

}  // namespace tenure::io
