// Converts on the CPU, one tensor at a time: the work is all reading and writing.

#include <algorithm>
#include <numeric>

#include "commands.hpp"
#include "glob.hpp"
#include "loss.hpp"
#include "memory_limit.hpp"
#include "output.hpp"
#include "progress_bar.hpp"
#include "source.hpp"
#include "target.hpp"
#include "tenure/detail/text.hpp"
#include "tenure/dtype_info.hpp"
#include "tenure/elementwise.hpp"
#include "tenure/error.hpp"

namespace tenure::cli {
namespace {

std::optional<DType> parse_dtype(const std::optional<std::string>& name) {
  if (!name) return std::nullopt;
  std::string known;
  for (const DType dtype : all_dtypes()) {
    if (kind_of(dtype) == DTypeKind::Field) continue;
    if (dtype_from_name(*name) == dtype) return dtype;
    (known += ' ') += dtype_name(dtype);
  }
  throw ValueError("--dtype: there is no dtype '" + *name + "' in files; there are" + known);
}

/// Its message has several lines, and is already safe to print.
class LossError : public ValueError {
 public:
  using ValueError::ValueError;
};

/// For an integer dtype, a PROGRAM that spreads the values of `x` over its range.
std::optional<std::string> scaling_program(DType dtype) {
  const bool is_signed = kind_of(dtype) == DTypeKind::Signed;
  if (!is_signed && kind_of(dtype) != DTypeKind::Unsigned) return std::nullopt;
  const char* in_unit_range = is_signed ? "x / max(abs(x))" : "(x - min(x)) / (max(x) - min(x))";
  return std::string("x = float64(x); astype(round(") + in_unit_range + " * " + std::to_string(iinfo(dtype).max) +
         "), " + std::string(dtype_name(dtype)) + ")";
}

std::uint64_t count_of(const MemberInfo& member) {
  const Shape& shape = member.shape.value();
  return std::accumulate(shape.begin(), shape.end(), std::uint64_t{1}, std::multiplies());
}

class Conversion {
 public:
  explicit Conversion(const ConvertCommand& command)
      : dtype_(parse_dtype(command.dtype)),
        decode_(command.decode),
        floats_only_(command.floats_only),
        limit_(command.memory_limit),
        selection_(command.selection),
        target_(command.output, command.flags),
        source_(command.input),
        archive_(source_.open()) {}

  void run() const {
    limit_.apply_to(Device("cpu"));
    std::vector<std::string> names = source_.names_in(archive_);
    const bool selects = !selection_.only.empty() || !selection_.skip.empty();
    if (selects) names = selected(names, selection_);
    const bool is_one = source_.key || archive_.is_one_array();
    if (target_.format() != FileFormat::Npy) return write_all(names, target_.format() == FileFormat::Zarr && is_one);
    const std::string name = selects && names.size() == 1 ? names[0] : source_.one_name_in(archive_);
    archive_.info(name).foreign&& target_.path() != "-" ? write_all({name}, true) : write_one(name);
  }

 private:
  DType dtype_for(const MemberInfo& member) const {
    const DTypeKind kind = kind_of(*member.dtype);
    if (!dtype_ || (floats_only_ && kind != DTypeKind::Float)) return *member.dtype;
    if (kind == DTypeKind::Complex && kind_of(*dtype_) != DTypeKind::Complex) {
      throw TypeError("--dtype: converting " + member.dtype_name + " to " + std::string(dtype_name(*dtype_)) +
                      " would drop the imaginary parts; --floats-only leaves such tensors as they are");
    }
    return *dtype_;
  }

  Tensor read(const MemberInfo& member, ProgressBar& bar) const {
    LoadOptions options = load_options(bar);
    // Decoded values take several times as much memory as the file, by which one piece would be chosen.
    constexpr std::uint64_t max_one_piece_count = 1 << 24;
    if (!member.stored_as.empty() && count_of(member) > max_one_piece_count) options.mode = LoadMode::Stream;
    const Tensor stored = archive_.read(member.name, options);
    const Tensor converted = astype(stored, dtype_for(member));
    if (const std::optional<Loss> loss = find_loss(stored, converted)) refuse(member, *loss);
    return converted;
  }

  [[noreturn]] void refuse(const MemberInfo& member, const Loss& loss) const {
    const DType dtype = dtype_for(member);
    const std::string name(dtype_name(dtype));
    const bool is_named = !archive_.is_one_array();
    const auto command = [&](const std::string& program) {
      const std::string input = "x=" + source_.path + (is_named ? ':' + member.name : "");
      return "tenure eval " + shell_word(program) + ' ' + shell_word(input) + " -o " + shell_word(target_.path());
    };
    std::string message = "--dtype: " + std::to_string(loss.count) + " of the " + std::to_string(count_of(member)) +
                          ' ' + member.dtype_name + " values" +
                          (is_named ? " of '" + printable(member.name) + "'" : "") +
                          (loss.is_of_fractions ? " would lose their fractions in " : " do not fit ") + name;
    const bool is_float = kind_of(*member.dtype) == DTypeKind::Float;
    if (!is_float) message += "; --floats-only leaves such tensors as they are";
    message += "\n  to cast on purpose:  " + command("astype(x, " + name + ")");
    if (const std::optional<std::string> scaled = scaling_program(dtype); scaled && is_float)
      message += "\n  to scale it to fit:  " + command(*scaled);
    throw LossError(message);
  }

  void write_one(const std::string& name) const {
    const MemberInfo member = loadable_info(archive_, name, decode_);
    ProgressBar bar("reading", member.size_bytes);
    check_decoding_is_exact(archive_, member, load_options(bar));
    target_.write(read(member, bar));
    target_.note_lost_metadata(archive_);
  }

  void write_all(const std::vector<std::string>& names, bool is_one_array) const {
    std::vector<MemberInfo> members;
    std::uint64_t moved_bytes = 0;
    for (const std::string& name : names) {
      const MemberInfo& member = members.emplace_back(archive_.info(name, decode_ || archive_.info(name).foreign));
      const std::uint64_t passes = !member.dtype || dtype_for(member) == member.dtype ? 1 : 2;
      moved_bytes += passes * member.size_bytes +
                     (member.dtype ? count_of(member) * itemsize(dtype_for(member)) : member.size_bytes);
    }
    ProgressBar bar("converting", moved_bytes);
    std::vector<DeferredTensor> tensors;
    tensors.reserve(members.size());
    for (const MemberInfo& member : members) {
      DeferredTensor& tensor =
          tensors.emplace_back(carried_over(archive_, member.name, load_options(bar), target_.format()));
      tensor.name = is_one_array ? "" : archive_.is_one_array() ? "arr_0" : member.name;
      if (tensor.foreign) continue;
      tensor.dtype = dtype_for(member);
      tensor.make = [&] { return read(member, bar); };
    }
    target_.write(tensors, archive_, bar.callback());
  }

  LoadOptions load_options(ProgressBar& bar) const {
    return {.device = Device("cpu"), .mode = limit_.load_mode(), .progress = bar.callback(), .decode = decode_};
  }

  std::optional<DType> dtype_;
  bool decode_;
  bool floats_only_;
  MemoryLimit limit_;
  Selection selection_;
  Target target_;
  Source source_;
  Archive archive_;
};

}  // namespace

Status run(const ConvertCommand& command) try {
  Conversion(command).run();
  return Status::Success;
} catch (const LossError& error) {
  print_error(error.what());
  return Status::Error;
}

}  // namespace tenure::cli
