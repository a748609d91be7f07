#include "io/formats/gguf.hpp"
#include "support.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size_bytes) {
  return tenure::fuzz::check_format(tenure::io::list_gguf, data, size_bytes);
}
