#include "runtime/line_profile.hpp"

#include <atomic>
#include <map>
#include <mutex>
#include <utility>

#include "base/error.hpp"
#include "runtime/dry_run.hpp"
#include "runtime/threads/fork.hpp"
#include "runtime/threads/waiting.hpp"

namespace tenure {
namespace runtime {
namespace {

struct Profile {
  std::mutex mutex;
  std::map<const SourceLine*, LineCost> costs;
  /// Tenure's own threads run no line of the user's. Their copies go to the latest line that had work.
  const SourceLine* latest_line = nullptr;
};

/// Never destroyed: threads may add to it while the process exits.
Profile& the_profile() {
  static Profile& instance = *new Profile();
  return instance;
}

/// The fork depth of the process that is profiling, so that its children do not; -1 if there is no profile.
std::atomic<int> profiling_depth = -1;

constinit thread_local const Attribution* innermost_attribution = nullptr;

}  // namespace

bool is_profiling() {
  const int depth = profiling_depth.load(std::memory_order_relaxed);
  return depth >= 0 && depth == fork_depth() && !is_dry_run();
}

Attribution::Attribution(std::vector<Share> shares)
    : shares_(std::move(shares)), outer_(std::exchange(innermost_attribution, this)) {}

Attribution::~Attribution() { innermost_attribution = outer_; }

std::vector<Attribution::Share> Attribution::current() {
  if (innermost_attribution != nullptr && !innermost_attribution->shares_.empty())
    return innermost_attribution->shares_;
  return {{current_source_line()}};
}

std::string describe_lines(const std::vector<Attribution::Share>& shares) {
  std::vector<const SourceLine*> lines;
  lines.reserve(shares.size());
  for (const Attribution::Share& share : shares) lines.push_back(share.line);
  return tenure::describe_lines(lines);
}

void add_to_profile(const LineCost& cost) {
  if (!is_profiling()) return;
  std::vector<Attribution::Share> shares = Attribution::current();
  const WaitScope scope;
  Profile& profile = the_profile();
  const std::lock_guard lock(profile.mutex);
  if (shares.back().line == nullptr) shares.back().line = profile.latest_line;
  profile.latest_line = shares.back().line;

  double total_weight = 0;
  for (const Attribution::Share& share : shares) total_weight += share.weight;
  for (const Attribution::Share& share : shares)
    profile.costs[share.line].kernel_seconds += cost.kernel_seconds * share.weight / total_weight;
  LineCost& last = profile.costs[shares.back().line];
  last.compile_seconds += cost.compile_seconds;
  last.transfer_seconds += cost.transfer_seconds;
  last.launches += cost.launches;
  last.compiles += cost.compiles;
  last.uploaded_bytes += cost.uploaded_bytes;
  last.downloaded_bytes += cost.downloaded_bytes;
  last.moves += cost.moves;
}

}  // namespace runtime

void start_line_profile() {
  runtime::check_not_forked_in_use();
  const runtime::WaitScope scope;
  runtime::Profile& profile = runtime::the_profile();
  const std::lock_guard lock(profile.mutex);
  if (runtime::profiling_depth == runtime::fork_depth())
    fail<ValueError>("line_profile: another profile is running; finish it first");
  profile.costs.clear();
  profile.latest_line = nullptr;
  runtime::profiling_depth = runtime::fork_depth();
}

std::vector<std::pair<const SourceLine*, LineCost>> stop_line_profile() {
  const runtime::WaitScope scope;
  runtime::Profile& profile = runtime::the_profile();
  const std::lock_guard lock(profile.mutex);
  runtime::profiling_depth = -1;
  return {profile.costs.begin(), profile.costs.end()};
}

}  // namespace tenure
