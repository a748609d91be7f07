#include "backends/cuda/cuda_emitter.hpp"

#include <algorithm>
#include <vector>

#include "base/dtype.hpp"
#include "base/error.hpp"

namespace tenure::cuda {
namespace {

using ir::Instruction;
using ir::Op;
using ir::Type;
using ir::ValueId;

constexpr std::uint64_t max_pointer_offset = 1 << 20;

constexpr std::string_view prelude = R"(typedef signed char int8;
typedef short int16;
typedef int int32;
typedef long long int64;
typedef unsigned char uint8;
typedef unsigned short uint16;
typedef unsigned int uint32;
typedef unsigned long long uint64;
typedef float float32;
typedef double float64;
template <class T, int N> struct alignas(sizeof(T) * N) Vector { T lane[N]; };
__device__ __forceinline__ float32 half_to_float(uint16 bits) {
  float32 x; asm("cvt.f32.f16 %0, %1;" : "=f"(x) : "h"(bits)); return x;
}
__device__ __forceinline__ uint16 float_to_half(float32 x) {
  uint16 bits; asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(x)); return bits;
}
#if __CUDA_ARCH__ >= 800
#define EXTREME(op, beats) float32 x; asm(op ".NaN.f32 %0, %1, %2;" : "=f"(x) : "f"(a), "f"(b)); return x
#else
#define EXTREME(op, beats) return a != a || a beats b ? a : b
#endif
__device__ __forceinline__ float32 leastf(float32 a, float32 b) { EXTREME("min", <); }
__device__ __forceinline__ float32 greatestf(float32 a, float32 b) { EXTREME("max", >); }
#define LOAD_IF(rest) "{ .reg .pred p; setp.ne.u32 p, " rest "; }"
template <class T> __device__ __forceinline__ T load_if(bool condition, const T& source) {
  const uint64 at = __cvta_generic_to_global(&source);
  const uint32 c = condition;
  uint32 w[(sizeof(T) + 3) / 4] = {};
  if constexpr (sizeof(T) == 1) asm(LOAD_IF("%2, 0; @p ld.global.nc.u8 %0, [%1]") : "+r"(w[0]) : "l"(at), "r"(c));
  if constexpr (sizeof(T) == 2) asm(LOAD_IF("%2, 0; @p ld.global.nc.u16 %0, [%1]") : "+r"(w[0]) : "l"(at), "r"(c));
  if constexpr (sizeof(T) == 4) asm(LOAD_IF("%2, 0; @p ld.global.nc.b32 %0, [%1]") : "+r"(w[0]) : "l"(at), "r"(c));
  if constexpr (sizeof(T) == 8)
    asm(LOAD_IF("%3, 0; @p ld.global.nc.v2.b32 {%0, %1}, [%2]") : "+r"(w[0]), "+r"(w[1]) : "l"(at), "r"(c));
  if constexpr (sizeof(T) >= 16) {
    for (int i = 0; i < sizeof(T) / 4; i += 4)
      asm(LOAD_IF("%5, 0; @p ld.global.nc.v4.b32 {%0, %1, %2, %3}, [%4]")
          : "+r"(w[i]), "+r"(w[i + 1]), "+r"(w[i + 2]), "+r"(w[i + 3]) : "l"(at + 4 * i), "r"(c));
  }
  T value; memcpy(&value, w, sizeof(T)); return value;
}
)";

std::string type_name(Type type) {
  const std::string_view element = dtype_name(type.dtype);
  return type.lanes == 1 ? std::string(element) : formatted("Vector<{}, {}>", element, type.lanes);
}

/// The value of dtype `dtype` whose bits an integer expression holds.
std::string from_bits(DType dtype, const std::string& bits) {
  if (dtype == float32) return formatted("__uint_as_float((uint32){})", bits);
  if (dtype == float64) return formatted("__longlong_as_double((int64){})", bits);
  return formatted("({}){}", dtype_name(dtype), bits);
}

std::string to_bits(DType dtype, const std::string& value) {
  if (!is_float(dtype)) return value;
  return formatted("{}({})", dtype == float32 ? "__float_as_uint" : "__double_as_longlong", value);
}

/// Null if the op is no function of the math library.
const char* function_name(Op op) {
  switch (op) {
    case Op::FloatAbs: return "fabs";
    case Op::Sqrt: return "sqrt";
    case Op::Fma: return "fma";
    case Op::Floor: return "floor";
    case Op::Ceil: return "ceil";
    case Op::Trunc: return "trunc";
    case Op::Exp: return "exp";
    case Op::Log: return "log";
    case Op::Sin: return "sin";
    case Op::Cos: return "cos";
    case Op::Tanh: return "tanh";
    case Op::Expm1: return "expm1";
    case Op::Log1p: return "log1p";
    case Op::Log2: return "log2";
    case Op::Log10: return "log10";
    case Op::Tan: return "tan";
    case Op::Sinh: return "sinh";
    case Op::Cosh: return "cosh";
    case Op::Asin: return "asin";
    case Op::Acos: return "acos";
    case Op::Atan: return "atan";
    case Op::Asinh: return "asinh";
    case Op::Acosh: return "acosh";
    case Op::Atanh: return "atanh";
    case Op::Erf: return "erf";
    case Op::Erfc: return "erfc";
    case Op::Rsqrt: return "rsqrt";
    case Op::Atan2: return "atan2";
    case Op::Hypot: return "hypot";
    case Op::Pow: return "pow";
    case Op::Fmod: return "fmod";
    case Op::Least: return "least";
    case Op::Greatest: return "greatest";
    default: return nullptr;
  }
}

const char* operator_text(Op op) {
  switch (op) {
    case Op::Add: return "+";
    case Op::Sub: return "-";
    case Op::Mul: return "*";
    case Op::Div: return "/";
    case Op::And: return "&";
    case Op::Or: return "|";
    case Op::Xor: return "^";
    case Op::Shl: return "<<";
    case Op::Shr: return ">>";
    case Op::Equal: return "==";
    case Op::NotEqual: return "!=";
    case Op::Less: return "<";
    case Op::LessEqual: return "<=";
    default: broken(formatted("the CUDA emitter cannot translate {}", ir::op_name(op)));
  }
}

const char* atomic_name(Op op) {
  switch (op) {
    case Op::AtomicAdd: return "atomicAdd";
    case Op::AtomicMin: return "atomicMin";
    case Op::AtomicMax: return "atomicMax";
    case Op::AtomicAnd: return "atomicAnd";
    case Op::AtomicOr: return "atomicOr";
    case Op::AtomicXor: return "atomicXor";
    case Op::AtomicSwap: return "atomicExch";
    default: return "atomicCAS";
  }
}

class Emitter {
 public:
  explicit Emitter(const ir::Kernel& kernel) : kernel_(kernel) {}

  std::string run() {
    // The body takes its arrays as parameters, because `__restrict__` is reliably honoured only on parameters.
    std::string parameters = "const Arguments& arguments";
    std::string addresses = "arguments";
    for (std::size_t id = 0; id < kernel_.memories.size(); ++id) {
      const ir::Memory& memory = kernel_.memories[id];
      const std::string_view element = dtype_name(memory.dtype);
      if (!ir::is_argument(memory.space)) {
        line(formatted("{} {} m{}[{}];",
                       memory.space == ir::Space::Shared ? "__shared__ __align__(32)" : "__align__(16)", element, id,
                       memory.element_count));
        continue;
      }
      parameters += formatted(", {}{}* {}m{}", memory.space == ir::Space::Input ? "const " : "", element,
                              may_restrict(id) ? "__restrict__ " : "", id);
      addresses += formatted(", global<{}>(arguments.word[{}])", element, memory.argument_slot);
    }
    for (ValueId id = 0; id < kernel_.size(); ++id) translate(id);
    std::string bounds = std::to_string(kernel_.group_size);
    if (kernel_.resident_groups > 0) bounds += formatted(", {}", kernel_.resident_groups);
    return formatted(
        "{}struct Arguments {{ uint64 word[{}]; }};\n"
        "template <class T> __device__ __forceinline__ T* global(uint64 address) {{\n"
        "  return (T*)__cvta_global_to_generic(address);\n}}\n\n"
        "__device__ __forceinline__ void body({}) {{\n{}}}\n\n"
        "extern \"C\" __global__ void __launch_bounds__({}) {}(const Arguments arguments) {{\n  body({});\n}}\n",
        prelude, std::max(kernel_.argument_count, 1), parameters, body_, bounds, kernel_symbol, addresses);
  }

 private:
  /// With `__restrict__`, the compiler may carry a loaded value across a barrier, or across an atomic.
  bool may_restrict(std::size_t memory) const {
    const auto changes = [&](const Instruction& each) { return ir::is_atomic(each.op) && each.attribute == memory; };
    return !ir::is_passed_between_items(kernel_, memory) && std::ranges::none_of(kernel_.code, changes);
  }

  static std::string name(ValueId id) { return formatted("v{}", id); }
  void line(const std::string& text) { body_ += std::string(2 * depth_, ' ') + text + "\n"; }

  void translate(ValueId id) {
    const Instruction& instruction = kernel_[id];
    const auto [a, b, c] = instruction.operands;
    const std::string declaration = type_name(instruction.type) + " " + name(id);
    if (ir::op_class(instruction.op) == ir::OpClass::Control) return control(id);
    switch (instruction.op) {
      case Op::Set: return line(formatted("{} = {};", name(a), name(b)));
      case Op::Store: return line(formatted("{}{} = {};", guard(c), element(instruction), name(b)));
      case Op::Load:
        if (b == ir::no_value) return line(formatted("{} = {};", declaration, element(instruction)));
        // Use a predicated load. Given a branch, the compiler repeats the address arithmetic inside it, and may wait
        // for one load at a time.
        if (kernel_.memories[instruction.attribute].space == ir::Space::Input && !kernel_.branches_on_masks)
          return line(formatted("{} = load_if({}, {});", declaration, name(b), element(instruction)));
        return line(formatted("{} = {{}}; {}{} = {};", declaration, guard(b), name(id), element(instruction)));
      case Op::Insert:
        return line(
            formatted("{} = {}; {}.lane[{}] = {};", declaration, name(a), name(id), instruction.attribute, name(b)));
      default: return line(formatted("{} = {};", declaration, expression(instruction)));
    }
  }

  static std::string guard(ValueId mask) { return mask == ir::no_value ? "" : formatted("if ({}) ", name(mask)); }

  /// A small constant term is added to the pointer instead of the index, so that it becomes the instruction's immediate
  /// offset. This would differ only if the `int32` sum wrapped, which needs an index near the smallest `int32`, and a
  /// kernel that reaches so far uses 64-bit indices.
  std::string pointer(const Instruction& access) const {
    const Instruction& index = kernel_[access.operands[0]];
    if (index.op == Op::Add && index.type.dtype == int32) {
      const Instruction& term = kernel_[index.operands[1]];
      if (term.op == Op::Constant && term.attribute < max_pointer_offset)
        return formatted("m{} + {} + {}", access.attribute, name(index.operands[0]), term.attribute);
    }
    return formatted("m{} + {}", access.attribute, name(access.operands[0]));
  }

  std::string element(const Instruction& access) const {
    if (access.type.lanes == 1) return formatted("*({})", pointer(access));
    return formatted("*({}{}*)({})", access.op == Op::Load ? "const " : "", type_name(access.type), pointer(access));
  }

  std::string atomic(const Instruction& access) const {
    // Only min and max depend on signedness, and CUDA's other atomics have no overload for signed 64-bit integers.
    const bool compares = access.op == Op::AtomicMin || access.op == Op::AtomicMax;
    const std::string_view type = dtype_name(!compares && access.type.dtype == int64 ? uint64 : access.type.dtype);
    const std::string expected =
        access.op == Op::AtomicCas ? formatted("({}){}, ", type, name(access.operands[2])) : "";
    return formatted("{0}(({1}*)&{2}, {3}({1}){4})", atomic_name(access.op), type, element(access), expected,
                     name(access.operands[1]));
  }

  std::string expression(const Instruction& instruction) const {
    const DType dtype = instruction.type.dtype;
    const std::uint64_t attribute = instruction.attribute;
    std::string a = name(instruction.operands[0]);
    switch (instruction.op) {
      // As bits, so that no digit is lost and NaN and infinity need no spelling. The only vector constant is zero.
      case Op::Constant: return instruction.type.lanes > 1 ? "{}" : from_bits(dtype, formatted("{:#x}ull", attribute));
      case Op::Argument: return from_bits(dtype, formatted("arguments.word[{}]", attribute));
      case Op::GroupId: return "blockIdx.x";
      case Op::ItemId: return "threadIdx.x";
      case Op::Variable:
      case Op::Get: return a;
      case Op::Extract: return formatted("{}.lane[{}]", a, attribute);
      case Op::ItemsXor: return formatted("__shfl_xor_sync(0xffffffff, {}, {})", a, attribute);
      case Op::ItemsUp: return formatted("__shfl_up_sync(0xffffffff, {}, {})", a, attribute);
      case Op::ItemsAt: return formatted("__shfl_sync(0xffffffff, {}, {})", a, name(instruction.operands[1]));
      default: return ir::is_atomic(instruction.op) ? atomic(instruction) : elementwise(instruction);
    }
  }

  std::string elementwise(const Instruction& instruction) const {
    const Op op = instruction.op;
    const DType from = kernel_[instruction.operands[0]].type.dtype;
    std::vector<std::string> operands;
    for (const ValueId operand : instruction.operands) {
      if (operand == ir::no_value) continue;
      // Signed overflow is undefined, and narrow integers are promoted to a signed type.
      const bool wraps =
          is_integer(from) && (op == Op::Add || op == Op::Sub || op == Op::Mul || op == Op::Neg || op == Op::Shl);
      operands.push_back((!wraps ? "" : itemsize(from) == 8 ? "(uint64)" : "(uint32)") + name(operand));
    }
    if (const char* function = function_name(op))
      return formatted("{}{}({})", function, from == float32 ? "f" : "", joined(operands));
    switch (op) {
      case Op::Neg: return "-" + operands[0];
      case Op::Not: return (from == bool_ ? "!" : "~") + operands[0];
      case Op::Select: return formatted("{} ? {} : {}", operands[0], operands[1], operands[2]);
      case Op::Convert: return formatted("({}){}", dtype_name(instruction.type.dtype), operands[0]);
      case Op::HalfToFloat: return formatted("half_to_float({})", operands[0]);
      case Op::FloatToHalf: return formatted("float_to_half({})", operands[0]);
      case Op::Bitcast: return from_bits(instruction.type.dtype, to_bits(from, operands[0]));
      default: return joined(operands, formatted(" {} ", operator_text(op)));
    }
  }

  void control(ValueId id) {
    const Instruction& instruction = kernel_[id];
    const Op op = instruction.op;
    if (op == Op::Else || op == Op::EndIf || op == Op::EndLoop) --depth_;
    switch (op) {
      case Op::If: line(guard(instruction.operands[0]) + "{"); break;
      case Op::Else: line("} else {"); break;
      case Op::Loop:
        if (ir::is_worth_unrolling(kernel_, id)) line("#pragma unroll");
        line("for (;;) {");
        break;
      case Op::BreakUnless: line(formatted("if (!{}) break;", name(instruction.operands[0]))); break;
      case Op::Barrier: line("__syncthreads();"); break;
      default: line("}"); break;
    }
    if (op == Op::If || op == Op::Else || op == Op::Loop) ++depth_;
  }

  const ir::Kernel& kernel_;
  std::string body_;
  std::size_t depth_ = 1;
};

}  // namespace

std::string emit_cuda(const ir::Kernel& kernel) { return Emitter(kernel).run(); }

}  // namespace tenure::cuda
