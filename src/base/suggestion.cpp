#include "base/suggestion.hpp"

#include <algorithm>
#include <cctype>

#include "base/escape.hpp"
#include "base/format.hpp"

namespace tenure {
namespace {

/// The insertions, deletions, replacements and swaps of neighbours that turn `a` into `b`. Case is ignored.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  const auto same = [&](std::size_t i, std::size_t j) {
    return std::tolower(static_cast<unsigned char>(a[i])) == std::tolower(static_cast<unsigned char>(b[j]));
  };
  // In a short name, another letter makes another word: `cov` is no slip for `cos`, nor `det` for `dot`.
  const std::size_t replacement_cost = a.size() < 4 ? 2 : 1;
  std::vector distance(a.size() + 1, std::vector<std::size_t>(b.size() + 1));
  for (std::size_t i = 0; i <= a.size(); ++i) {
    for (std::size_t j = 0; j <= b.size(); ++j) {
      std::size_t& best = distance[i][j];
      if (i == 0 || j == 0) {
        best = i + j;
        continue;
      }
      best = std::min(distance[i - 1][j], distance[i][j - 1]) + 1;
      best = std::min(best, distance[i - 1][j - 1] + (same(i - 1, j - 1) ? 0 : replacement_cost));
      if (i > 1 && j > 1 && same(i - 1, j - 2) && same(i - 2, j - 1)) best = std::min(best, distance[i - 2][j - 2] + 1);
    }
  }
  return distance[a.size()][b.size()];
}

}  // namespace

std::string suggestion(std::string_view name, const std::vector<std::string_view>& known) {
  // The comparison is quadratic, and nobody misspells a longer name.
  constexpr std::size_t max_compared_bytes = 64;
  if (name.size() > max_compared_bytes) return "";

  std::string_view best;
  // One slip, or two in a long name. Any more would offer `mean` for `median`.
  std::size_t best_distance = name.size() < 3 ? 1 : name.size() < 9 ? 2 : 3;
  for (const std::string_view candidate : known) {
    // Such as `inv` for `linalg.inv`.
    if (candidate.ends_with("." + std::string(name))) return formatted("; did you mean '{}'?", candidate);
    if (candidate.size() > max_compared_bytes) continue;
    const std::size_t distance = edit_distance(name, candidate);
    if (distance >= best_distance) continue;
    best = candidate;
    best_distance = distance;
  }
  return best.empty() ? "" : formatted("; did you mean '{}'?", best);
}

std::string key_suggestion(std::string_view key, const std::vector<std::string>& known) {
  // The comparison is quadratic. These keep it within a second.
  constexpr std::size_t max_compared_bytes = 256;
  std::size_t steps_left = std::size_t{1} << 27;
  if (key.empty() || key.size() > max_compared_bytes) return "";

  const std::string* best = nullptr;
  std::size_t best_distance = key.size() / 3 + 1;
  for (const std::string& candidate : known) {
    // Checkpoints differ in a prefix, such as "model.".
    const auto [shorter, longer] =
        std::minmax<std::string_view>({key, candidate}, [](auto a, auto b) { return a.size() < b.size(); });
    const std::size_t extra_bytes = longer.size() - shorter.size();
    const bool lacks_prefix = extra_bytes > 0 && longer.ends_with(shorter) && !shorter.empty() &&
                              (longer[extra_bytes - 1] == '.' || longer[extra_bytes - 1] == '/');
    const std::size_t steps = key.size() * candidate.size();
    if (!lacks_prefix && (extra_bytes >= best_distance || steps > steps_left)) continue;
    steps_left -= lacks_prefix ? 0 : steps;
    const std::size_t distance = lacks_prefix ? 0 : edit_distance(key, candidate);
    if (distance >= best_distance) continue;
    best = &candidate;
    best_distance = distance;
  }
  return best == nullptr ? "" : formatted("; did you mean {}?", in_quotes(*best));
}

}  // namespace tenure
