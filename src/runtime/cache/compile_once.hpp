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

// Takes a key and a way to compile, and returns the loaded code, from the disk cache if possible.

namespace tenure::runtime {

/// The disk cache's key. It changes with the source, the compiler and Tenure's version, so a stale binary is never
/// used.
inline Hash binary_key(std::string_view compiler_identity, std::string_view source) {
  return hash_bytes(formatted("{}\n{}\n{}", version(), compiler_identity, source));
}

/// Returns `load(binary)` if the disk cache has a binary that loads. Otherwise returns `compile(keep)`, which must pass
/// its binary to `keep` to have it cached. `noun` names the result in traces.
template <class Load, class Compile>
auto load_or_compile(const Hash& key, std::string_view noun, Counters& counters, Load load, Compile compile) {
  if (const std::optional<std::string> cached = read_cached_binary(key)) {
    try {
      const TraceSpan span("compile", [noun] { return formatted("load a cached {}", noun); });
      auto loaded = load(*cached);
      ++counters.cache_hits;
      return loaded;
    } catch (const DeviceError&) {
      // The entry may be bad despite a good checksum, so compile it again. If the device is at fault, that fails too.
    }
  }
  const TraceSpan span("compile", [noun] { return formatted("compile a {}", noun); });
  auto compiled = compile([&key](const std::string& binary) { write_cached_binary(key, binary); });
  ++counters.compiles;
  add_to_profile({.compiles = 1});
  return compiled;
}

}  // namespace tenure::runtime
