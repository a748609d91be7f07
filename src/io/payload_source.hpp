#pragma once

#include <bit>

#include "runtime/byte_stream.hpp"
#include "tenure/dtype.hpp"

namespace tenure::io {

/// The elements that a file holds from some offset on, as a tensor stores them: in the host's byte order, and with
/// every bool 0 or 1. Each piece is put right as it is read, so that costs no second pass.
class PayloadSource final : public runtime::ByteSource {
 public:
  /// `file` must outlive this.
  PayloadSource(const runtime::ByteSource& file, std::uint64_t start_bytes, DType dtype, std::endian byte_order)
      : file_(file), start_bytes_(start_bytes), dtype_(dtype), byte_order_(byte_order) {}

  void read_at(std::uint64_t offset_bytes, std::span<std::byte> destination) const override;
  std::optional<runtime::FilePlace> file_place() const override;

 private:
  const runtime::ByteSource& file_;
  std::uint64_t start_bytes_;
  DType dtype_;
  std::endian byte_order_;
};

}  // namespace tenure::io
