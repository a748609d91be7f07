#pragma once

#include <functional>

#include "base/error.hpp"
#include "io/formats/member.hpp"
#include "runtime/transfer/byte_stream.hpp"

namespace tenure::io {

/// What is to be saved: the declarations, and what writes the elements of the one at a position.
struct Content {
  std::vector<Declaration> members;
  std::function<void(std::size_t position, runtime::ByteSink& sink)> write;

  std::uint64_t size_bytes() const {
    std::uint64_t total_bytes = 0;
    for (const Declaration& member : members) {
      if (__builtin_add_overflow(total_bytes, member.size_bytes(), &total_bytes) || total_bytes >> 62 != 0)
        fail<BadContent>("the tensors are too large for a file");
    }
    return total_bytes;
  }
};

inline void write_text(runtime::ByteSink& sink, std::string_view text) { sink.write(std::as_bytes(std::span(text))); }

}  // namespace tenure::io
