#include "backends/cpu/lapack.hpp"

#include <array>
#include <cctype>
#include <complex>
#include <cstring>
#include <memory>

#include "backends/cpu/lapack_library.hpp"
#include "base/dtype.hpp"
#include "base/error.hpp"
#include "base/float_mode.hpp"
#include "compiler/schedules/linalg/routines.hpp"
#include "runtime/backend.hpp"
#include "runtime/threads/exit_gate.hpp"
#include "runtime/threads/stack.hpp"

namespace tenure::cpu {
namespace {

namespace routine = schedules::linalg::routine;

/// One call of a routine, for elements of the type `T`.
template <class T>
class LapackCall {
 public:
  explicit LapackCall(const runtime::RoutineCall& call) : call_(call) {}

  void run() {
    using Method = void (LapackCall::*)();
    constexpr std::array<std::pair<std::string_view, Method>, 8> methods = {{{routine::potrf, &LapackCall::potrf},
                                                                             {routine::getrf, &LapackCall::getrf},
                                                                             {routine::trsm, &LapackCall::trsm},
                                                                             {routine::geqrf, &LapackCall::geqrf},
                                                                             {routine::orgqr, &LapackCall::orgqr},
                                                                             {routine::syevd, &LapackCall::syevd},
                                                                             {routine::gesdd, &LapackCall::gesdd},
                                                                             {routine::geev, &LapackCall::geev}}};
    const Method method = std::ranges::find(methods, call_.name, &std::pair<std::string_view, Method>::first)->second;
    for (; entry_ < call_.operands[0].shape[0]; ++entry_) {
      info_ = 0;
      (this->*method)();
      ensure(static_cast<std::int32_t>(info_) >= 0, "LAPACK accepts its arguments");
      if (call_.name != routine::trsm) *operand<std::int32_t>(info_operand()) = static_cast<std::int32_t>(info_);
    }
  }

 private:
  using Real = decltype(std::abs(T()));
  static constexpr bool is_real = std::is_same_v<T, Real>;

  struct Free {
    void operator()(void* memory) const { ::operator delete(memory); }
  };

  /// Uninitialised, since a routine may touch only a small part of what it asks for.
  template <class Element>
  static std::unique_ptr<Element, Free> scratch(std::int64_t count) {
    const std::size_t size_bytes = static_cast<std::size_t>(std::max<std::int64_t>(count, 1)) * sizeof(Element);
    return std::unique_ptr<Element, Free>(static_cast<Element*>(::operator new(size_bytes)));
  }

  template <class Element = T>
  Element* operand(std::size_t position) const {
    return runtime::host_pointer<Element>(call_.address_of(position, entry_));
  }

  std::size_t info_operand() const { return call_.name == routine::potrf ? 2 : 3; }
  bool has_vectors() const { return (call_.flags & routine::with_vectors) != 0; }

  template <class... Arguments>
  void lapack(const char* name, Arguments... arguments) {
    lapack_.call(static_cast<char>(std::tolower(runtime::blas_letter(call_.operands[0].dtype))) + std::string(name),
                 arguments...);
  }

  /// A size that a query gave as a float, which may have been rounded down.
  static std::int64_t size_from(Real answer) {
    return static_cast<std::int64_t>(static_cast<double>(answer) * (1 + 1e-6)) + 1;
  }

  /// Asks `run` how much work space it wants, and then gives it that.
  template <class Run>
  void with_work(const Run& run) {
    T answer = 0;
    run(&answer, std::int64_t{-1});
    const std::int64_t size = size_from(std::real(answer));
    run(scratch<T>(size).get(), size);
  }

  void potrf() { lapack("potrf", 'L', n_, operand(1), m_, &info_); }

  void getrf() {
    const auto pivots = scratch<std::int64_t>(r_);
    lapack("getrf", m_, n_, operand(1), m_, pivots.get(), &info_);
    for (std::int64_t step = 0; step < r_; ++step) {
      const std::size_t offset_bytes = static_cast<std::size_t>(step) * lapack_.integer_bytes;
      std::memcpy(operand<std::int32_t>(2) + step, reinterpret_cast<const std::byte*>(pivots.get()) + offset_bytes,
                  sizeof(std::int32_t));
    }
  }

  void trsm() {
    const runtime::TriangularCall system(call_);
    const T one = 1;
    lapack("trsm", 'L', system.is_stored_lower ? 'L' : 'U', system.is_transposed ? 'T' : 'N',
           system.is_unit ? 'U' : 'N', m_, n_, &one, runtime::host_pointer<T>(system.triangle_of(entry_)),
           system.leading_stride, operand(2), m_);
  }

  void geqrf() {
    with_work(
        [&](T* work, std::int64_t size) { lapack("geqrf", m_, n_, operand(1), m_, operand(2), work, size, &info_); });
  }

  void orgqr() {
    with_work([&](T* work, std::int64_t size) {
      lapack(is_real ? "orgqr" : "ungqr", m_, n_, call_.operands[1].shape[1], operand(2), m_, operand(1), work, size,
             &info_);
    });
  }

  void syevd() {
    const char job = has_vectors() ? 'V' : 'N';
    const std::int64_t integer_count = 3 + 5 * n_;
    const auto integers = scratch<std::int64_t>(integer_count);
    const std::int64_t real_count = is_real ? 0 : 1 + 5 * n_ + (has_vectors() ? 2 * n_ * n_ : 0);
    const auto reals = scratch<Real>(real_count);
    with_work([&](T* work, std::int64_t size) {
      if constexpr (is_real) {
        lapack("syevd", job, 'L', n_, operand(1), n_, operand<Real>(2), work, size, integers.get(), integer_count,
               &info_);
      } else {
        lapack("heevd", job, 'L', n_, operand(1), n_, operand<Real>(2), work, size, reals.get(), real_count,
               integers.get(), integer_count, &info_);
      }
    });
  }

  void gesdd() {
    const char job = !has_vectors() ? 'N' : call_.operands[4].shape[1] == r_ ? 'S' : 'A';
    T* u = has_vectors() ? operand(4) : nullptr;
    T* v = has_vectors() ? operand(5) : nullptr;
    const auto integers = scratch<std::int64_t>(8 * r_);
    const auto reals = scratch<Real>(is_real         ? 0
                                     : has_vectors() ? r_ * std::max(5 * r_ + 7, 2 * (m_ + n_) + 1)
                                                     : 7 * r_);
    with_work([&](T* work, std::int64_t size) {
      if constexpr (is_real) {
        lapack("gesdd", job, m_, n_, operand(1), m_, operand<Real>(2), u, m_, v, n_, work, size, integers.get(),
               &info_);
      } else {
        lapack("gesdd", job, m_, n_, operand(1), m_, operand<Real>(2), u, m_, v, n_, work, size, reals.get(),
               integers.get(), &info_);
      }
    });
  }

  void geev() {
    const char job = has_vectors() ? 'V' : 'N';
    auto* values = operand<std::complex<Real>>(2);
    auto* vectors = has_vectors() ? operand<std::complex<Real>>(4) : nullptr;
    T* none = nullptr;
    const auto reals = scratch<Real>(2 * n_);
    if constexpr (is_real) {
      const auto parts = scratch<Real>(has_vectors() ? n_ * n_ : 0);
      with_work([&](T* work, std::int64_t size) {
        lapack("geev", 'N', job, n_, operand(1), n_, reals.get(), reals.get() + n_, none, 1, parts.get(), n_, work,
               size, &info_);
      });
      for (std::int64_t j = 0; info_ == 0 && j < n_; ++j) {
        values[j] = {reals.get()[j], reals.get()[n_ + j]};
        if (vectors != nullptr) join_parts(parts.get() + j * n_, values[j].imag(), vectors + j * n_);
      }
    } else {
      with_work([&](T* work, std::int64_t size) {
        lapack("geev", 'N', job, n_, operand(1), n_, values, none, 1, vectors, n_, work, size, reals.get(), &info_);
      });
    }
  }

  /// A pair of conjugate eigenvectors is stored as a real and an imaginary column. The first has the positive `side`.
  void join_parts(const Real* column, Real side, std::complex<Real>* vector) const {
    for (std::int64_t i = 0; i < n_; ++i) {
      vector[i] = side > 0   ? std::complex(column[i], column[i + n_])
                  : side < 0 ? std::complex(column[i - n_], -column[i])
                             : column[i];
    }
  }

  const runtime::RoutineCall& call_;
  const LapackLibrary& lapack_ = *LapackLibrary::get();
  /// The rows and columns of the first operand's matrices, and the smaller of the two.
  const std::int64_t m_ = call_.operands[0].shape[2];
  const std::int64_t n_ = call_.operands[0].shape[1];
  const std::int64_t r_ = std::min(m_, n_);
  std::int64_t entry_ = 0;
  std::int64_t info_ = 0;
};

}  // namespace

bool has_lapack_routine(std::string_view name) {
  constexpr std::array names = {routine::potrf, routine::getrf, routine::trsm,  routine::geqrf,
                                routine::orgqr, routine::syevd, routine::gesdd, routine::geev};
  if (std::ranges::count(names, name) == 0) return false;
  const LapackLibrary* lapack = LapackLibrary::get();
  return lapack != nullptr && (lapack->is_optimized || name == routine::geev);
}

void run_lapack(const runtime::RoutineCall& call) {
  // OpenBLAS's threaded `getrf` recurses with frames of half a MiB, and overflowed stacks of 4 MiB.
  constexpr std::size_t stack_bytes = std::size_t{7} << 20;
  const runtime::DriverCall driver_call;
  runtime::run_with_stack(call.name == routine::getrf ? stack_bytes : 0, [&] {
    const DefaultFloatMode mode;
    switch (runtime::blas_letter(call.operands[0].dtype)) {
      case 'S': return LapackCall<float>(call).run();
      case 'D': return LapackCall<double>(call).run();
      case 'C': return LapackCall<std::complex<float>>(call).run();
      default: return LapackCall<std::complex<double>>(call).run();
    }
  });
}

}  // namespace tenure::cpu
