#include "io/formats/pytorch.hpp"
#include "support.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size_bytes) {
  using namespace tenure;
  const auto zip = fuzz::zip_of({reinterpret_cast<const char*>(data), size_bytes}, {"m/data.pkl", "m/data/0"});
  return fuzz::check_listing([&] { return io::list_pytorch(zip.first, zip.second); });
}
