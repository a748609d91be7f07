#include "library/lang/tuning.hpp"

#include <algorithm>
#include <bit>
#include <charconv>
#include <limits>
#include <map>
#include <mutex>
#include <utility>

#include "base/error.hpp"
#include "engine/evaluation/pending_checks.hpp"
#include "library/core/tensor_nodes.hpp"
#include "runtime/cache/disk_cache.hpp"
#include "runtime/threads/waiting.hpp"
#include "tenure/evaluation.hpp"
#include "tenure/stream.hpp"
#include "tenure/version.hpp"

namespace tenure::lang {
namespace {

using Job = std::function<std::vector<Tensor>(std::size_t)>;

/// An entry is the winner's position, in decimal.
const std::string section = "tuning-v1";

/// While it lives, it hashes the kernels that the candidates launch into the key of the tuning cache.
class CandidateRecorder {
 public:
  CandidateRecorder() : enclosing_(std::exchange(innermost, this)) {}
  CandidateRecorder(const CandidateRecorder&) = delete;
  CandidateRecorder& operator=(const CandidateRecorder&) = delete;
  ~CandidateRecorder() { innermost = enclosing_; }

  /// Runs each job, which only records its work, and gives the candidates that fit the device.
  std::vector<std::size_t> find_fitting(std::size_t count, const Job& job) {
    std::vector<std::size_t> fitting;
    for (std::size_t candidate = 0; candidate < count; ++candidate) {
      key.add(candidate);
      is_unfit = false;
      try {
        job(candidate);
        fitting.push_back(candidate);
      } catch (const std::exception&) {
        if (!is_unfit || (fitting.empty() && candidate + 1 == count)) throw;
      }
    }
    return fitting;
  }

  static inline thread_local CandidateRecorder* innermost = nullptr;
  KeyBuilder key;
  runtime::Context* context = nullptr;
  bool is_unfit = false;

 private:
  CandidateRecorder* enclosing_;
};

/// Extents within a factor of two are alike.
void add_size_class(KeyBuilder& key, const Shape& extents) {
  for (const std::int64_t extent : extents)
    key.add(std::bit_width(static_cast<std::uint64_t>(std::max<std::int64_t>(extent - 1, 0))));
}

/// The best time of a few runs, after a warm-up run that compiles the kernels and reports failed bounds checks.
double seconds_of(std::size_t candidate, const Job& job, const Device& device) {
  constexpr int min_runs = 3;
  constexpr int max_runs = 30;
  constexpr double enough_seconds = 0.05;
  for (const Tensor& result : job(candidate)) {
    eval(result);
    engine::check_indices(*core::node_of(result));
  }
  const Stream stream = Stream::current(device);
  double best = std::numeric_limits<double>::infinity();
  double total = 0;
  for (int run = 0; run < min_runs || (run < max_runs && total < enough_seconds); ++run) {
    const Event start = stream.record();
    eval(job(candidate));
    const double seconds = stream.record().seconds_since(start);
    best = std::min(best, seconds);
    total += seconds;
  }
  return best;
}

/// The best candidate for each key, on disk and in memory. So even if the cache folder is read-only, a process times
/// each key only once.
class Winners {
 public:
  static Winners& get() {
    static Winners& winners = *new Winners();
    return winners;
  }

  std::optional<std::size_t> find(const Hash& key) {
    const runtime::WaitScope scope;
    const std::lock_guard lock(mutex_);
    if (const auto known = known_.find(key); known != known_.end()) return known->second;
    const std::string text = runtime::read_cache_entry(section, key.hex()).value_or("");
    std::size_t winner = 0;
    if (std::from_chars(text.data(), text.data() + text.size(), winner).ec != std::errc()) return std::nullopt;
    return known_[key] = winner;
  }

  void store(const Hash& key, std::size_t winner) {
    const runtime::WaitScope scope;
    const std::lock_guard lock(mutex_);
    known_[key] = winner;
    try {
      runtime::write_cache_entry(section, key.hex(), std::to_string(winner));
    } catch (const FileError&) {
      // Like a compiled kernel, the entry only saves time.
    }
  }

 private:
  std::mutex mutex_;
  std::map<Hash, std::size_t> known_;
};

}  // namespace

void note_launch(const detail::Traced& kernel, const Grid& grid, const std::vector<detail::Argument>& arguments) {
  CandidateRecorder* recorder = CandidateRecorder::innermost;
  if (recorder == nullptr) return;
  recorder->context = &kernel.context;
  recorder->key.add(kernel.content.low, kernel.content.high);
  add_size_class(recorder->key, grid.groups);
  for (const detail::Argument& argument : arguments) {
    if (const Tensor* tensor = argument.value.tensor()) add_size_class(recorder->key, tensor->shape());
  }
}

void note_unfit_kernel() {
  if (CandidateRecorder::innermost != nullptr) CandidateRecorder::innermost->is_unfit = true;
}

std::size_t detail::autotune(std::size_t count, const Job& job) {
  if (count == 0) fail<ValueError>("autotune: there are no candidates");
  std::optional<CandidateRecorder> recorder(std::in_place);
  const std::vector<std::size_t> fitting = recorder->find_fitting(count, job);
  if (recorder->context == nullptr) fail<ValueError>("autotune: the job calls no kernel");
  runtime::Context& context = *recorder->context;
  if (fitting.size() == 1 || !context.properties().holds_values) return fitting[0];
  const Hash key =
      hash_bytes(formatted("{}\n{}\n{}\n{}\n{}", version(), context.device().kind(), context.properties().description,
                           context.backend().driver(), recorder->key.hash().hex()));
  recorder.reset();

  const std::optional<std::size_t> known = Winners::get().find(key);
  if (known && std::ranges::count(fitting, *known) != 0) return *known;
  std::vector<double> seconds;
  seconds.reserve(fitting.size());
  for (const std::size_t candidate : fitting) seconds.push_back(seconds_of(candidate, job, context.device()));
  const std::size_t winner = fitting[static_cast<std::size_t>(std::ranges::min_element(seconds) - seconds.begin())];
  Winners::get().store(key, winner);
  return winner;
}

}  // namespace tenure::lang
