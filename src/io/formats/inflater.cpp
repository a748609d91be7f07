#include "io/formats/inflater.hpp"

#include <zlib.h>

#include <algorithm>

#include "base/error.hpp"
#include "io/formats/checksum.hpp"

namespace tenure::io {

Inflater::Inflater(const InputFile& file, const Deflated& stream)
    : file_(file), claimed_(stream), state_(std::make_unique<z_stream>()) {
  // A negative window size means no zlib wrapper, as in a zip archive.
  if (inflateInit2(state_.get(), -MAX_WBITS) != Z_OK) throw std::bad_alloc();
}

Inflater::Inflater(const Inflater& other)
    : file_(other.file_),
      claimed_(other.claimed_),
      state_(std::make_unique<z_stream>()),
      consumed_bytes_(other.consumed_bytes_ - other.state_->avail_in),
      inflated_bytes_(other.inflated_bytes_),
      checksum_(other.checksum_),
      has_ended_(other.has_ended_) {
  if (inflateCopy(state_.get(), other.state_.get()) != Z_OK) throw std::bad_alloc();
  state_->avail_in = 0;
}

Inflater::~Inflater() { inflateEnd(state_.get()); }

void Inflater::refill() {
  // The first read is short, since only a header may be wanted.
  const std::uint64_t wanted_bytes = consumed_bytes_ == 0 ? 4 << 10 : 256 << 10;
  input_.resize(std::min(wanted_bytes, claimed_.compressed_bytes - consumed_bytes_));
  file_.read_at(claimed_.offset_bytes + consumed_bytes_, input_);
  consumed_bytes_ += input_.size();
  state_->next_in = reinterpret_cast<Bytef*>(input_.data());
  state_->avail_in = static_cast<uInt>(input_.size());
}

std::size_t Inflater::inflate_into(std::span<std::byte> destination) {
  ensure(destination.size() <= std::size_t{1} << 30, "zlib counts in 32 bits");
  state_->next_out = reinterpret_cast<Bytef*>(destination.data());
  state_->avail_out = static_cast<uInt>(destination.size());
  while (state_->avail_out > 0 && !has_ended_) {
    if (state_->avail_in == 0) refill();
    const int result = inflate(state_.get(), Z_NO_FLUSH);
    has_ended_ = result == Z_STREAM_END;
    if (result == Z_MEM_ERROR) throw std::bad_alloc();
    if (result == Z_BUF_ERROR) fail<BadContent>("its compressed data is truncated");
    if (result != Z_OK && !has_ended_)
      fail<BadContent>("its compressed data is corrupt: {}", state_->msg != nullptr ? state_->msg : zError(result));
  }
  return destination.size() - state_->avail_out;
}

void Inflater::read(std::span<std::byte> destination) {
  ensure(destination.size() <= left_bytes(), "a read stays within the stated size");
  // zlib counts in 32 bits.
  for (constexpr std::size_t step_bytes = std::size_t{1} << 30; destination.size() > step_bytes;
       destination = destination.subspan(step_bytes))
    read(destination.first(step_bytes));
  if (destination.empty()) return;
  const std::size_t filled_bytes = inflate_into(destination);
  inflated_bytes_ += filled_bytes;
  if (filled_bytes < destination.size())
    fail<BadContent>("it inflates to {} bytes, short of its stated size of {}", inflated_bytes_, claimed_.size_bytes);
  checksum_ = checksum_after(checksum_, destination);
  if (left_bytes() == 0) check_end();
}

void Inflater::skip(std::uint64_t size_bytes) {
  constexpr std::uint64_t step_bytes = 256 << 10;
  ensure(size_bytes <= left_bytes(), "a read stays within the stated size");
  while (size_bytes > 0) size_bytes -= read_text(std::min(size_bytes, step_bytes)).size();
}

void Inflater::check_end() {
  std::byte more{};
  if (inflate_into({&more, 1}) > 0)
    fail<BadContent>("it inflates past its stated size of {} bytes", claimed_.size_bytes);
  check_checksum(checksum_, claimed_.checksum);
}

std::string Inflater::read_text(std::size_t max_bytes) {
  std::string text(std::min<std::uint64_t>(max_bytes, left_bytes()), '\0');
  read(std::as_writable_bytes(std::span(text)));
  return text;
}

}  // namespace tenure::io
