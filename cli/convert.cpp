// Converts on the CPU, one tensor at a time: the work is all reading and writing.

#include "commands.hpp"
#include "memory_limit.hpp"
#include "output.hpp"
#include "progress_bar.hpp"
#include "source.hpp"
#include "target.hpp"
#include "tenure/detail/text.hpp"
#include "tenure/dtype_info.hpp"
#include "tenure/elementwise.hpp"
#include "tenure/error.hpp"
#include "tenure/print.hpp"
#include "tenure/reduction.hpp"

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

bool is_inexact(DType dtype) { return kind_of(dtype) == DTypeKind::Float || kind_of(dtype) == DTypeKind::Complex; }

/// The values that changed by more than the rounding of a floating one.
std::int64_t count_lost(const Tensor& old, const Tensor& now) {
  if (old.dtype() == now.dtype() || now.dtype() == bool_ || old.size() == 0) return 0;
  const auto count = [](const Tensor& is_lost) { return sum(is_lost).item<std::int64_t>(); };
  if (is_inexact(old.dtype()))
    return count(is_inexact(now.dtype()) ? isinf(now) & ~isinf(old) : ~(astype(trunc(old), float64) == now));
  return count(is_inexact(now.dtype()) ? (astype(real(now), old.dtype()) != old) | isinf(now) : now != old);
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
    if (const std::int64_t lost = count_lost(stored, converted); lost > 0) {
      bar.wipe();
      print_note("tenure: note: " + (member.name.empty() ? "" : printable(member.name) + ": ") + std::to_string(lost) +
                 " of " + std::to_string(stored.size()) + ' ' + member.dtype_name + " values do not fit " +
                 std::string(dtype_name(converted.dtype())));
    }
    return converted;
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

Status run(const ConvertCommand& command) {
  Conversion(command).run();
  return Status::Success;
}

}  // namespace tenure::cli
