// Picks the device with the lowest estimated time, and starts as few other devices as possible.

#include <algorithm>
#include <limits>

#include "backends/probe.hpp"
#include "backends/registry.hpp"
#include "base/error.hpp"
#include "frontend/placement/estimate.hpp"
#include "frontend/placement/profile_store.hpp"
#include "tenure/detail/dry_run.hpp"

namespace tenure {
namespace {

using placement::Demand;

struct Candidate {
  Device device;
  /// Before the device is started, this is the latest profile stored under its name. Afterwards it is the one that
  /// matches its hardware and driver, if any.
  std::optional<DeviceProfile> profile = std::nullopt;
  bool is_stale = false;
  bool is_started = false;
  bool is_verified = false;
  /// Why it cannot be chosen. Empty if it can.
  std::string problem = {};
};

class Chooser {
 public:
  explicit Chooser(Demand demand) : demand_(std::move(demand)) {
    add(Device("cpu"));
    for (const backends::BackendKind& kind : backends::backend_kinds()) {
      if (kind.is_gpu) add(Device(kind.name));
    }
    for (const DeviceProfile& profile : profiles_) add(Device(profile.device));
    for (runtime::Context* context : backends::started_contexts()) add(context->device()).is_started = true;
    // Leave out back ends that compile whole graphs: they compile again for every shape, which the estimate does not
    // count.
    std::erase_if(candidates_,
                  [](const Candidate& candidate) { return backends::backend_kind_of(candidate.device).takes_graphs; });
  }

  Placement choose() && {
    // Always start the CPU: that is cheap, and every other estimate is compared with its estimate.
    verify(candidates_[0]);
    for (Candidate& candidate : candidates_) {
      if (candidate.is_started && !candidate.is_verified) verify(candidate);
    }
    for (;;) {
      Candidate& best = *std::ranges::min_element(candidates_, {}, [&](const Candidate& candidate) {
        return candidate.problem.empty() ? estimate(candidate).seconds() : std::numeric_limits<double>::infinity();
      });
      if (best.is_verified) return {best.device, reasons(best)};
      verify(best);
    }
  }

 private:
  Candidate& add(const Device& device) {
    const auto known = std::ranges::find(candidates_, device, &Candidate::device);
    if (known != candidates_.end()) return *known;
    const auto latest = std::ranges::find(profiles_, device.name(), &DeviceProfile::device);
    return candidates_.emplace_back(
        Candidate{device, latest != profiles_.end() ? std::optional(*latest) : std::nullopt});
  }

  placement::Estimate estimate(const Candidate& candidate) const {
    return placement::estimate(demand_, candidate.profile.value_or(placement::cautious_profile(candidate.device)),
                               candidate.is_started);
  }

  /// Starts the device. From then on its start-up costs nothing more.
  void verify(Candidate& candidate) const {
    candidate.is_verified = true;
    try {
      if (backends::backend_kind_of(candidate.device).is_gpu) {
        candidate.problem = backends::why_not_automatic(candidate.device);
        if (!candidate.problem.empty()) return;
      }
      runtime::Context& context = backends::context_of(candidate.device);
      runtime::Backend& backend = context.backend();
      const std::string driver = backend.driver();
      const auto match = std::ranges::find_if(profiles_, [&](const DeviceProfile& profile) {
        return profile.device == candidate.device.name() && profile.driver == driver &&
               profile.description == backend.properties().description;
      });
      candidate.is_stale = candidate.profile && match == profiles_.end();
      candidate.profile = match != profiles_.end() ? std::optional(*match) : std::nullopt;
      candidate.is_started = true;
      const std::uint64_t room_bytes = context.pool().available_bytes();
      if (demand_.peak_bytes > room_bytes)
        candidate.problem = formatted("its free {} are too little", format_bytes(static_cast<double>(room_bytes)));
    } catch (const DeviceError& error) {
      candidate.problem = error.what();
    }
  }

  std::string describe(const Candidate& candidate) const {
    if (!candidate.problem.empty()) return candidate.problem;
    const char* source = candidate.profile    ? "by its profile"
                         : candidate.is_stale ? "by cautious defaults, as its profile is stale"
                                              : "by cautious defaults, as it has no profile";
    return formatted("{}, {}{}", estimate(candidate).describe(), source, candidate.is_started ? "" : "; not started");
  }

  std::string reasons(const Candidate& chosen) const {
    std::string text =
        formatted("auto chose {}: {}\n  the job: {}\n", chosen.device.name(),
                  chosen.problem.empty() ? "it should finish first" : "no device suits the job", demand_.describe());
    for (const Candidate& candidate : candidates_)
      text += formatted("  {}: {}\n", candidate.device.name(), describe(candidate));
    return text;
  }

  Demand demand_;
  std::vector<DeviceProfile> profiles_ = placement::stored_profiles();
  std::vector<Candidate> candidates_;
};

Placement place_job(const std::function<void(const Device&)>& job, bool reads_give_zeros) {
  if (const std::optional<Device> named = backends::device_from_environment())
    return {*named, formatted("auto chose {}: TENURE_DEVICE names it\n", named->name())};
  Demand demand = placement::dry_run(job, reads_give_zeros);
  if (demand.is_empty())
    return {Device("cpu"), formatted("auto chose cpu: the job has no work for a device{}\n", demand.describe_end())};
  return Chooser(std::move(demand)).choose();
}

}  // namespace

Placement choose_device(const std::function<void(const Device&)>& job) { return place_job(job, false); }

Placement detail::choose_device_reading_zeros(const std::function<void(const Device&)>& job) {
  return place_job(job, true);
}

}  // namespace tenure
