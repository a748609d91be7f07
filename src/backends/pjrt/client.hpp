#pragma once

#include <string>
#include <vector>

#include "backends/pjrt/plugin.hpp"
#include "runtime/threads/fork.hpp"

// Starts PJRT clients for the plugins that are named or installed, and numbers their devices.

namespace tenure::pjrt {

/// A plugin that has been started with some options. It lasts as long as the process.
struct Client {
  Client(const Plugin& plugin, NamedValues options);

  const Plugin& plugin;
  /// As the user gave them.
  const NamedValues options;
  abi::Client* handle = nullptr;
  /// Such as "cpu" or "cuda".
  std::string platform;
  std::string platform_version;
  std::vector<abi::Device*> devices;
  /// A plugin's threads do not survive a fork.
  runtime::ForkWatch fork_watch{"pjrt", false};
};

/// One of a client's devices.
struct ClientDevice {
  const Client& client;
  abi::Device* handle;

  const Plugin& plugin() const { return client.plugin; }
  abi::Memory* default_memory() const { return plugin().call(abi::Device_DefaultMemory{handle}).memory; }
};

/// The devices of all clients are numbered in the order in which the clients started. Throws DeviceError instead of
/// returning 0.
int count_devices();
ClientDevice device_at(int index);

}  // namespace tenure::pjrt
