#pragma once

#include <cstdint>

namespace tenure::ir {

/// What a device's kernels can do. Shared code asks this, never which back end it has.
struct Target {
  /// Items that a group may have. With 1, a group is a task for one thread, and the loop schedules are used.
  int max_group_size = 1;
  /// Items that can exchange values without shared memory.
  int subgroup_size = 1;
  /// The width of vector arithmetic. With 0, only loads and stores take vectors, and those must be aligned.
  int vector_bytes = 0;
  /// Whether a masked access to a vector costs about as much as a plain one.
  bool cheap_masks = false;
  std::int64_t shared_bytes = 0;
  /// Without groups: the tasks that run at once. Only a floating scatter's bits may depend on it.
  int workers = 1;
  /// Whether Op::Fma exists, with one rounding.
  bool fused_multiply_add = false;
  /// Whether floating Op::Div and Op::Sqrt round correctly.
  bool exact_division = true;
  /// Whether the emitter translates the ops of OpClass::Function itself.
  bool native_functions = false;
  /// The same for the two of them that convert `float16`.
  bool half_conversions = false;
  /// Whether Op::Least and Op::Greatest exist for `float32`.
  bool float32_extremes = false;
  /// Whether the queue multiplies floating matrices itself.
  bool library_matmul = false;
  /// Whether the emitter translates Op::Rsqrt for `float32`, even without `native_functions`.
  bool reciprocal_sqrt = false;
  /// Whether it translates a floating Op::AtomicAdd: in device memory by dtype, and in shared memory.
  bool float32_atomic_add = true;
  bool float64_atomic_add = true;
  bool shared_float_atomic_add = true;
  /// Whether the whole group must take part in an exchange between the items of a subgroup.
  bool exchanges_need_group = false;
  /// Whether an item's loops may make only some tens of thousands of trips in all.
  bool limits_loops = false;
  /// Items that a group of a user's kernel may have. A target without groups runs them in loops.
  int max_user_group_size = 1024;

  /// In those loops, a subgroup is the lanes of one vector.
  int user_subgroup_size() const { return has_groups() ? subgroup_size : vector_bytes / 4; }
  bool has_groups() const { return max_group_size > 1; }
  bool has_vector_loops() const { return vector_bytes > 0; }
};

}  // namespace tenure::ir
