#include "runtime/streams/stream_pool.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "runtime/threads/waiting.hpp"

namespace tenure::runtime {
namespace {

constexpr std::size_t max_leased_streams = 32;

}  // namespace

StreamPool::StreamPool(Backend& backend, const std::string& device_name)
    : backend_(backend),
      device_name_(device_name),
      main_(backend, device_name, "default stream"),
      uploads_(backend, device_name, "uploads", QueueUse::Copies),
      downloads_(backend, device_name, "downloads", QueueUse::Copies) {
  if (std::unique_ptr<Queue> queue = backend.make_other_libraries_queue())
    other_libraries_.emplace(backend, device_name, std::move(queue));
}

StreamPool::Leased& StreamPool::least_used() {
  for (Leased& leased : leased_) {
    if (leased.holders == 0 && leased.stream.is_idle()) return leased;
  }
  if (leased_.size() < max_leased_streams)
    return leased_.emplace_back(backend_, device_name_, formatted("stream {}", leased_.size() + 1));
  return *std::ranges::min_element(leased_, {}, [](const Leased& leased) { return leased.holders.load(); });
}

std::shared_ptr<Stream> StreamPool::lease() {
  main_.queue();  // Throws in a forked child that cannot use the device.
  const WaitScope scope;
  const std::lock_guard lock(mutex_);
  Leased& leased = least_used();
  // A new holder must not receive the previous holder's errors.
  if (leased.holders++ == 0) leased.stream.forget_tasks();
  return {&leased.stream, [&leased](Stream*) { --leased.holders; }};
}

void StreamPool::finish() {
  const WaitScope scope;
  // Mark all streams before waiting for any, so that work which other threads queue meanwhile is not waited for.
  std::vector<Point> ends = {main_.mark()};
  {
    const std::lock_guard lock(mutex_);
    for (Leased& leased : leased_) ends.push_back(leased.stream.mark());
  }
  for (const Point& end : ends) end.wait();
}

}  // namespace tenure::runtime
