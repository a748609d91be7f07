#include "io/formats/safetensors_header.hpp"
#include "support.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size_bytes) {
  return tenure::fuzz::check_format(tenure::io::list_safetensors, data, size_bytes);
}
