#include "engine/evaluation/streamer.hpp"

#include <atomic>

namespace tenure::engine {
namespace {

constinit std::atomic<const Streamer*> installed_streamer = nullptr;

}  // namespace

void install_streamer(const Streamer& streamer) { installed_streamer = &streamer; }

const Streamer& streamer() {
  ensure(installed_streamer != nullptr, "whoever makes a streamed node installs the streamer");
  return *installed_streamer;
}

}  // namespace tenure::engine
