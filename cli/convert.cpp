// Converts on the CPU, one tensor at a time: the work is all reading and writing.

#include <algorithm>
#include <cctype>

#include "commands.hpp"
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
    if (dtype_name(dtype) == *name) return dtype;
    (known += ' ') += dtype_name(dtype);
  }
  throw ValueError("--dtype: there is no dtype '" + *name + "' in files; there are" + known);
}

/// Its message has several lines, and is already safe to print.
class LossError : public ValueError {
 public:
  using ValueError::ValueError;
};

/// The text as one argument in a shell.
std::string shell_word(const std::string& text) {
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || std::string_view("_-./:=").find(static_cast<char>(letter)) != std::string::npos;
  };
  if (std::ranges::all_of(text, is_plain)) return text;
  std::string word = "'";
  for (const char letter : printable(text)) word += letter == '\'' ? std::string("'\\''") : std::string(1, letter);
  return word + '\'';
}

/// For an integer dtype, a PROGRAM that spreads the values of `x` over its range.
std::optional<std::string> scaling_program(DType dtype) {
  const bool is_signed = kind_of(dtype) == DTypeKind::Signed;
  if (!is_signed && kind_of(dtype) != DTypeKind::Unsigned) return std::nullopt;
  const char* in_unit_range = is_signed ? "x / max(abs(x))" : "(x - min(x)) / (max(x) - min(x))";
  return std::string("x = float64(x); astype(round(") + in_unit_range + " * " + std::to_string(iinfo(dtype).max) +
         "), " + std::string(dtype_name(dtype)) + ")";
}

class Conversion {
 public:
  explicit Conversion(const ConvertCommand& command)
      : dtype_(parse_dtype(command.dtype)),
        floats_only_(command.floats_only),
        limit_(command.memory_limit),
        target_(command.output, command.force, command.compress),
        source_(command.input),
        archive_(source_.open()) {}

  void run() const {
    limit_.apply_to(Device("cpu"));
    target_.format() == FileFormat::Npy ? write_one() : write_all();
    if (!archive_.metadata().empty() && target_.format() != FileFormat::Safetensors)
      print_note("tenure: note: the metadata is left out, since only .safetensors has a place for it");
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
    const Tensor stored =
        archive_.read(member.name, {.device = Device("cpu"), .mode = limit_.load_mode(), .progress = bar.callback()});
    const Tensor converted = astype(stored, dtype_for(member));
    if (const std::optional<Loss> loss = find_loss(stored, converted)) refuse(member, *loss);
    return converted;
  }

  [[noreturn]] void refuse(const MemberInfo& member, const Loss& loss) const {
    const DType dtype = dtype_for(member);
    const std::string name(dtype_name(dtype));
    const bool is_named = archive_.format() != FileFormat::Npy;
    const auto command = [&](const std::string& program) {
      const std::string input = "x=" + source_.path + (is_named ? ':' + member.name : "");
      return "tenure eval " + shell_word(program) + ' ' + shell_word(input) + " -o " + shell_word(target_.path());
    };
    std::string message = "--dtype: " + std::to_string(loss.count) + " of the " +
                          std::to_string(member.size_bytes / itemsize(*member.dtype)) + ' ' + member.dtype_name +
                          " values" + (is_named ? " of '" + printable(member.name) + "'" : "") +
                          (loss.is_of_fractions ? " would lose their fractions in " : " do not fit ") + name;
    const bool is_float = kind_of(*member.dtype) == DTypeKind::Float;
    if (!is_float) message += "; --floats-only leaves such tensors as they are";
    message += "\n  to cast on purpose:  " + command("astype(x, " + name + ")");
    if (const std::optional<std::string> scaled = scaling_program(dtype); scaled && is_float)
      message += "\n  to scale it to fit:  " + command(*scaled);
    throw LossError(message);
  }

  void write_one() const {
    const MemberInfo member = loadable_info(archive_, source_.one_name_in(archive_));
    ProgressBar bar("reading", member.size_bytes);
    target_.write(read(member, bar));
  }

  void write_all() const {
    std::vector<MemberInfo> members;
    std::uint64_t moved_bytes = 0;
    for (const std::string& name : source_.names_in(archive_)) {
      const MemberInfo& member = members.emplace_back(loadable_info(archive_, name));
      const std::uint64_t passes = dtype_for(member) == member.dtype ? 1 : 2;
      moved_bytes +=
          passes * member.size_bytes + member.size_bytes / itemsize(*member.dtype) * itemsize(dtype_for(member));
    }
    ProgressBar bar("converting", moved_bytes);
    std::vector<DeferredTensor> tensors;
    tensors.reserve(members.size());
    for (const MemberInfo& member : members) {
      tensors.push_back({archive_.format() == FileFormat::Npy ? "arr_0" : member.name, dtype_for(member), *member.shape,
                         [&] { return read(member, bar); }});
    }
    SaveOptions options = target_.options(bar.callback());
    if (target_.format() == FileFormat::Safetensors) options.metadata = archive_.metadata();
    save_deferred(target_.path(), tensors, options);
  }

  std::optional<DType> dtype_;
  bool floats_only_;
  MemoryLimit limit_;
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
