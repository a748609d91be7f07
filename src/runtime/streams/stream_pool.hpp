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

  /// The default stream, which all threads use outside a stream scope.
  Stream& main() { return main_; }
  /// Copies that the host feeds have streams of their own, so that they never queue behind a kernel.
  Stream& for_uploads() { return uploads_; }
  Stream& for_downloads() { return downloads_; }
  /// The stream that represents other libraries' work, or null if the device can have none. Inserting a marker in it
  /// invalidates a CUDA graph that one of them is capturing, so it is only done, as for any stream, when one of its
  /// points is queried.
  Stream* of_other_libraries() { return other_libraries_ ? &*other_libraries_ : nullptr; }
  /// An idle stream that nobody else holds. Once the pool is full, it may be busy or shared.
  std::shared_ptr<Stream> lease();

  /// Waits for all queued work, except on the upload and download streams: the thread that starts such a copy waits for
  /// it.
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
