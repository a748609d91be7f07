#include "io/formats/npz_header.hpp"
#include "io/formats/zip_directory.hpp"
#include "support.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size_bytes) {
  using namespace tenure;
  return fuzz::check_format(
      [](const std::shared_ptr<const io::InputFile>& file) {
        return io::list_npz(file, io::read_zip_directory(*file));
      },
      data, size_bytes);
}
