// Compares on the CPU, one pair of tensors at a time. A GPU would add nothing, and might flush subnormals.

#include "diff.hpp"

#include <algorithm>
#include <cmath>
#include <sstream>

#include "commands.hpp"
#include "compare.hpp"
#include "glob.hpp"
#include "json.hpp"
#include "memory_limit.hpp"
#include "output.hpp"
#include "progress_bar.hpp"
#include "source.hpp"
#include "tenure/detail/text.hpp"
#include "tenure/elementwise.hpp"
#include "tenure/error.hpp"
#include "tenure/manipulation.hpp"
#include "tenure/print.hpp"
#include "tenure/reduction.hpp"

namespace tenure::cli {
namespace {

struct Side {
  explicit Side(Source given) : source(std::move(given)), archive(source.open()) {}

  bool is_one_tensor() const { return source.key || archive.is_one_array(); }

  Source source;
  Archive archive;
};

/// The members that are compared with each other. One may be missing.
struct Pair {
  std::string label;
  std::optional<MemberInfo> a;
  std::optional<MemberInfo> b;
};

std::vector<Pair> pair_up(const Side& a, const Side& b, const Selection& selection) {
  if (a.is_one_tensor() || b.is_one_tensor()) {
    if (!selection.only.empty() || !selection.skip.empty()) throw ValueError("--only and --skip need two archives");
    const MemberInfo first = a.archive.info(a.source.one_name_in(a.archive));
    const MemberInfo second = b.archive.info(b.source.one_name_in(b.archive));
    const std::string& name = first.name.empty() ? second.name : first.name;
    return {{name.empty() ? "tensor" : name, first, second}};
  }
  std::vector<std::string> names = a.archive.names();
  std::ranges::copy_if(b.archive.names(), std::back_inserter(names),
                       [&](const std::string& name) { return !a.archive.contains(name); });
  std::vector<Pair> pairs;
  for (const std::string& name : selected(names, selection)) {
    const auto info_in = [&](const Side& side) {
      return side.archive.contains(name) ? std::optional(side.archive.info(name)) : std::nullopt;
    };
    pairs.push_back({name, info_in(a), info_in(b)});
  }
  return pairs;
}

/// Decoding could round two integers to one float. Where both only have the same fill value, it adds nothing.
bool are_better_compared_as_stored(const MemberInfo& a, const MemberInfo& b) {
  const auto value_in = [](const MemberInfo& member, const char* key) {
    return member.attributes.contains(key) ? member.attributes.at(key) : "";
  };
  const auto is_shared = [&](const char* key) { return value_in(a, key) == value_in(b, key); };
  const auto is_absent = [&](const char* key) { return is_shared(key) && value_in(a, key).empty(); };
  return may_round_in_decoding(a) && may_round_in_decoding(b) && is_shared("_FillValue") &&
         is_shared("missing_value") && is_shared("_Unsigned") && is_absent("scale_factor") && is_absent("add_offset");
}

double checked_tolerance(const std::string& option, double value) {
  if (!std::isfinite(value) || value < 0) throw ValueError(option + " must be a number of at least 0");
  return value;
}

ErrorPlace place_of(const LargestError& largest, const Tensor& a, const Tensor& b) {
  ErrorPlace place{largest.error};
  std::int64_t stride = a.size();
  for (const std::int64_t extent : a.shape()) {
    stride /= extent;
    place.index.push_back(largest.position / stride % extent);
  }
  const std::vector<Index> index(place.index.begin(), place.index.end());
  place.a = to_string(a.index(index));
  place.b = to_string(b.index(index));
  return place;
}

std::string describe(std::string_view kind, const ErrorPlace& place) {
  std::ostringstream text;
  text << "  largest " << kind << " error " << place.error << " at [";
  for (const std::int64_t& position : place.index) text << (&position == place.index.data() ? "" : ", ") << position;
  text << "]: " << place.a << " and " << place.b << '\n';
  return text.str();
}

std::string describe(const Finding& finding) {
  const std::string line = printable(finding.name) + ": " + finding.reason + '\n';
  return finding.values
             ? line + describe("absolute", finding.values->absolute) + describe("relative", finding.values->relative)
             : line;
}

class Differ {
 public:
  explicit Differ(const DiffCommand& command)
      : tolerance_{checked_tolerance("--rtol", command.rtol), checked_tolerance("--atol", command.atol)},
        is_exact_(tolerance_.relative == 0 && tolerance_.absolute == 0),
        command_(command),
        limit_(command.memory_limit),
        a_(Source(command.a)),
        b_(Source(command.b)) {}

  Status run() const {
    limit_.apply_to(Device("cpu"));
    const std::vector<Pair> pairs = pair_up(a_, b_, command_.selection);
    std::uint64_t total_bytes = 0;
    for (const Pair& pair : pairs) total_bytes += pair.a && pair.b ? pair.a->size_bytes + pair.b->size_bytes : 0;
    ProgressBar bar("comparing", total_bytes);
    std::vector<Finding> findings;
    for (const Pair& pair : pairs) {
      Finding& finding = findings.emplace_back(
          examine(pair, {.device = Device("cpu"), .mode = limit_.load_mode(), .progress = bar.callback()}));
      finding.name = pair.label;
      if (finding.verdict == Verdict::Equal || finding.verdict == Verdict::Close) continue;
      bar.wipe();
      if (finding.verdict == Verdict::Unreadable) print_error(finding.reason);
      if (finding.verdict == Verdict::Different && !command_.json) print(describe(finding));
    }
    bar.wipe();
    print(command_.json ? to_json(findings) : summary_of(findings));
    const auto has = [&](Verdict verdict) { return std::ranges::count(findings, verdict, &Finding::verdict) > 0; };
    return has(Verdict::Unreadable) ? Status::Error : has(Verdict::Different) ? Status::Difference : Status::Success;
  }

 private:
  Finding examine(const Pair& pair, LoadOptions options) const {
    if (!pair.a || !pair.b) return {Verdict::Different, "only in " + printable((pair.a ? a_ : b_).archive.path())};
    if (pair.a->shape && pair.b->shape && pair.a->shape != pair.b->shape)
      return {Verdict::Different, "shapes differ: " + to_string(*pair.a->shape) + " and " + to_string(*pair.b->shape)};
    const auto can_be_read = [](const MemberInfo& member) { return member.dtype || member.foreign; };
    const bool has_bytes = (pair.a->foreign || pair.b->foreign) && can_be_read(*pair.a) && can_be_read(*pair.b);
    if (has_bytes && pair.a->dtype_name != pair.b->dtype_name)
      return {Verdict::Different,
              "dtypes differ: " + printable(pair.a->dtype_name) + " and " + printable(pair.b->dtype_name)};
    options.decode = has_bytes ? pair.a->foreign != pair.b->foreign : !are_better_compared_as_stored(*pair.a, *pair.b);
    try {
      const Tensor a = a_.archive.read(pair.a->name, options);
      const Tensor b = b_.archive.read(pair.b->name, options);
      return has_bytes ? examine_bytes(reshape(a, {-1}), reshape(b, {-1})) : examine_values(a, b);
    } catch (const FileError& error) {
      const bool can_skip = !a_.is_one_tensor() && !b_.is_one_tensor() && !(pair.a->dtype && pair.b->dtype);
      return {Verdict::Unreadable,
              error.what() + (can_skip ? "; --skip " + shell_word(glob_for(pair.label)) + " leaves it out" : "")};
    }
  }

  static Finding examine_bytes(const Tensor& a, const Tensor& b) {
    const auto differing = sum(a != b).item<std::int64_t>();
    if (differing == 0) return {Verdict::Equal};
    return {Verdict::Different, std::to_string(differing) + " of " + std::to_string(a.size()) + " bytes differ"};
  }

  Finding examine_values(const Tensor& a, const Tensor& b) const {
    const Comparison comparison = compare(a, b, tolerance_);
    const bool are_values_equal = comparison.absolute.error == 0;
    const bool is_one_dtype = a.dtype() == b.dtype();
    if (are_values_equal && is_one_dtype) return {Verdict::Equal};

    std::ostringstream text;
    if (!is_one_dtype) text << "dtypes differ: " << a.dtype() << " and " << b.dtype() << "; ";
    if (comparison.beyond_tolerance > 0) {
      text << comparison.beyond_tolerance << " of " << a.size() << " values differ";
    } else {
      text << (are_values_equal ? "the values are equal" : "within the tolerance");
    }
    Finding finding{is_exact_ || comparison.beyond_tolerance > 0 ? Verdict::Different : Verdict::Close, text.str()};
    if (!are_values_equal && (command_.json || finding.verdict == Verdict::Different))
      finding.values = {a.size(), comparison.beyond_tolerance, place_of(comparison.absolute, a, b),
                        place_of(comparison.relative, a, b)};
    return finding;
  }

  static std::string summary_of(const std::vector<Finding>& findings) {
    constexpr std::array<std::string_view, all_verdicts.size()> words = {"equal", "within the tolerance", "different",
                                                                         "not compared"};
    std::string counts;
    for (const Verdict verdict : all_verdicts) {
      const auto found = std::ranges::count(findings, verdict, &Finding::verdict);
      if (found > 0)
        (counts += (counts.empty() ? ": " : ", ") + std::to_string(found) + ' ') +=
            words.at(static_cast<std::size_t>(verdict));
    }
    return count_of_tensors(findings.size()) + counts + '\n';
  }

  Tolerance tolerance_;
  bool is_exact_;
  const DiffCommand& command_;
  MemoryLimit limit_;
  Side a_;
  Side b_;
};

}  // namespace

Status run(const DiffCommand& command) { return Differ(command).run(); }

}  // namespace tenure::cli
