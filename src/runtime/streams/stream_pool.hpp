#pragma once

#include <deque>
#include <optional>

#include "runtime/streams/stream.hpp"

namespace tenure::runtime {

/// A device's streams. None is ever destroyed before the pool, so a Point stays valid. Thread-safe.
class StreamPool {
 public:
  StreamPool(Backend& backend, const std::string& device_name);
  StreamPool(const StreamPool&) = delete;
  StreamPool& operator=(const StreamPool&) = delete;

  /// For work outside any scope, of every thread.
  Stream& main() { return main_; }
  /// Copies that the host feeds have streams of their own, so that they never queue behind a kernel.
  Stream& for_uploads() { return uploads_; }
  Stream& for_downloads() { return downloads_; }
  /// Stands for the work of other libraries, if the device can have any. Marking it spoils a graph that one of them is
  /// capturing, and like any stream it is marked only when a point of it is asked about.
  Stream* of_other_libraries() { return other_libraries_ ? &*other_libraries_ : nullptr; }
  /// An idle stream that nobody else holds. Once the pool is full, it may be busy or shared.
  std::shared_ptr<Stream> lease();

  /// Waits for all that is queued, but for those copies: whoever feeds one waits for it.
  void finish();

 private:
  struct Leased {
    Leased(Backend& backend, const std::string& device_name, const std::string& role)
        : stream(backend, device_name, role) {}

    Stream stream;
    std::atomic<int> holders = 0;
  };

  Leased& least_used();

  Backend& backend_;
  std::string device_name_;
  Stream main_;
  Stream uploads_;
  Stream downloads_;
  std::optional<Stream> other_libraries_;
  std::mutex mutex_;
  std::deque<Leased> leased_;
};

}  // namespace tenure::runtime
