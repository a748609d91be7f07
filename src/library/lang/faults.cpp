#include "library/lang/faults.hpp"

#include <limits>
#include <map>
#include <mutex>

#include "base/format.hpp"
#include "engine/graph/deferred_check.hpp"
#include "runtime/threads/waiting.hpp"

namespace tenure::lang {
namespace {

using Half = std::numeric_limits<std::int32_t>;

constexpr std::int64_t unclaimed = graph::DeferredCheck::none >> 32;

struct Registry {
  /// Never destroyed: a thread may read a tensor while the process exits.
  static Registry& get() {
    static Registry& registry = *new Registry();
    return registry;
  }

  std::mutex mutex;
  /// The kernel and the place.
  std::vector<std::pair<std::string, std::string>> sites;
  std::map<std::vector<std::string>, std::int32_t> first_sites;
};

}  // namespace

void FaultLog::note(const tracing::Value& site, const tracing::Value& index) const {
  site_.set(site);
  index_.set(index);
}

void FaultLog::send(const tracing::Array& report, const tracing::Value& first_site) const {
  tracing::if_then(~is_clean(), [&] {
    const tracing::Value found = report.atomic(ir::Op::AtomicCas, 1, first_site + site_.get(), unclaimed);
    report.store(0, convert(greater(lesser(index_.get(), Half::max()), Half::min()), int32), found == unclaimed);
  });
}

std::int32_t register_sites(const std::string& kernel, const std::vector<FaultSite>& sites) {
  std::vector<std::string> key = {kernel};
  for (const FaultSite& site : sites) key.push_back(site.place);
  Registry& registry = Registry::get();
  const runtime::WaitScope scope;
  const std::lock_guard lock(registry.mutex);
  const auto [entry, is_new] =
      registry.first_sites.try_emplace(std::move(key), static_cast<std::int32_t>(registry.sites.size()));
  if (is_new) {
    for (const FaultSite& site : sites) registry.sites.emplace_back(kernel, site.place);
  }
  return entry->second;
}

std::int32_t site_of(std::int64_t report) { return static_cast<std::int32_t>(report >> 32); }

std::string describe_fault(std::int64_t report) {
  const auto index = static_cast<std::int32_t>(report);
  const auto site = static_cast<std::size_t>(site_of(report));
  Registry& registry = Registry::get();
  const runtime::WaitScope scope;
  const std::lock_guard lock(registry.mutex);
  if (site >= registry.sites.size()) return "a kernel without bounds checks has damaged the device's memory";
  const auto& [kernel, place] = registry.sites[site];
  const char* beyond = index == Half::max() ? " or more" : index == Half::min() ? " or less" : "";
  return formatted("{}: index {}{} is out of range for {}", kernel, index, beyond, place);
}

}  // namespace tenure::lang
