#include "backends/pjrt/client.hpp"

#include <algorithm>
#include <charconv>
#include <deque>
#include <mutex>
#include <sstream>

#include "base/environment.hpp"
#include "base/error.hpp"
#include "runtime/threads/fork.hpp"
#include "runtime/threads/waiting.hpp"
#include "tenure/detail/process.hpp"

namespace tenure::pjrt {
namespace {

template <class Number>
std::optional<Number> parse_number(const std::string& text) {
  Number number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc() && end == text.data() + text.size() ? std::optional(number) : std::nullopt;
}

NamedValue parse_value(const std::string& text) {
  if (text == "true" || text == "false") return text == "true";
  if (const auto integer = parse_number<std::int64_t>(text)) return *integer;
  if (const auto real = parse_number<double>(text)) return *real;
  return text;
}

NamedValues options_from_environment() {
  NamedValues options;
  std::istringstream entries(environment_variable("TENURE_PJRT_OPTIONS").value_or(""));
  for (std::string entry; std::getline(entries, entry, ',');) {
    const std::size_t sign = entry.find('=');
    if (sign == std::string::npos) fail<DeviceError>("TENURE_PJRT_OPTIONS: '{}' is not of the form name=value", entry);
    options[entry.substr(0, sign)] = parse_value(entry.substr(sign + 1));
  }
  return options;
}

/// Each method takes the mutex.
class Clients {
 public:
  static Clients& get() {
    static Clients& clients = *new Clients();
    return clients;
  }

  void offer(std::vector<std::string> paths) {
    const runtime::InterruptibleLock lock(mutex_);
    offered_ = std::move(paths);
  }

  std::vector<Device> load(const std::string& path, const NamedValues& options) {
    const runtime::InterruptibleLock lock(mutex_);
    start_named();
    const Client& client = start(path, options);
    std::vector<Device> own;
    for (std::size_t index = 0; index < devices_.size(); ++index) {
      if (&devices_[index].client == &client) own.emplace_back(formatted("pjrt:{}", index));
    }
    return own;
  }

  std::vector<ClientDevice> devices() {
    const runtime::InterruptibleLock lock(mutex_);
    start_named();
    if (devices_.empty() && problems_.empty()) {
      for (const std::string& path : std::exchange(offered_, {})) try_start(path);
    }
    if (!devices_.empty()) return devices_;
    throw DeviceError(problems_.empty()
                          ? "no plugin is loaded; set TENURE_PJRT_PLUGIN to the path of one, such as that of "
                            "PyPI's xla-cpu-pjrt or jax-cuda13-pjrt"
                          : joined(problems_, "; "));
  }

 private:
  void start_named() {
    if (std::exchange(has_tried_named_, true)) return;
    if (const std::optional<std::string> path = environment_variable("TENURE_PJRT_PLUGIN")) try_start(*path);
  }

  void try_start(const std::string& path) {
    try {
      start(path, options_from_environment());
    } catch (const Error& error) {
      problems_.emplace_back(error.what());
    }
  }

  const Client& start(const std::string& path, const NamedValues& options) {
    runtime::may_block();
    if (!clients_.empty()) clients_.front().fork_watch.check();
    const Plugin& plugin = Plugin::at(path);
    for (const Client& client : clients_) {
      if (&client.plugin == &plugin && client.options == options) return client;
    }
    const Client& client = clients_.emplace_back(plugin, options);
    for (abi::Device* device : client.devices) devices_.push_back({client, device});
    return client;
  }

  std::timed_mutex mutex_;
  std::deque<Client> clients_;
  std::vector<ClientDevice> devices_;
  std::vector<std::string> offered_;
  /// Why the plugins that were named or offered failed to start.
  std::vector<std::string> problems_;
  bool has_tried_named_ = false;
};

}  // namespace

Client::Client(const Plugin& plugin, NamedValues given) : plugin(plugin), options(std::move(given)) {
  const auto create = [&](const NamedValues& all) {
    const std::vector<abi::NamedValue> named = to_abi(all);
    abi::Client_Create call{{named.data(), named.size()}};
    std::optional<Failure> failure = plugin.attempt(call);
    handle = call.client;
    return failure;
  };
  // Turn off preallocation, or a GPU plugin takes most of the memory at once. Other plugins may refuse the unknown
  // option, so retry without it.
  NamedValues modest = options;
  const bool has_added = modest.try_emplace("preallocate", false).second;
  std::optional<Failure> failure = create(modest);
  if (failure && has_added && failure->message.find("preallocate") != std::string::npos) failure = create(options);
  if (failure) fail<DeviceError>("the PJRT plugin {} did not start: {}", plugin.path(), failure->text());

  platform = to_string(plugin.call(abi::Client_PlatformName{handle}).name);
  platform_version = to_string(plugin.call(abi::Client_PlatformVersion{handle}).version);
  const abi::List<abi::Device*> found = plugin.call(abi::Client_AddressableDevices{handle}).devices;
  devices.assign(found.begin(), found.end());
  if (devices.empty()) fail<DeviceError>("the PJRT plugin {} has no device", plugin.path());
}

int count_devices() { return static_cast<int>(Clients::get().devices().size()); }
ClientDevice device_at(int index) { return Clients::get().devices().at(static_cast<std::size_t>(index)); }

std::vector<Device> load_plugin(const std::string& path, const NamedValues& options) {
  runtime::check_not_forked_in_use();
  if (path.find('\0') != std::string::npos) fail<ValueError>("load_plugin: the path has a null character");
  return Clients::get().load(path, options);
}

}  // namespace tenure::pjrt

void tenure::offer_plugins(std::vector<std::string> paths) { pjrt::Clients::get().offer(std::move(paths)); }
