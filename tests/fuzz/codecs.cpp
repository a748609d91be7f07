#include "io/chunks/codecs.hpp"
#include "support.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size_bytes) {
  using namespace tenure;
  // The first bytes choose two codecs, the size of an element, and that of the chunk.
  if (size_bytes < 4) return 0;
  constexpr int kinds = static_cast<int>(io::Codec::Kind::Fletcher32) + 1;
  io::Codecs codecs;
  for (const std::uint8_t choice : {data[0], data[1]}) {
    if (choice < kinds) codecs.push_back({static_cast<io::Codec::Kind>(choice), 1U + data[2] % 8});
  }
  std::vector<std::byte> chunk(4 * (1 + std::size_t{data[3]}));
  io::Scratch scratch;
  return fuzz::check_listing([&] {
    io::decode_chunk(codecs, std::as_bytes(std::span(data, size_bytes)).subspan(4), chunk, scratch);
    return io::Listing{};
  });
}
