#include "library/composed/einsum_plan.hpp"

#include <algorithm>
#include <bit>
#include <optional>
#include <tuple>

#include "base/constants.hpp"
#include "base/error.hpp"
#include "base/escape.hpp"

namespace tenure::ops {
namespace {

using Path = std::vector<std::pair<std::int64_t, std::int64_t>>;

/// The search over all orders takes 3 to the power of the count steps.
constexpr std::size_t max_searched_operands = 10;

/// One operand's or the result's subscripts.
struct Term {
  explicit Term(std::string_view text) {
    for (std::size_t at = 0; at < text.size(); ++at) {
      const char letter = text[at];
      if ((letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z')) {
        letters.push_back(static_cast<Label>(letter));
      } else if (text.substr(at, 3) == "..." && !ellipsis_at) {
        ellipsis_at = std::ssize(letters);
        at += 2;
      } else if (letter != ' ') {
        fail<ValueError>("einsum: the subscripts {} may hold only letters and one ellipsis", in_quotes(text));
      }
    }
  }

  /// With `count` axes for the ellipsis. They are numbered from the last, as they broadcast.
  Labels expanded(std::size_t count) const {
    Labels labels = letters;
    for (Label label = 0; label < count; ++label) labels.insert(labels.begin() + ellipsis_at.value_or(0), label);
    return labels;
  }

  Labels letters;
  std::optional<std::ptrdiff_t> ellipsis_at;
};

double multiplications(const LabelSet& labels, const Subscripts& subscripts) {
  double count = 1;
  for (Label label = 0; label < label_count; ++label)
    count *= labels[label] ? static_cast<double>(subscripts.extents[label]) : 1;
  return count;
}

/// Finds the cheapest way to contract each subset of the operands, smaller subsets first.
class OrderSearch {
 public:
  explicit OrderSearch(const Subscripts& subscripts) : first_parts_(std::size_t{1} << subscripts.inputs.size()) {
    const std::size_t everything = first_parts_.size() - 1;
    std::vector<LabelSet> used(first_parts_.size());
    for (std::size_t subset = 1; subset <= everything; ++subset)
      used[subset] =
          used[subset & (subset - 1)] | set_of(subscripts.inputs[static_cast<std::size_t>(std::countr_zero(subset))]);
    const LabelSet output = set_of(subscripts.output);
    const auto kept = [&](std::size_t subset) { return used[subset] & (used[everything ^ subset] | output); };
    std::vector<double> costs(first_parts_.size());
    for (std::size_t subset = 1; subset <= everything; ++subset) {
      if (std::has_single_bit(subset)) {
        pending_.push_back(subset);
        continue;
      }
      costs[subset] = infinity;
      for (std::size_t part = (subset - 1) & subset; part > subset / 2; part = (part - 1) & subset) {
        const double cost =
            costs[part] + costs[subset ^ part] + multiplications(kept(part) | kept(subset ^ part), subscripts);
        if (cost > costs[subset]) continue;
        costs[subset] = cost;
        first_parts_[subset] = part;
      }
    }
    add_steps(everything);
  }

  Path path;

 private:
  void add_steps(std::size_t subset) {
    if (std::has_single_bit(subset)) return;
    const std::size_t part = first_parts_[subset];
    add_steps(subset ^ part);
    add_steps(part);
    const auto place = [&](std::size_t operand) { return std::ranges::find(pending_, operand) - pending_.begin(); };
    path.emplace_back(std::min(place(part), place(subset ^ part)), std::max(place(part), place(subset ^ part)));
    std::erase_if(pending_, [&](std::size_t operand) { return (operand & subset) != 0; });
    pending_.push_back(subset);
  }

  std::vector<std::size_t> first_parts_;
  /// The list of operands, as the steps so far have left it.
  std::vector<std::size_t> pending_;
};

Path cheapest_pair_first(const Subscripts& subscripts) {
  std::vector<LabelSet> operands;
  operands.reserve(subscripts.inputs.size());
  for (const Labels& labels : subscripts.inputs) operands.push_back(set_of(labels));
  Path path;
  while (operands.size() > 1) {
    // Operands with a label in common go before outer products.
    std::pair least(true, infinity);
    std::pair<std::size_t, std::size_t> best(0, 1);
    for (std::size_t second = 1; second < operands.size(); ++second) {
      for (std::size_t first = 0; first < second; ++first) {
        const std::pair cost((operands[first] & operands[second]).none(),
                             multiplications(operands[first] | operands[second], subscripts));
        if (cost < least) std::tie(least, best) = std::pair(cost, std::pair(first, second));
      }
    }
    path.emplace_back(best);
    const LabelSet both = operands[best.first] | operands[best.second];
    operands.erase(operands.begin() + path.back().second);
    operands.erase(operands.begin() + path.back().first);
    LabelSet needed = set_of(subscripts.output);
    for (const LabelSet& other : operands) needed |= other;
    operands.push_back(both & needed);
  }
  return path;
}

}  // namespace

LabelSet set_of(const Labels& labels) {
  LabelSet set;
  for (const Label label : labels) set.set(label);
  return set;
}

Subscripts::Subscripts(std::string_view text, const std::vector<Shape>& shapes) {
  const std::size_t arrow = text.find("->");
  std::string_view rest = text.substr(0, arrow);
  const auto terms = static_cast<std::size_t>(std::ranges::count(rest, ',')) + 1;
  if (terms != shapes.size())
    fail<ValueError>("einsum: {} has subscripts for {} operands, but there are {}", in_quotes(text), terms,
                     shapes.size());

  extents.fill(1);
  std::array<int, label_count> uses{};
  std::size_t batch_rank = 0;
  for (const Shape& shape : shapes) {
    const std::string_view own = rest.substr(0, rest.find(','));
    rest.remove_prefix(std::min(own.size() + 1, rest.size()));
    const Term term(own);
    if (term.letters.size() > shape.size() || (term.letters.size() < shape.size() && !term.ellipsis_at))
      fail<ValueError>("einsum: the subscripts {} do not match shape {}", in_quotes(own), to_string(shape));
    batch_rank = std::max(batch_rank, shape.size() - term.letters.size());
    const Labels& labels = inputs.emplace_back(term.expanded(shape.size() - term.letters.size()));
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      std::int64_t& extent = extents[labels[axis]];
      const std::int64_t first_own =
          shape[static_cast<std::size_t>(std::ranges::find(labels, labels[axis]) - labels.begin())];
      if (shape[axis] != first_own || (shape[axis] != 1 && extent != 1 && shape[axis] != extent))
        fail<ValueError>("einsum: axis {} of {} with shape {} does not match the other axes of that subscript", axis,
                         in_quotes(own), to_string(shape));
      if (shape[axis] != 1) extent = shape[axis];
      ++uses[labels[axis]];
    }
  }

  Term result(arrow == std::string_view::npos ? "..." : text.substr(arrow + 2));
  for (Label label = 'A'; label < label_count && arrow == std::string_view::npos; ++label) {
    if (uses[label] == 1) result.letters.push_back(label);
  }
  if (batch_rank > 0 && !result.ellipsis_at)
    fail<ValueError>("einsum: the result of {} needs an ellipsis", in_quotes(text));
  output = result.expanded(batch_rank);
  if (set_of(output).count() != output.size() ||
      std::ranges::any_of(output, [&](Label label) { return uses[label] == 0; }))
    fail<ValueError>("einsum: each subscript of the result of {} must occur there once, and in an operand",
                     in_quotes(text));
}

Path contraction_order(const Subscripts& subscripts) {
  return subscripts.inputs.size() <= max_searched_operands ? OrderSearch(subscripts).path
                                                           : cheapest_pair_first(subscripts);
}

}  // namespace tenure::ops
