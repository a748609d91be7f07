// This file alone is compiled with loop vectorisation, and with no contraction of a product and a sum.
#include "compiler/interpreter/loops.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <type_traits>
#include <utility>

#include "base/dtype.hpp"
#include "base/error.hpp"

#if defined(__clang__)
#define TENURE_INDEPENDENT_STEPS
#else
#define TENURE_INDEPENDENT_STEPS _Pragma("GCC ivdep")
#endif

namespace tenure::interpreter {
namespace {

using ir::Op;
using Byte = std::uint8_t;

template <class Body, class... Arguments>
void run_plain(Arguments... arguments) {
  Body::run(arguments...);
}

#if defined(__x86_64__)
template <class Body, class... Arguments>
[[gnu::target("avx2,fma")]] void run_wide(Arguments... arguments) {
  Body::run(arguments...);
}
#endif

/// `Body::run`, compiled for the widest vectors that this processor has.
template <class Body, class... Arguments>
auto widest() -> void (*)(Arguments...) {
#if defined(__x86_64__)
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) return run_wide<Body, Arguments...>;
#endif
  return run_plain<Body, Arguments...>;
}

/// One primitive on single elements. Integers wrap. Where the IR leaves a result undefined, it is arbitrary but safe.
template <Op Which, class Result, class A, class T = A>
[[gnu::always_inline]] inline Result compute(A a, T b = {}, T c = {}) {
  // Narrow integers would be promoted to `int`, whose overflow is undefined.
  using Wide = std::conditional_t<std::is_integral_v<T> && sizeof(T) < 4, unsigned, T>;
  constexpr unsigned shift_mask = 8 * sizeof(T) - 1;
  if constexpr (Which == Op::Add) return static_cast<Result>(a + b);
  if constexpr (Which == Op::Sub) return static_cast<Result>(a - b);
  if constexpr (Which == Op::Mul) return static_cast<Result>(Wide{a} * b);
  if constexpr (Which == Op::Div) return static_cast<Result>(a / b);
  if constexpr (Which == Op::Neg) return static_cast<Result>(-a);
  if constexpr (Which == Op::FloatAbs) return std::fabs(a);
  if constexpr (Which == Op::Sqrt) return std::sqrt(a);
  if constexpr (Which == Op::Fma) return std::fma(a, b, c);
  if constexpr (Which == Op::Floor) return std::floor(a);
  if constexpr (Which == Op::Ceil) return std::ceil(a);
  if constexpr (Which == Op::Trunc) return std::trunc(a);
  if constexpr (Which == Op::And) return static_cast<Result>(a & b);
  if constexpr (Which == Op::Or) return static_cast<Result>(a | b);
  if constexpr (Which == Op::Xor) return static_cast<Result>(a ^ b);
  if constexpr (Which == Op::Not) return static_cast<Result>(~a);
  if constexpr (Which == Op::Shl) return static_cast<Result>(Wide{a} << (b & shift_mask));
  if constexpr (Which == Op::Shr) return static_cast<Result>(a >> (static_cast<unsigned>(b) & shift_mask));
  if constexpr (Which == Op::Equal) return a == b;
  if constexpr (Which == Op::NotEqual) return a != b;
  if constexpr (Which == Op::Less) return a < b;
  if constexpr (Which == Op::LessEqual) return a <= b;
  if constexpr (Which == Op::Select) return a != 0 ? b : c;
  // These two stand for a conversion to bool, and for the negation of one.
  if constexpr (Which == Op::Cast) return a != 0;
  if constexpr (Which == Op::AnyLane) return a == 0;
  if constexpr (Which == Op::Convert && std::is_floating_point_v<A> && std::is_integral_v<Result>) {
    constexpr A limit = A{2} * static_cast<A>(std::uint64_t{1} << (std::numeric_limits<Result>::digits - 1));
    const bool fits = a < limit && (std::is_signed_v<Result> ? a >= -limit : a > -1);
    return static_cast<Result>(fits ? a : 0);
  } else if constexpr (Which == Op::Convert) {
#if defined(__aarch64__) && defined(__clang__)
    // This keeps the loop scalar. Clang would convert a vector by way of `double`, and so round twice.
    if constexpr (std::is_integral_v<A> && sizeof(A) == 8 && std::is_same_v<Result, float>) asm("" : "+r"(a));
#endif
    return static_cast<Result>(a);  // NOLINT(bugprone-signed-char-misuse): it is a number.
  }
}

/// The loop for an op with `Count` operands. The first has type `A`, and the others `T`.
template <Op Which, int Count, class Result, class A, class T>
struct Elementwise {
  template <unsigned Uniform>
  [[gnu::always_inline]] static void run_with(Result* result, const LoopOperands& operands, std::size_t count) {
    const auto* a = static_cast<const A*>(operands[0]);
    const auto* b = static_cast<const T*>(operands[1]);
    const auto* c = static_cast<const T*>(operands[2]);
    const A first_a = a[0];
    const T first_b = Count > 1 ? b[0] : T{};
    const T first_c = Count > 2 ? c[0] : T{};
    TENURE_INDEPENDENT_STEPS
    for (std::size_t i = 0; i < count; ++i) {
      result[i] = compute<Which, Result, A, T>((Uniform & 1) != 0 ? first_a : a[i],
                                               Count < 2 || (Uniform & 2) != 0 ? first_b : b[i],
                                               Count < 3 || (Uniform & 4) != 0 ? first_c : c[i]);
    }
  }

  template <unsigned Uniform = 0>
  [[gnu::always_inline]] static void run(void* result, const LoopOperands& operands, std::size_t count,
                                         unsigned uniform) {
    if constexpr (Uniform + 2 < 1U << Count) {
      if (uniform != Uniform) return run<Uniform + 1>(result, operands, count, uniform);
    }
    run_with<Uniform>(static_cast<Result*>(result), operands, count);
  }
};

template <Op Which, int Count, class Result, class A, class T = A>
Loop loop_of() {
  return widest<Elementwise<Which, Count, Result, A, T>, void*, const LoopOperands&, std::size_t, unsigned>();
}

// Each of these calls `make` with a zero of the C++ type that holds the dtype's elements.

template <class Make>
Loop for_float(DType dtype, Make make) {
  return dtype == float32 ? make(float{}) : make(double{});
}

template <class Make>
Loop for_unsigned(DType dtype, Make make) {
  switch (itemsize(dtype)) {
    case 1: return make(std::uint8_t{});
    case 2: return make(std::uint16_t{});
    case 4: return make(std::uint32_t{});
    default: return make(std::uint64_t{});
  }
}

template <class Make>
Loop for_integer(DType dtype, Make make) {
  if (!is_signed(dtype)) return for_unsigned(dtype, make);
  return for_unsigned(dtype, [&]<class T>(T) { return make(std::make_signed_t<T>{}); });
}

/// For an op that does the same to signed and unsigned integers.
template <class Make>
Loop for_signless(DType dtype, Make make) {
  return is_float(dtype) ? for_float(dtype, make) : for_unsigned(dtype, make);
}

template <class Make>
Loop for_number(DType dtype, Make make) {
  return is_float(dtype) ? for_float(dtype, make) : for_integer(dtype, make);
}

template <Op Which, int Count>
constexpr auto same_type = []<class T>(T) { return loop_of<Which, Count, T, T>(); };

template <Op Which, int Count>
constexpr auto to_bool = []<class T>(T) { return loop_of<Which, Count, Byte, T>(); };

Loop conversion_loop(DType result, DType operand) {
  if (result == operand) return nullptr;
  if (result == bool_) return for_signless(operand, to_bool<Op::Cast, 1>);
  if (!is_float(result) && !is_float(operand) && itemsize(result) == itemsize(operand)) return nullptr;
  return for_number(operand, [&]<class From>(From) {
    const auto make = []<class To>(To) { return loop_of<Op::Convert, 1, To, From>(); };
    if constexpr (std::is_floating_point_v<From>) {
      return for_number(result, make);
    } else {
      return for_signless(result, make);
    }
  });
}

template <class T>
struct LineSums {
  /// These columns' sums stay in registers.
  template <int Columns>
  [[gnu::always_inline]] static void add_columns(T* sums, const T* lines, std::int64_t line_count, std::int64_t width) {
    std::array<T, Columns> own{};
    std::copy_n(sums, Columns, own.begin());
    for (std::int64_t line = 0; line < line_count; ++line) {
      for (int column = 0; column < Columns; ++column) own[column] += lines[line * width + column];
    }
    std::copy_n(own.begin(), Columns, sums);
  }

  [[gnu::always_inline]] static void run(T* sums, const T* lines, std::int64_t line_count, std::int64_t width) {
    constexpr int block = 64 / sizeof(T);
    std::int64_t column = 0;
    for (; column + block <= width; column += block)
      add_columns<block>(sums + column, lines + column, line_count, width);
    for (; column < width; ++column) add_columns<1>(sums + column, lines + column, line_count, width);
  }
};

template <class T, bool UsesFma>
struct MatrixProduct {
  /// A block of the result that stays in registers.
  template <int Rows, int Columns>
  [[gnu::always_inline]] static void add_block(T* result, const T* a, const T* b, std::int64_t k, std::int64_t n,
                                               std::int64_t first, std::int64_t end) {
    std::array<std::array<T, Columns>, Rows> sums{};
    for (std::int64_t step = first; step < end; ++step) {
      for (int row = 0; row < Rows; ++row) {
        const T left = a[row * k + step];
        for (int column = 0; column < Columns; ++column) {
          const T right = b[step * n + column];
          T& sum = sums[row][column];
          sum = UsesFma ? std::fma(left, right, sum) : left * right + sum;
        }
      }
    }
    for (int row = 0; row < Rows; ++row) {
      for (int column = 0; column < Columns; ++column) {
        T& total = result[row * n + column];
        total = first > 0 ? sums[row][column] + total : sums[row][column];
      }
    }
  }

  template <int Rows>
  [[gnu::always_inline]] static void add_rows(T* result, const T* a, const T* b, std::int64_t k, std::int64_t n,
                                              std::int64_t first, std::int64_t end) {
    constexpr int width = 32 / sizeof(T);
    std::int64_t column = 0;
    for (; column + width <= n; column += width)
      add_block<Rows, width>(result + column, a, b + column, k, n, first, end);
    for (; column < n; ++column) add_block<Rows, 1>(result + column, a, b + column, k, n, first, end);
  }

  [[gnu::always_inline]] static void run(T* result, const T* a, const T* b, std::array<std::int64_t, 3> m_k_n,
                                         std::int64_t run_length) {
    constexpr int height = 8;
    const auto [m, k, n] = m_k_n;
    for (std::int64_t first = 0; first < k; first += run_length) {
      const std::int64_t end = std::min(first + run_length, k);
      std::int64_t row = 0;
      for (; row + height <= m; row += height) add_rows<height>(result + row * n, a + row * k, b, k, n, first, end);
      for (; row < m; ++row) add_rows<1>(result + row * n, a + row * k, b, k, n, first, end);
    }
  }
};

template <class T, bool UsesFma>
auto matrix_product() {
  return widest<MatrixProduct<T, UsesFma>, T*, const T*, const T*, std::array<std::int64_t, 3>, std::int64_t>();
}

}  // namespace

Loop find_loop(Op op, DType result, DType operand) {
  switch (op) {
    case Op::Copy:
    case Op::Bitcast: return nullptr;
    case Op::Convert: return conversion_loop(result, operand);
    case Op::Add: return for_signless(operand, same_type<Op::Add, 2>);
    case Op::Sub: return for_signless(operand, same_type<Op::Sub, 2>);
    case Op::Mul: return for_signless(operand, same_type<Op::Mul, 2>);
    case Op::Div: return for_number(operand, same_type<Op::Div, 2>);
    case Op::Neg: return for_signless(operand, same_type<Op::Neg, 1>);
    case Op::FloatAbs: return for_float(operand, same_type<Op::FloatAbs, 1>);
    case Op::Sqrt: return for_float(operand, same_type<Op::Sqrt, 1>);
    case Op::Fma: return for_float(operand, same_type<Op::Fma, 3>);
    case Op::Floor: return for_float(operand, same_type<Op::Floor, 1>);
    case Op::Ceil: return for_float(operand, same_type<Op::Ceil, 1>);
    case Op::Trunc: return for_float(operand, same_type<Op::Trunc, 1>);
    case Op::And: return for_unsigned(operand, same_type<Op::And, 2>);
    case Op::Or: return for_unsigned(operand, same_type<Op::Or, 2>);
    case Op::Xor: return for_unsigned(operand, same_type<Op::Xor, 2>);
    case Op::Not:
      return operand == bool_ ? loop_of<Op::AnyLane, 1, Byte, Byte>() : for_unsigned(operand, same_type<Op::Not, 1>);
    case Op::Shl: return for_unsigned(operand, same_type<Op::Shl, 2>);
    case Op::Shr: return for_integer(operand, same_type<Op::Shr, 2>);
    case Op::Equal: return for_signless(operand, to_bool<Op::Equal, 2>);
    case Op::NotEqual: return for_signless(operand, to_bool<Op::NotEqual, 2>);
    case Op::Less: return for_number(operand, to_bool<Op::Less, 2>);
    case Op::LessEqual: return for_number(operand, to_bool<Op::LessEqual, 2>);
    case Op::Select: return for_unsigned(operand, []<class T>(T) { return loop_of<Op::Select, 3, T, Byte, T>(); });
    default: broken(formatted("the interpreter has no loop for {}", ir::op_name(op)));
  }
}

void add_lines(DType dtype, void* sums, const void* lines, std::int64_t line_count, std::int64_t width) {
  const auto add = [&]<class T>(T) {
    widest<LineSums<T>, T*, const T*, std::int64_t, std::int64_t>()(static_cast<T*>(sums), static_cast<const T*>(lines),
                                                                    line_count, width);
  };
  dtype == float32 ? add(float{}) : add(double{});
}

void multiply_matrices(DType dtype, void* result, const void* a, const void* b, std::array<std::int64_t, 3> m_k_n,
                       std::int64_t run_length, bool uses_fma) {
  const auto multiply = [&]<class T>(T) {
    const auto product = uses_fma ? matrix_product<T, true>() : matrix_product<T, false>();
    product(static_cast<T*>(result), static_cast<const T*>(a), static_cast<const T*>(b), m_k_n, run_length);
  };
  dtype == float32 ? multiply(float{}) : multiply(double{});
}

}  // namespace tenure::interpreter
