#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/format.hpp"
#include "runtime/cache/disk_cache.hpp"
#include "runtime/counters.hpp"
#include "runtime/trace.hpp"
#include "tenure/error.hpp"
#include "tenure/version.hpp"

namespace tenure::runtime {

/// No change to the source, the compiler or Tenure can meet an old binary.
inline Hash binary_key(std::string_view compiler_identity, std::string_view source) {
  return hash_bytes(formatted("{}\n{}\n{}", version(), compiler_identity, source));
}

/// `load(binary)` if the disk cache has one that loads, else `compile(keep)`, which passes its binary to `keep`.
/// `noun` names the result in traces.
template <class Load, class Compile>
auto load_or_compile(const Hash& key, std::string_view noun, Counters& counters, Load load, Compile compile) {
  if (const std::optional<std::string> cached = read_cached_binary(key)) {
    try {
      const TraceSpan span("compile", [noun] { return formatted("load a cached {}", noun); });
      auto loaded = load(*cached);
      ++counters.cache_hits;
      return loaded;
    } catch (const DeviceError&) {
      // The entry may be at fault, even with a good checksum. If the device is, compiling says so.
    }
  }
  const TraceSpan span("compile", [noun] { return formatted("compile a {}", noun); });
  auto compiled = compile([&key](const std::string& binary) { write_cached_binary(key, binary); });
  ++counters.compiles;
  return compiled;
}

}  // namespace tenure::runtime
