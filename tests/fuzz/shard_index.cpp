#include "io/formats/shard_index.hpp"

#include "support.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size_bytes) {
  using namespace tenure;
  const auto index = fuzz::file_of(data, size_bytes);
  // No real file is opened. The shard "s" holds the empty tensor "a".
  const auto open_shard = [&](const std::string& path) -> io::Listing {
    fuzz::require(!path.starts_with('/') && !path.starts_with("../"));
    if (path != "s") throw FileError("no such shard");
    return {{{"a", index, io::Payload{{.shape = {0}}}}}, {{"format", "\"pt\""}}};
  };
  return fuzz::check_listing([&] { return io::list_shards(index, open_shard); });
}
