#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "tenure/dtype.hpp"

// The op table: name, class, operand count, and the dtypes accepted (Bool, Integer, Float, Complex, and Prime fields
// with their extensions).
// clang-format off
#define TENURE_IR_OPS(X)                                                                                             \
  /* Sources. The attribute is the constant's bits, or the argument's slot. */                                       \
  X(Constant,    Source,     0, B | I | F | C | P)                                                                   \
  X(Argument,    Source,     0, I | F | P)                                                                           \
  X(GroupId,     Source,     0, I)                                                                                   \
  X(ItemId,      Source,     0, I)                                                                                   \
  X(LaneIds,     Source,     0, I)             /* 0, 1, 2, ... */                                                    \
  /* What every emitter translates. Integers wrap; floats round to nearest, and are never contracted. */             \
  X(Copy,        Primitive,  1, B | I | F | C | P)                                                                   \
  X(Add,         Primitive,  2, I | F | C | P)                                                                       \
  X(Sub,         Primitive,  2, I | F | C | P)                                                                       \
  X(Mul,         Primitive,  2, I | F | C | P)                                                                       \
  X(Div,         Primitive,  2, I | F | C | P)     /* integers truncate; undefined for x / 0 and INT_MIN / -1 */     \
  X(Neg,         Primitive,  1, I | F | C | P)                                                                       \
  X(FloatAbs,    Primitive,  1, F)                                                                                   \
  X(Sqrt,        Primitive,  1, F | C)                                                                               \
  X(Fma,         Primitive,  3, F)             /* only where the target has it */                                    \
  X(Least,       Primitive,  2, F)             /* likewise; Minimum, but may give either zero and any NaN */         \
  X(Greatest,    Primitive,  2, F)                                                                                   \
  X(FastExp2,    Primitive,  1, F)             /* likewise; approximate, but far within what 16 bits need */        \
  X(PackFloats,  Primitive,  2, F)             /* likewise; rounds both to the attribute's dtype, in one word */     \
  X(Floor,       Primitive,  1, F)                                                                                   \
  X(Ceil,        Primitive,  1, F)                                                                                   \
  X(Trunc,       Primitive,  1, F)                                                                                   \
  X(And,         Primitive,  2, B | I)                                                                               \
  X(Or,          Primitive,  2, B | I)                                                                               \
  X(Xor,         Primitive,  2, B | I)                                                                               \
  X(Not,         Primitive,  1, B | I)                                                                               \
  X(Shl,         Primitive,  2, I)             /* undefined unless 0 <= count < width */                             \
  X(Shr,         Primitive,  2, I)             /* likewise; arithmetic for signed dtypes */                          \
  X(Equal,       Primitive,  2, B | I | F | C | P)                                                                   \
  X(NotEqual,    Primitive,  2, B | I | F | C | P) /* true for NaN */                                                \
  X(Less,        Primitive,  2, B | I | F)                                                                           \
  X(LessEqual,   Primitive,  2, B | I | F)                                                                           \
  X(Select,      Primitive,  3, B | I | F | C | P)                                                                   \
  X(Convert,     Primitive,  1, B | I | F | C | P) /* undefined for a float outside the integer's range */           \
  X(Bitcast,     Primitive,  1, I | F | P)                                                                           \
  /* Defined for every input, with NumPy's meaning; the math library expands them into primitives. */                \
  X(Cast,        Composite,  1, B | I | F | C | P)                                                                   \
  X(Abs,         Composite,  1, I | F)                                                                               \
  X(Minimum,     Composite,  2, B | I | F)                                                                           \
  X(Maximum,     Composite,  2, B | I | F)                                                                           \
  X(FloorDivide, Composite,  2, I | F)                                                                               \
  X(Remainder,   Composite,  2, I | F)                                                                               \
  X(ShiftLeft,   Composite,  2, I)                                                                                   \
  X(ShiftRight,  Composite,  2, I)                                                                                   \
  X(IntegerPow,  Composite,  2, I)                                                                                   \
  X(Gcd,         Composite,  2, I)             /* of unsigned integers */                                            \
  X(Round,       Composite,  1, F | C)                                                                               \
  X(CopySign,    Composite,  2, F)                                                                                   \
  X(NextAfter,   Composite,  2, F)                                                                                   \
  X(LogAddExp,   Composite,  2, F)                                                                                   \
  X(Threefry,    Composite,  2, I)             /* 20 rounds of Threefry-2x32: uint64 counter, uint64 key */          \
  X(ClampIndex,  Composite,  2, I)             /* an index and an extent: from the end if negative, and in range */  \
  X(BadIndex,    Composite,  2, I)             /* the index if it is out of range, else the least integer */         \
  X(ScaledMul,   Composite,  2, C)             /* these three stay in range: see compiler/math/scaled.hpp */         \
  X(SignificandMul, Composite, 2, C)                                                                                 \
  X(MeanOfPairs, Composite,  2, C)             /* a real count, and a sum of RescaledPair */                         \
  /* C's functions; expanded too, unless the target has its own. */                                                  \
  X(Exp,         Function,   1, F | C)                                                                               \
  X(Log,         Function,   1, F | C)                                                                               \
  X(Sin,         Function,   1, F | C)                                                                               \
  X(Cos,         Function,   1, F | C)                                                                               \
  X(Tanh,        Function,   1, F | C)                                                                               \
  X(Expm1,       Function,   1, F | C)                                                                               \
  X(Log1p,       Function,   1, F | C)                                                                               \
  X(Log2,        Function,   1, F | C)                                                                               \
  X(Log10,       Function,   1, F | C)                                                                               \
  X(Tan,         Function,   1, F | C)                                                                               \
  X(Sinh,        Function,   1, F | C)                                                                               \
  X(Cosh,        Function,   1, F | C)                                                                               \
  X(Asin,        Function,   1, F | C)                                                                               \
  X(Acos,        Function,   1, F | C)                                                                               \
  X(Atan,        Function,   1, F | C)                                                                               \
  X(Asinh,       Function,   1, F | C)                                                                               \
  X(Acosh,       Function,   1, F | C)                                                                               \
  X(Atanh,       Function,   1, F | C)                                                                               \
  X(Erf,         Function,   1, F)                                                                                   \
  X(Erfc,        Function,   1, F)                                                                                   \
  X(Rsqrt,       Function,   1, F)                                                                                   \
  X(Atan2,       Function,   2, F)                                                                                   \
  X(Hypot,       Function,   2, F)                                                                                   \
  X(Pow,         Function,   2, F | C)                                                                               \
  X(Fmod,        Function,   2, F)                                                                                   \
  X(HalfToFloat, Function,   1, I)             /* from the bits of a float16, as uint16 */                           \
  X(FloatToHalf, Function,   1, F)             /* from float32 */                                                    \
  /* Complex numbers and their parts. `math::represent` removes these, and every complex or 16-bit floating type. */ \
  X(Complex,     Parts,      2, F)                                                                                   \
  X(Real,        Parts,      1, C)                                                                                   \
  X(Imag,        Parts,      1, C)                                                                                   \
  X(Modulus,     Parts,      1, C)                                                                                   \
  X(RescaledPair, Parts,     1, F)             /* x, and x scaled down: see compiler/math/scaled.hpp */              \
  X(RescaledSquares, Parts,  2, F)             /* a squared difference, scaled down and up */                        \
  /* Fields; `represent` removes these too. An element of an extension is a polynomial over the base. */             \
  X(ConstantTerm, Parts,     1, P)                                                                                   \
  X(DropTerm,    Field,      1, P)             /* the other terms move down */                                       \
  X(PushTerm,    Field,      2, P)             /* a new constant term, and the element whose terms move up */        \
  X(FieldPow,    Field,      2, P)             /* a uint64 exponent, and the element */                              \
  X(FieldInverse, Field,     1, P)             /* that of zero is zero */                                            \
  /* Across the lanes of one vector. The attribute is a lane, or a distance. */                                      \
  X(Splat,       Lanes,      1, B | I | F | C | P)                                                                   \
  X(Extract,     Lanes,      1, B | I | F | C | P)                                                                   \
  X(Insert,      Lanes,      2, B | I | F | C | P)                                                                   \
  X(AnyLane,     Lanes,      1, B)                                                                                   \
  X(LanesXor,    Lanes,      1, B | I | F | C | P) /* lane i gets lane i ^ distance */                               \
  X(LanesUp,     Lanes,      1, B | I | F | C | P) /* lane i gets lane i - distance, or keeps its own */             \
  X(BitcastLanes, Lanes,     1, I)             /* as lanes of another size; only with vector arithmetic */           \
  /* The same across the items of a subgroup, all of which must take part; 32- and 64-bit scalars only. */           \
  X(ItemsXor,    Subgroup,   1, I | F | C | P)                                                                       \
  X(ItemsUp,     Subgroup,   1, I | F | C | P)                                                                       \
  X(ItemsAt,     Subgroup,   2, I | F | C | P)     /* value, and the int32 index of the source item */               \
  /* The attribute is the memory. A scalar index with a vector value reaches consecutive elements. The last */       \
  /* operand, a mask, may be left out; a masked lane touches no memory and loads an unspecified value. */            \
  X(Load,        Memory,     2, I | F | C | P)     /* index, mask */                                                 \
  X(Store,       Memory,     3, I | F | C | P)     /* index, value, mask */                                          \
  X(Prefetch,    Memory,     1, I | F | C | P)     /* any scalar index; only for a target without groups */          \
  /* Index, value: one scalar of 32 or 64 bits, with no mask. They give the old value, and order nothing else. */    \
  /* `math::swap_float_atomics` leaves the emitters only Add for floats. */                                          \
  X(AtomicAdd,   Memory,     2, I | F | C)                                                                           \
  X(AtomicMin,   Memory,     2, I | F)                                                                               \
  X(AtomicMax,   Memory,     2, I | F)                                                                               \
  X(AtomicAnd,   Memory,     2, I)                                                                                   \
  X(AtomicOr,    Memory,     2, I)                                                                                   \
  X(AtomicXor,   Memory,     2, I)                                                                                   \
  X(AtomicSwap,  Memory,     2, I | F)                                                                               \
  X(AtomicCas,   Memory,     3, I | F)         /* index, value, and the bits that must be there */                   \
  /* Matrix instructions, and the copies that feed them, where the target has them: see compiler/ir/matrix.hpp. */   \
  X(LoadFragment, Matrix,    1, I)             /* the index of a corner */                                           \
  X(MultiplyFragments, Matrix, 3, I | F)       /* left, right, sums */                                               \
  X(StartProduct, Matrix,    3, F)             /* left index, right index, sums */                                   \
  X(FinishProduct, Matrix,   1, F)                                                                                   \
  X(StartCopy,   Matrix,     3, I)             /* to, from, mask */                                                  \
  X(CommitCopies, Matrix,    0, I)                                                                                   \
  X(AwaitCopies, Matrix,     0, I)                                                                                   \
  /* Mutable locals. */                                                                                              \
  X(Variable,    State,      1, B | I | F | C | P) /* initial value */                                               \
  X(Get,         State,      1, B | I | F | C | P) /* variable */                                                    \
  X(Set,         State,      2, B | I | F | C | P) /* variable, value */                                             \
  /* Structured control flow on scalar conditions. A value is visible until its block ends. */                       \
  X(If,          Control,    1, B)                                                                                   \
  X(Else,        Control,    0, B)                                                                                   \
  X(EndIf,       Control,    0, B)                                                                                   \
  /* `attribute` is the iterations that its counter allows, or zero if that is not known. The counter has a */       \
  /* BreakUnless to itself, so a loop with no other makes exactly so many; `rotate_loops`, last, ends that rule. */  \
  X(Loop,        Control,    0, B)                                                                                   \
  X(BreakUnless, Control,    1, B)             /* directly inside a loop */                                          \
  X(EndLoop,     Control,    0, B)                                                                                   \
  X(Barrier,     Control,    0, B)             /* for the whole group; orders its accesses to memory */
// clang-format on

// The ops of the kernel IR, and functions that look up their properties.

namespace tenure::ir {

enum class Op : std::uint8_t {
#define TENURE_OP_NAME(name, op_class, operands, dtypes) name,
  TENURE_IR_OPS(TENURE_OP_NAME)
#undef TENURE_OP_NAME
};

enum class OpClass : std::uint8_t {
  Source,
  Primitive,
  Composite,
  Function,
  Parts,
  Field,
  Lanes,
  Subgroup,
  Memory,
  Matrix,
  State,
  Control
};

std::string_view op_name(Op op);
/// The name that users see, such as "floor_divide".
std::string snake_case_name(Op op);
OpClass op_class(Op op);
int operand_count(Op op);
bool accepts(Op op, DType dtype);

/// Whether lane `i` of the result depends only on lane `i` of the operands. These are also the graph's elementwise ops.
bool is_elementwise(Op op);
bool is_comparison(Op op);
/// Whether the result's dtype does not follow from the usual rules, and is given with the op.
bool is_conversion(Op op);
/// The dtype of an elementwise op's first operand, given that its other operands have the dtype `common`.
DType first_operand_dtype(Op op, DType common);
bool has_result(Op op);
bool is_atomic(Op op);
/// Whether it must run even if nothing uses its result.
bool has_effect(Op op);

}  // namespace tenure::ir
