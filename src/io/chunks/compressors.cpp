#include "io/chunks/compressors.hpp"

#include <libdeflate.h>

#include <algorithm>
#include <limits>
#include <memory>

#include "base/error.hpp"
#include "base/installed_libraries.hpp"
#include "base/vendor_library.hpp"
#include "io/files/file.hpp"

namespace tenure::io {
namespace {

/// The wheel's own copy, or else the system's.
VendorLibrary load_compressor(std::string_view title, const std::string& file, std::string_view package) {
  std::vector<std::string> candidates;
  for (const std::filesystem::path& folder : python_package_folders()) {
    std::error_code unknown;
    if (const auto path = folder / "tenure" / "libtenure-codecs.so"; exists(path, unknown)) candidates.push_back(path);
  }
  candidates.push_back(file);
  return {title, candidates, formatted("install it, as with 'apt install {}'", package)};
}

struct Zstd {
  VendorLibrary library = load_compressor("zstd", "libzstd.so.1", "libzstd1");
  std::size_t (*decompress)(void*, std::size_t, const void*, std::size_t) = library["ZSTD_decompress"];
  std::size_t (*compress)(void*, std::size_t, const void*, std::size_t, int) = library["ZSTD_compress"];
  unsigned (*is_error)(std::size_t) = library["ZSTD_isError"];
  const char* (*error_name)(std::size_t) = library["ZSTD_getErrorName"];

  std::size_t checked(std::size_t result) const {
    if (is_error(result) != 0) fail<BadContent>("its zstd data is corrupt: {}", error_name(result));
    return result;
  }
};

struct Lz4 {
  VendorLibrary library = load_compressor("LZ4", "liblz4.so.1", "liblz4-1");
  int (*decompress)(const void*, void*, int, int) = library["LZ4_decompress_safe"];
  int (*compress)(const void*, void*, int, int) = library["LZ4_compress_default"];
};

struct Blosc {
  VendorLibrary library = load_compressor("Blosc", "libblosc.so.1", "libblosc1");
  int (*validate)(const void*, std::size_t, std::size_t*) = library["blosc_cbuffer_validate"];
  int (*decompress)(const void*, void*, std::size_t, int) = library["blosc_decompress_ctx"];
  int (*compress)(int, int, std::size_t, std::size_t, const void*, void*, std::size_t, const char*, std::size_t,
                  int) = library["blosc_compress_ctx"];
};

template <class Library>
const Library& loaded() try {
  static const Library& library = *new Library();
  return library;
} catch (const DeviceError& error) {
  throw BadContent(error.what());
}

int int_size(std::size_t size_bytes) {
  return static_cast<int>(std::min<std::size_t>(size_bytes, std::numeric_limits<int>::max()));
}

std::size_t checked_size(int result, std::string_view cause) {
  if (result < 0) fail<BadContent>("{}", cause);
  return static_cast<std::size_t>(result);
}

std::size_t inflate_whole(Compressor wrapper, Input input, Output output) {
  const std::unique_ptr<libdeflate_decompressor, void (*)(libdeflate_decompressor*)> state(
      libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  if (!state) throw std::bad_alloc();
  const auto run = wrapper == Compressor::Gzip ? libdeflate_gzip_decompress : libdeflate_zlib_decompress;
  std::size_t size_bytes = 0;
  const libdeflate_result result =
      run(state.get(), input.data(), input.size(), output.data(), output.size(), &size_bytes);
  if (result == LIBDEFLATE_INSUFFICIENT_SPACE) fail<BadContent>("it inflates past its size of {} bytes", output.size());
  if (result != LIBDEFLATE_SUCCESS) fail<BadContent>("its deflated data is corrupt or truncated");
  return size_bytes;
}

std::size_t deflate_whole(Compressor wrapper, Input input, Output output) {
  const std::unique_ptr<libdeflate_compressor, void (*)(libdeflate_compressor*)> state(
      libdeflate_alloc_compressor(deflate_level), libdeflate_free_compressor);
  if (!state) throw std::bad_alloc();
  const auto run = wrapper == Compressor::Gzip ? libdeflate_gzip_compress : libdeflate_zlib_compress;
  return run(state.get(), input.data(), input.size(), output.data(), output.size());
}

}  // namespace

void require_library(Compressor compressor) {
  if (compressor == Compressor::Zstd) loaded<Zstd>();
  if (compressor == Compressor::Lz4) loaded<Lz4>();
  if (compressor == Compressor::Blosc) loaded<Blosc>();
}

std::size_t decompress(Compressor compressor, Input input, Output output) {
  switch (compressor) {
    case Compressor::Zstd: {
      const Zstd& zstd = loaded<Zstd>();
      return zstd.checked(zstd.decompress(output.data(), output.size(), input.data(), input.size()));
    }
    case Compressor::Lz4:
      return checked_size(
          loaded<Lz4>().decompress(input.data(), output.data(), int_size(input.size()), int_size(output.size())),
          "its LZ4 data is corrupt");
    case Compressor::Blosc: {
      const Blosc& blosc = loaded<Blosc>();
      std::size_t size_bytes = 0;
      checked_size(blosc.validate(input.data(), input.size(), &size_bytes), "its Blosc data is corrupt or truncated");
      if (size_bytes > output.size()) fail<BadContent>("it inflates past its size of {} bytes", output.size());
      return checked_size(blosc.decompress(input.data(), output.data(), size_bytes, 1), "its Blosc data is corrupt");
    }
    default: return inflate_whole(compressor, input, output);
  }
}

std::size_t compress(Compressor compressor, Input input, Output output, std::size_t element_bytes) {
  constexpr std::size_t max_input_bytes = 2'000'000'000;
  if (input.size() > max_input_bytes)
    fail<BadContent>("a chunk of over {} bytes cannot be compressed", max_input_bytes);
  switch (compressor) {
    case Compressor::Zstd: {
      const Zstd& zstd = loaded<Zstd>();
      return zstd.checked(zstd.compress(output.data(), output.size(), input.data(), input.size(), zstd_level));
    }
    case Compressor::Lz4:
      return checked_size(
          loaded<Lz4>().compress(input.data(), output.data(), int_size(input.size()), int_size(output.size())),
          "LZ4 failed");
    case Compressor::Blosc:
      return checked_size(loaded<Blosc>().compress(blosc_level, 1, element_bytes, input.size(), input.data(),
                                                   output.data(), int_size(output.size()), blosc_inner, 0, 1),
                          "Blosc failed");
    default: return deflate_whole(compressor, input, output);
  }
}

}  // namespace tenure::io
