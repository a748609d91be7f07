#include "runtime/staging_ring.hpp"

#include <algorithm>
#include <atomic>

#include "base/error.hpp"
#include "runtime/thread_pool.hpp"
#include "runtime/waiting.hpp"

namespace tenure::runtime {
namespace {

constexpr std::size_t block_bytes = std::size_t{2} << 20;
constexpr std::size_t max_readers = 16;
/// A reader pays for pinning its blocks only if it fills them this often.
constexpr std::size_t min_pieces_per_reader = 8;

std::size_t piece_count(std::size_t size_bytes) { return (size_bytes + block_bytes - 1) / block_bytes; }

std::size_t piece_bytes(std::size_t piece, std::size_t size_bytes) {
  return std::min(block_bytes, size_bytes - piece * block_bytes);
}

}  // namespace

StagingRing::~StagingRing() {
  for (const auto& [address, size_bytes] : allocations_) backend_.release(MemorySpace::Staging, address, size_bytes);
}

void StagingRing::reserve(std::size_t block_count) {
  if (block_count <= blocks_.size()) return;
  const std::size_t size_bytes = (block_count - blocks_.size()) * block_bytes;
  const Address start = backend_.allocate(MemorySpace::Staging, size_bytes);
  if (start == 0) fail<MemoryError>("cannot pin {} of host memory", format_bytes(static_cast<double>(size_bytes)));
  allocations_.emplace_back(start, size_bytes);
  for (Address address = start; address < start + size_bytes; address += block_bytes) blocks_.push_back({address, 0});
}

std::span<std::byte> StagingRing::when_idle(const Block& block, std::size_t size_bytes) {
  if (block.busy_until != 0) queue_.wait(block.busy_until);
  return {host_pointer(block.address), size_bytes};
}

void StagingRing::upload(Address destination, const ByteSource& source, std::size_t size_bytes) {
  const std::size_t pieces = piece_count(size_bytes);
  const std::size_t readers =
      std::clamp<std::size_t>(pieces / min_pieces_per_reader, 1, std::min(max_readers, thread_count()));
  const PatientLock lock(mutex_);
  reserve(std::min(2 * readers, pieces));
  std::atomic<std::size_t> next_piece = 0;
  parallel_for(readers, [&](std::size_t reader) {
    std::size_t turn = 0;
    for (std::size_t piece = next_piece++; piece < pieces; piece = next_piece++) {
      try {
        poll();
      } catch (...) {
        next_piece = pieces;
        throw;
      }
      Block& block = blocks_[2 * reader + turn++ % 2];
      const std::span<std::byte> bytes = when_idle(block, piece_bytes(piece, size_bytes));
      source.read_at(piece * block_bytes, bytes);
      queue_.upload(destination + piece * block_bytes, bytes);
      block.busy_until = queue_.mark();
    }
  });
  queue_.finish();
}

void StagingRing::download(ByteSink& sink, Address source, std::size_t size_bytes) {
  const std::size_t pieces = piece_count(size_bytes);
  const PatientLock lock(mutex_);
  reserve(std::min<std::size_t>(2, pieces));
  for (std::size_t piece = 0; piece <= pieces; ++piece) {
    poll();
    if (piece < pieces) {
      Block& block = blocks_[piece % 2];
      queue_.download({host_pointer(block.address), piece_bytes(piece, size_bytes)}, source + piece * block_bytes);
      block.busy_until = queue_.mark();
    }
    if (piece > 0) sink.write(when_idle(blocks_[(piece - 1) % 2], piece_bytes(piece - 1, size_bytes)));
  }
}

}  // namespace tenure::runtime
