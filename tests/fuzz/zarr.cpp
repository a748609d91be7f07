#include "io/formats/zarr/zarr.hpp"
#include "support.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size_bytes) {
  using namespace tenure;
  const std::string_view input(reinterpret_cast<const char*>(data), size_bytes);
  for (const auto& names :
       std::vector<std::vector<std::string>>{{"zarr.json", "c/0/0"}, {".zarray", "0.0", ".zattrs"}}) {
    const auto zip = fuzz::zip_of(input, names);
    fuzz::check_listing([&] { return io::list_zarr_zip(zip.first, zip.second); });
  }
  return 0;
}
