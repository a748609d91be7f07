#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <span>

#include "runtime/transfer/byte_stream.hpp"

namespace tenure::runtime {

/// Maps the whole pages that contain a byte range of a file. It may outlive the descriptor.
class FileMapping {
 public:
  FileMapping(const FilePlace& file, std::size_t size_bytes, bool is_writable) {
    const auto page_bytes = static_cast<std::size_t>(::getpagesize());
    const std::size_t lead_bytes = file.offset_bytes % page_bytes;
    const std::size_t mapped_bytes = (lead_bytes + size_bytes + page_bytes - 1) / page_bytes * page_bytes;
    void* start = ::mmap(nullptr, mapped_bytes, PROT_READ | (is_writable ? PROT_WRITE : 0), MAP_SHARED, file.descriptor,
                         static_cast<off_t>(file.offset_bytes - lead_bytes));
    if (start == MAP_FAILED) return;
    pages = {static_cast<std::byte*>(start), mapped_bytes};
    wanted = pages.subspan(lead_bytes, size_bytes);
  }

  FileMapping(const FileMapping&) = delete;
  FileMapping& operator=(const FileMapping&) = delete;

  ~FileMapping() {
    if (!pages.empty()) ::munmap(pages.data(), pages.size());
  }

  /// Empty if the file cannot be mapped, and `errno` then says why.
  std::span<std::byte> pages;
  std::span<std::byte> wanted;
};

}  // namespace tenure::runtime
