// Compares on the CPU, one pair of tensors at a time. A GPU would add nothing, and might flush subnormals.

#include <algorithm>
#include <cmath>
#include <sstream>

#include "commands.hpp"
#include "compare.hpp"
#include "memory_limit.hpp"
#include "output.hpp"
#include "progress_bar.hpp"
#include "source.hpp"
#include "tenure/detail/text.hpp"
#include "tenure/error.hpp"
#include "tenure/print.hpp"

namespace tenure::cli {
namespace {

struct Side {
  explicit Side(Source given) : source(std::move(given)), archive(source.open()) {}

  bool is_one_tensor() const { return source.key || archive.format() == FileFormat::Npy; }

  Source source;
  Archive archive;
};

/// The members that are compared with each other. One may be missing.
struct Pair {
  std::string label;
  std::optional<MemberInfo> a;
  std::optional<MemberInfo> b;
};

std::vector<Pair> pair_up(const Side& a, const Side& b) {
  if (a.is_one_tensor() || b.is_one_tensor()) {
    const MemberInfo first = a.archive.info(a.source.one_name_in(a.archive));
    const MemberInfo second = b.archive.info(b.source.one_name_in(b.archive));
    const std::string& name = first.name.empty() ? second.name : first.name;
    return {{name.empty() ? "tensor" : printable(name), first, second}};
  }
  std::vector<Pair> pairs;
  for (const std::string& name : a.archive.names()) {
    const bool is_in_both = b.archive.contains(name);
    pairs.push_back(
        {printable(name), a.archive.info(name), is_in_both ? std::optional(b.archive.info(name)) : std::nullopt});
  }
  for (const std::string& name : b.archive.names()) {
    if (!a.archive.contains(name)) pairs.push_back({printable(name), std::nullopt, b.archive.info(name)});
  }
  return pairs;
}

double checked_tolerance(const std::string& option, double value) {
  if (!std::isfinite(value) || value < 0) throw ValueError(option + " must be a number of at least 0");
  return value;
}

std::string describe(std::string_view kind, const LargestError& largest, const Tensor& a, const Tensor& b) {
  std::vector<Index> index;
  std::string place;
  std::int64_t stride = a.size();
  for (const std::int64_t extent : a.shape()) {
    stride /= extent;
    const std::int64_t position = largest.position / stride % extent;
    index.emplace_back(position);
    place += (place.empty() ? "" : ", ") + std::to_string(position);
  }
  std::ostringstream text;
  text << "  largest " << kind << " error " << largest.error << " at [" << place << "]: " << a.index(index) << " and "
       << b.index(index) << '\n';
  return text.str();
}

enum class Verdict : std::uint8_t { Equal, Close, Different, Unreadable };

struct Finding {
  Verdict verdict;
  /// What follows the label. Empty if there is nothing to say.
  std::string text = {};
};

class Differ {
 public:
  explicit Differ(const DiffCommand& command)
      : tolerance_{checked_tolerance("--rtol", command.rtol), checked_tolerance("--atol", command.atol)},
        is_exact_(tolerance_.relative == 0 && tolerance_.absolute == 0),
        limit_(command.memory_limit),
        a_(Source(command.a)),
        b_(Source(command.b)) {}

  Status run() const {
    limit_.apply_to(Device("cpu"));
    const std::vector<Pair> pairs = pair_up(a_, b_);
    std::uint64_t total_bytes = 0;
    for (const Pair& pair : pairs) total_bytes += pair.a && pair.b ? pair.a->size_bytes + pair.b->size_bytes : 0;
    ProgressBar bar("comparing", total_bytes);
    std::vector<Verdict> verdicts;
    for (const Pair& pair : pairs) {
      const Finding finding =
          examine(pair, {.device = Device("cpu"), .mode = limit_.load_mode(), .progress = bar.callback()});
      verdicts.push_back(finding.verdict);
      if (finding.text.empty()) continue;
      bar.wipe();
      finding.verdict == Verdict::Unreadable ? print_error(finding.text) : print(pair.label + ": " + finding.text);
    }
    bar.wipe();
    return summarize(verdicts);
  }

 private:
  Finding examine(const Pair& pair, const LoadOptions& options) const {
    if (!pair.a || !pair.b)
      return {Verdict::Different, "only in " + printable((pair.a ? a_ : b_).archive.path()) + '\n'};
    if (pair.a->shape && pair.b->shape && pair.a->shape != pair.b->shape)
      return {Verdict::Different,
              "shapes differ: " + to_string(*pair.a->shape) + " and " + to_string(*pair.b->shape) + '\n'};
    try {
      const Tensor a = a_.archive.read(pair.a->name, options);
      return examine_values(a, b_.archive.read(pair.b->name, options));
    } catch (const FileError& error) {
      return {Verdict::Unreadable, error.what()};
    }
  }

  Finding examine_values(const Tensor& a, const Tensor& b) const {
    const Comparison comparison = compare(a, b, tolerance_);
    const bool are_values_equal = comparison.absolute.error == 0;
    const bool is_one_dtype = a.dtype() == b.dtype();
    if (are_values_equal && is_one_dtype) return {Verdict::Equal};

    std::ostringstream text;
    if (!is_one_dtype) text << "dtypes differ: " << a.dtype() << " and " << b.dtype() << "; ";
    if (comparison.beyond_tolerance > 0) {
      text << comparison.beyond_tolerance << " of " << a.size() << " values differ\n";
    } else {
      text << (are_values_equal ? "the values are equal\n" : "within the tolerance\n");
    }
    if (!are_values_equal)
      text << describe("absolute", comparison.absolute, a, b) << describe("relative", comparison.relative, a, b);
    return {is_exact_ || comparison.beyond_tolerance > 0 ? Verdict::Different : Verdict::Close, text.str()};
  }

  static Status summarize(const std::vector<Verdict>& verdicts) {
    std::string counts;
    const auto count = [&](Verdict verdict, std::string_view words) {
      const auto found = std::ranges::count(verdicts, verdict);
      if (found > 0) (counts += (counts.empty() ? ": " : ", ") + std::to_string(found) + ' ') += words;
      return found;
    };
    count(Verdict::Equal, "equal");
    count(Verdict::Close, "within the tolerance");
    const bool differs = count(Verdict::Different, "different") > 0;
    const bool has_failed = count(Verdict::Unreadable, "not compared") > 0;
    print(count_of_tensors(verdicts.size()) + counts + '\n');
    return has_failed ? Status::Error : differs ? Status::Difference : Status::Success;
  }

  Tolerance tolerance_;
  bool is_exact_;
  MemoryLimit limit_;
  Side a_;
  Side b_;
};

}  // namespace

Status run(const DiffCommand& command) { return Differ(command).run(); }

}  // namespace tenure::cli
