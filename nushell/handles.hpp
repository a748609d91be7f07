#pragma once

#include <cstdint>
#include <mutex>
#include <string>
#include <unordered_map>

#include "failure.hpp"
#include "held_tensor.hpp"
#include "wire/pipes.hpp"

namespace tenure::nushell {

/// The tensors that the shell holds, for any thread. A handle is only ever a key to look up, so no bytes that come back
/// can do harm. While there is one, the shell is told not to stop the plugin for being idle.
class Handles {
 public:
  explicit Handles(Outbox& outbox);

  /// Always a new handle, since the shell reports a drop for each time that it was given one.
  std::string add(const HeldTensor& tensor);
  /// Throws a Failure at `span` unless the handle is alive.
  HeldTensor find(const std::string& handle, Span span) const;
  /// Ignores one that is not alive: the shell also reports the drops of an earlier process's handles.
  void remove(const std::string& handle);
  std::size_t count() const;

 private:
  void keep_running(bool is_needed);

  Outbox& outbox_;
  /// Random, and the start of every handle.
  std::string process_mark_;
  mutable std::mutex mutex_;
  std::uint64_t next_number_ = 0;
  std::unordered_map<std::string, HeldTensor> tensors_;
};

}  // namespace tenure::nushell
