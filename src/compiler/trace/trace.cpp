#include "compiler/trace/trace.hpp"

#include <algorithm>
#include <utility>

#include "base/error.hpp"

namespace tenure::tracing {

using ir::Op;

namespace {

/// The trace in progress on this thread, for as long as it lives.
class Trace {
 public:
  Trace(const ir::Target& target, ir::Kernel& kernel)
      : target(target), kernel(kernel), enclosing_(std::exchange(innermost_, this)) {}
  Trace(const Trace&) = delete;
  Trace& operator=(const Trace&) = delete;
  ~Trace() { innermost_ = enclosing_; }

  static Trace& current() {
    ensure(innermost_ != nullptr, "a traced value was used outside a trace");
    return *innermost_;
  }

  const ir::Target& target;
  ir::Kernel& kernel;

 private:
  static inline thread_local Trace* innermost_ = nullptr;
  Trace* enclosing_;
};

/// Not every target can keep a bool in memory.
DType stored_as(DType dtype) { return dtype == bool_ ? uint8 : dtype; }

Value traced_index(const Value& index) { return index.is_literal() ? constant(int32, index) : index; }

}  // namespace

ir::Kernel build_kernel(const ir::Target& target, ir::Kernel start, const Block& body) {
  {
    const Trace scope(target, start);
    body();
  }
  return start;
}

ir::Kernel& current_kernel() { return Trace::current().kernel; }
const ir::Target& current_target() { return Trace::current().target; }

Value scalar_argument(DType dtype) {
  const auto slot = static_cast<std::uint64_t>(current_kernel().argument_count++);
  return convert(emit(Op::Argument, {stored_as(dtype)}, {}, slot), dtype);
}

Value group_id(DType dtype) { return emit(Op::GroupId, {dtype}); }
Value item_id(DType dtype) { return emit(Op::ItemId, {dtype}); }

Array::Array(ir::Space space, DType dtype, std::int64_t element_count)
    : dtype_(dtype), memory_(current_kernel().memories.size()) {
  ir::Kernel& kernel = current_kernel();
  const int slot = ir::is_argument(space) ? kernel.argument_count++ : 0;
  kernel.memories.push_back({space, stored_as(dtype), slot, element_count});
}

Array Array::as_words() const {
  std::vector<ir::Memory>& memories = current_kernel().memories;
  ensure(memories[memory_].space == ir::Space::Input, "only what is not written may have two dtypes");
  memories.push_back({ir::Space::Input, uint32, memories[memory_].argument_slot});
  return {uint32, memories.size() - 1};
}

Value Array::load_run(const Value& index, int lanes, const Value& mask) const {
  const ir::Type type{stored_as(dtype_), lanes};
  const Value at = traced_index(index);
  return convert(
      mask.is(1) ? emit(Op::Load, type, {at}, memory_) : emit(Op::Load, type, {at, mask.as({bool_, lanes})}, memory_),
      dtype_);
}

void Array::store(const Value& index, const Value& value, const Value& mask) const {
  const int lanes = std::max(index.lanes(), value.lanes());
  const ir::Type type{stored_as(dtype_), lanes};
  const Value at = traced_index(index);
  const Value stored = convert(value.as({dtype_, lanes}), type.dtype);
  if (mask.is(1)) {
    emit(Op::Store, type, {at, stored}, memory_);
  } else {
    emit(Op::Store, type, {at, stored, mask.as({bool_, lanes})}, memory_);
  }
}

void Array::prefetch(const Value& index) const {
  emit(Op::Prefetch, {stored_as(dtype_)}, {traced_index(index)}, memory_);
}

void Array::combine(Op op, const Value& index, const Value& value, const Value& mask) const {
  for (int lane = 0; lane < index.lanes(); ++lane) {
    if_then(extract(mask, lane), [&] { atomic(op, extract(index, lane), extract(value, lane)); });
  }
}

Value Array::atomic(Op op, const Value& index, const Value& value, const Value& expected) const {
  const Value at = traced_index(index);
  if (op != Op::AtomicCas) return emit(op, {dtype_}, {at, value.as({dtype_})}, memory_);
  return emit(op, {dtype_}, {at, value.as({dtype_}), expected.as({dtype_})}, memory_);
}

Variable Variable::from_id(ir::ValueId id) {
  Variable variable;
  variable.variable_ = Value::from_id(id);
  return variable;
}

Variable::Variable(const Value& initial)
    : variable_(emit(Op::Variable, {initial.dtype(), initial.lanes()}, {initial})) {}

Value Variable::get() const { return emit(Op::Get, {variable_.dtype(), variable_.lanes()}, {variable_}); }

void Variable::set(const Value& value) const {
  const ir::Type type{variable_.dtype(), variable_.lanes()};
  emit(Op::Set, type, {variable_, value.as(type)});
}

void if_then(const Value& condition, const Block& then_block, const Block& else_block) {
  if (condition.is_literal()) {
    const Block& taken = condition.is(0) ? else_block : then_block;
    if (taken) taken();
    return;
  }
  emit(Op::If, {}, {condition});
  then_block();
  if (else_block) {
    emit(Op::Else, {});
    else_block();
  }
  emit(Op::EndIf, {});
}

void while_loop(const std::function<Value()>& condition, const Block& body) {
  emit(Op::Loop, {});
  emit(Op::BreakUnless, {}, {condition()});
  body();
  emit(Op::EndLoop, {});
}

void until_settled(const std::function<Value()>& condition, const Block& body) {
  const int repeats = current_target().limits_loops ? 8 : 1;
  while_loop(condition, [&] {
    for (int done = 0; done < repeats; ++done) body();
  });
}

void for_range(DType dtype, const Value& begin, const Value& end, const Value& step,
               const std::function<void(const Value&)>& body) {
  const Variable counter(begin.as({dtype}));
  while_loop([&] { return counter.get() < end; },
             [&] {
               const Value position = counter.get();
               body(position);
               counter.set(position + step);
             });
}

void barrier() { emit(Op::Barrier, {}); }

}  // namespace tenure::tracing
