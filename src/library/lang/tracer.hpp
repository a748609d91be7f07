#pragma once

#include <deque>
#include <map>

#include "base/error.hpp"
#include "library/lang/access.hpp"
#include "library/lang/binding.hpp"
#include "library/lang/faults.hpp"
#include "library/lang/flow.hpp"
#include "library/lang/ranges.hpp"

// Turns the operations that a user's kernel body performs on `lang::Value`s into kernel IR.

namespace tenure::lang {

/// A tensor argument, a shared array or a local one.
struct TracedArray {
  std::string title;
  ir::Space space = ir::Space::Input;
  ArgumentClass traits;
  tracing::Array memory;
  /// The call's argument, if it is one.
  std::optional<std::size_t> argument = std::nullopt;
  /// The shape, if it is not an argument.
  Shape shape = {};
  /// For a local array: an instruction in the block that declares it, used to detect a use outside that scope.
  ir::ValueId marker = ir::no_value;
  /// The fault site of its first axis, once an access to it has a bounds check.
  std::optional<std::size_t> first_site = std::nullopt;
};

/// The state of the user's kernel that this thread is tracing. It is the current tracer for as long as it lives, which
/// must be inside `tracing::build_kernel`.
class Tracer {
 public:
  Tracer(const KernelOptions& options, const Grid& grid);
  Tracer(const Tracer&) = delete;
  Tracer& operator=(const Tracer&) = delete;
  ~Tracer() { innermost_ = enclosing_; }

  /// Throws ValueError outside a kernel.
  static Tracer& current();

  // This and the following methods take and return scalars, not vectors.
  Value wrap(const tracing::Value& value, bool is_weak = false) const;
  /// A weak number, of which only the kind is known.
  Value weak_argument(std::size_t argument, const Scalar& number) const;
  /// The value's dtype. For a weak number, it is the dtype that the number has without another operand.
  DType dtype(const Value& value) const;
  /// Converts as `astype` does, but a weak number must fit.
  tracing::Value typed(const Value& value, DType dtype);
  /// For storing: throws TypeError if the value is of a higher kind than `dtype`.
  tracing::Value assigned(const Value& value, DType dtype, std::string_view target);
  /// An integer, as `int64`.
  tracing::Value index(const Value& value, std::string_view role);
  /// The instruction behind a traced value. Throws ValueError if that is out of its scope.
  ir::ValueId id_of(const Value& value) const;

  Range range(const tracing::Value& value) { return ranges_.of(tracing::current_kernel(), value.id()); }
  void assume(const tracing::Value& newest, const Range& range) {
    ranges_.assume(tracing::current_kernel(), newest.id(), range);
  }
  /// A literal if the value is known.
  tracing::Value folded(const tracing::Value& value);

  /// Reads a scalar kernel argument, which each launch supplies.
  tracing::Value argument(const Binding& binding);
  /// Declares a buffer argument, which each launch supplies.
  tracing::Array memory(const Binding& binding, bool is_written);

  Output add_array(TracedArray array);
  TracedArray& array(const Input& handle);

  const KernelOptions& options;
  /// The trace may depend on the rank of `grid.groups`, but not on its extents.
  const Grid& grid;
  Flow flow;
  /// Present only if bounds checks are on.
  std::optional<FaultLog> faults;
  std::vector<FaultSite> sites;
  std::deque<TracedArray> arrays;
  /// One for each of the kernel's arguments.
  std::vector<Binding> bindings;

 private:
  void check_own(std::uint64_t trace) const;
  tracing::Value constant(const Scalar& number, DType dtype) const;

  static inline thread_local Tracer* innermost_ = nullptr;
  Tracer* enclosing_ = nullptr;
  std::uint64_t serial_;
  Ranges ranges_;
  std::map<Binding, std::size_t> slots_;
};

/// bool, then integers, then floats and fields, then complex numbers.
inline int kind_rank(DType dtype) {
  return is_complex(dtype) ? 3 : is_float(dtype) || is_field(dtype) ? 2 : is_integer(dtype) ? 1 : 0;
}
inline bool is_weak(const Value& scalar) { return detail::Access::kind(scalar) != detail::Access::Kind::Traced; }

/// Throws an error that names the current kernel.
template <class E, class... Args>
[[noreturn]] void refuse(fmt::format_string<Args...> pattern, Args&&... arguments) {
  fail<E>("{}: {}", title_of(Tracer::current().options), formatted(pattern, std::forward<Args>(arguments)...));
}

}  // namespace tenure::lang
