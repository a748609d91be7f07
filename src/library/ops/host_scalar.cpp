#include "library/ops/host_scalar.hpp"

#include <cstring>
#include <map>

#include "base/error.hpp"
#include "base/float_mode.hpp"
#include "compiler/interpreter/element_program.hpp"
#include "engine/evaluation/pending_checks.hpp"
#include "library/core/placing.hpp"
#include "runtime/line_profile.hpp"
#include "tenure/creation.hpp"
#include "tenure/elementwise.hpp"

namespace tenure {
namespace {

using interpreter::ElementProgram;

runtime::Context& host_context() {
  static runtime::Context& context = core::context_for(Device("cpu"));
  return context;
}

/// How one host scalar came about: from a function, or else as an element of a tensor.
struct Origin {
  graph::ValueId id = 0;
  const ScalarFunction* function = nullptr;
  /// For an element: `a` has the tensor's id, and is weak if the tensor is a constant; `b` has the position as its
  /// bits.
  HostScalar a = {};
  HostScalar b = {};
};

/// The latest origins on this thread. A new one takes the place of the one whose id has the same remainder.
Origin& origin_at(graph::ValueId id) {
  using Origins = std::array<Origin, 512>;
  static constinit thread_local Origins origins{};
  return origins[id % origins.size()];
}

graph::ValueId remember(const ScalarFunction* function, const HostScalar& a, const HostScalar& b) {
  const graph::ValueId id = graph::new_value_id();
  origin_at(id) = {id, function, a, b};
  return id;
}

/// Converts scalars of one dtype, weak or not, to another.
class Conversion {
 public:
  Conversion() = default;
  Conversion(const HostScalar& like, DType to, const ir::Target& target) : to_(to) {
    if (like.dtype == to) return;
    if (like.is_weak && is_integer(to)) {
      way_ = like.dtype == float64 ? Way::Refused : Way::IfInRange;
      lowest_ = integer_value(to, lowest_bits(to));
      highest_ = highest_bits(to);
      mask_ = integer_bits(to, -1);
    } else if (like.is_weak && is_float(to)) {
      way_ = Way::ThroughDouble;
    } else {
      way_ = Way::Cast;
      cast_ = &ElementProgram::of(ir::Op::Cast, to, like.dtype, target);
    }
  }

  bool apply(const HostScalar& scalar, Bits& bits) const {
    bits = scalar.bits;
    if (way_ == Way::Same) return true;
    const auto integer = static_cast<std::int64_t>(scalar.bits);
    if (way_ == Way::IfInRange) {
      bits &= mask_;
      return integer >= lowest_ && (integer < 0 || scalar.bits <= highest_);
    }
    if (way_ == Way::ThroughDouble) {
      bits =
          float_bits(to_, scalar.dtype == float64 ? std::bit_cast<double>(scalar.bits) : static_cast<double>(integer));
    } else if (way_ == Way::Cast) {
      bits = 0;
      cast_->run(&bits, {&scalar.bits}, 1, 0);
    }
    return way_ != Way::Refused;
  }

 private:
  enum class Way : std::uint8_t { Same, IfInRange, ThroughDouble, Cast, Refused };

  Way way_ = Way::Same;
  DType to_ = bool_;
  std::int64_t lowest_ = 0;
  Bits highest_ = 0;
  Bits mask_ = 0;
  const ElementProgram* cast_ = nullptr;
};

Operand as_operand(const HostScalar& scalar) { return scalar.is_weak ? Operand(scalar.number()) : scalar.tensor(); }

class Replay {
 public:
  explicit Replay(const std::vector<Tensor>& arguments) {
    for (const Tensor& argument : arguments) {
      const graph::NodePtr& base = graph::base_of(core::node_of(argument));
      known_.emplace(base->value_id.load(), core::wrap(base));
    }
  }

  /// It recurses at most as deep as there are origins.
  std::optional<Operand> operand_for(const HostScalar& scalar) {
    if (scalar.is_weak) return scalar.number();
    if (scalar.id == 0) return core::wrap(graph::make_scalar(host_context(), scalar.dtype, scalar.bits));
    if (const auto known = known_.find(scalar.id); known != known_.end()) return known->second;
    const Origin origin = origin_at(scalar.id);
    if (origin.id != scalar.id) return std::nullopt;
    const std::optional<Tensor> tensor = origin.function != nullptr ? result_for(origin) : element_for(origin);
    if (tensor) known_.emplace(scalar.id, *tensor);
    return tensor;
  }

 private:
  std::optional<Tensor> result_for(const Origin& origin) {
    const std::optional<Operand> a = operand_for(origin.a);
    const std::optional<Operand> b = operand_for(origin.b);
    return a && b ? std::optional(origin.function->record(*a, *b)) : std::nullopt;
  }

  std::optional<Tensor> element_for(const Origin& origin) const {
    if (const auto source = known_.find(origin.a.id); source != known_.end())
      return core::view(source->second, {}, {{}, static_cast<std::int64_t>(origin.b.bits)});
    if (!origin.a.is_weak) return std::nullopt;
    return core::wrap(graph::make_scalar(host_context(), origin.a.dtype, origin.a.bits));
  }

  std::map<graph::ValueId, Tensor> known_;
};

}  // namespace

Tensor HostScalar::tensor() const {
  core::Placing* call = is_automatic ? core::Placing::current : nullptr;
  graph::NodePtr node = graph::make_scalar(call != nullptr ? call->context() : host_context(), dtype, bits);
  node->is_anonymous = false;
  node->is_from_host = true;
  node->value_id.store(id, std::memory_order_relaxed);
  return core::wrap(std::move(node));
}

Tensor HostScalar::tensor_beside(const Tensor& other) const {
  return core::wrap(graph::make_scalar(core::context_of(other), dtype, bits));
}

Tensor HostScalar::stack(const std::vector<const HostScalar*>& scalars) {
  const DType dtype = scalars.at(0)->dtype;
  const std::size_t element_bytes = itemsize(dtype);
  std::vector<std::byte> bytes(scalars.size() * element_bytes);
  for (std::size_t position = 0; position < scalars.size(); ++position)
    std::memcpy(&bytes[position * element_bytes], &scalars[position]->bits, element_bytes);
  Tensor vector = from_bytes(bytes, dtype, {std::ssize(scalars)}, {.device = host_context().device()});
  core::node_of(vector)->is_from_host = true;
  return vector;
}

void HostScalar::forget_origin() { id = graph::new_value_id(); }

Scalar HostScalar::number() const {
  if (dtype == float64) return std::bit_cast<double>(bits);
  if (dtype == bool_) return bits != 0;
  if (is_float(dtype)) return float_value(dtype, bits);
  return is_unsigned(dtype) ? Scalar(bits) : Scalar(integer_value(dtype, bits));
}

void HostScalar::note_read() {
  runtime::Context& context = host_context();
  engine::check_assignments(context);
  if (std::exchange(was_read, true)) return;
  const auto size_bytes = static_cast<std::int64_t>(itemsize(dtype));
  context.counters().readbacks.fetch_add(1, std::memory_order_relaxed);
  context.counters().scalar_syncs.fetch_add(1, std::memory_order_relaxed);
  context.counters().downloaded_bytes.fetch_add(size_bytes, std::memory_order_relaxed);
  if (runtime::is_profiling()) runtime::add_to_profile({.downloaded_bytes = size_bytes});
}

struct ScalarFunction::Case {
  /// Null if the function itself has to be called.
  const ElementProgram* program = nullptr;
  DType dtype = bool_;
  std::array<Conversion, 2> conversions = {};
  /// Whether the instruction takes the operands in the other order, as for `a > b`.
  bool swaps = false;
};

Tensor ScalarFunction::record(const Operand& a, const Operand& b) const {
  return binary_ != nullptr ? binary_(a, b) : unary_(*a.tensor());
}

// So that there is only one set of rules, this calls the function on placeholders, and looks at the graph that it
// gives.
const ScalarFunction::Case& ScalarFunction::find_case(const HostScalar& a, const HostScalar& b) const {
  const auto kind_of = [](const HostScalar& x) { return 2 * static_cast<std::size_t>(x.dtype) + (x.is_weak ? 1 : 0); };
  std::atomic<const Case*>& entry = cases_[kind_of(a)][kind_of(b)];
  const Case* known = entry.load(std::memory_order_acquire);
  if (known != nullptr) return *known;

  auto made = std::make_unique<Case>();
  // `pow` is the one function whose graph depends on the value of a number.
  const bool depends_on_number = binary_ == static_cast<Binary>(&pow) && b.is_weak;
  try {
    const engine::RecordOnly record_only;
    const std::array likes = {HostScalar{0, 0, a.dtype, a.is_weak}, HostScalar{0, 0, b.dtype, b.is_weak}};
    const std::array operands = {as_operand(likes[0]), as_operand(likes[1])};
    const Tensor result = record(operands[0], operands[1]);
    const graph::Node& node = *core::node_of(result);
    const auto is_operand = [&](const graph::NodePtr& input, std::size_t position) {
      if (!input) return false;
      if (likes[position].is_weak) return input->is_anonymous;
      const graph::NodePtr& own = core::node_of(*operands[position].tensor());
      return input == own || (input->operation.op == ir::Op::Cast && input->inputs[0] == own);
    };
    const bool is_unary = binary_ == nullptr;
    made->swaps = !is_unary && is_operand(node.inputs[0], 1) && is_operand(node.inputs[1], 0);
    const bool is_in_order =
        is_operand(node.inputs[0], 0) && (is_unary ? !node.inputs[1] : is_operand(node.inputs[1], 1));
    if ((is_in_order || made->swaps) && !node.inputs[2] && !depends_on_number && ops::suits_host_scalar(node.dtype())) {
      const DType common = node.inputs[0]->dtype();
      const ir::Target& target = node.context.target();
      made->conversions = {Conversion(a, common, target), is_unary ? Conversion() : Conversion(b, common, target)};
      made->dtype = node.dtype();
      made->program = &ElementProgram::of(node.operation.op, node.dtype(), common, target);
    }
  } catch (const TypeError&) {
    // The function itself raises it.
  }
  return entry.compare_exchange_strong(known, made.get()) ? *made.release() : *known;
}

const ElementProgram* ScalarFunction::program_within(DType dtype) const {
  if (binary_ == nullptr) return nullptr;
  const Case& found = find_case({.dtype = dtype}, {.dtype = dtype});
  const bool is_plain =
      found.program != nullptr && found.dtype == dtype && !found.swaps && found.program->is_one_loop();
  return is_plain ? found.program : nullptr;
}

bool ScalarFunction::apply(const HostScalar& a, const HostScalar& b, HostScalar& result) const {
  const Case& found = find_case(a, b);
  if (found.program == nullptr) return false;
  const DefaultFloatMode mode;
  std::array<Bits, 2> operands{};
  if (!found.conversions[0].apply(a, operands[found.swaps ? 1 : 0]) ||
      !found.conversions[1].apply(b, operands[found.swaps ? 0 : 1]))
    return false;
  Bits bits = 0;
  found.program->run(&bits, {operands.data(), operands.data() + 1}, 1, 0);
  result = {
      .bits = bits, .id = remember(this, a, b), .dtype = found.dtype, .is_automatic = a.is_automatic || b.is_automatic};
  return true;
}

namespace ops {

HostScalar element_of(const graph::Node& base, const std::byte* data, std::int64_t position) {
  HostScalar element{.id = base.value_id.load(std::memory_order_relaxed),
                     .dtype = base.dtype(),
                     .was_read = base.is_on_host.load(std::memory_order_relaxed),
                     .is_assigned = base.is_from_host};
  const std::size_t size_bytes = itemsize(element.dtype);
  const std::byte* place = data + static_cast<std::size_t>(position) * size_bytes;
  const auto load = [&]<class T>(T value) {
    std::memcpy(&value, place, sizeof value);
    element.bits = value;
  };
  size_bytes == 8   ? load(Bits{})
  : size_bytes == 4 ? load(std::uint32_t{})
  : size_bytes == 2 ? load(std::uint16_t{})
                    : load(std::uint8_t{});
  if (element.dtype == bool_) element.bits = element.bits != 0 ? 1 : 0;
  const bool is_literal = base.kind() == ir::NodeKind::Scalar || base.kind() == ir::NodeKind::Input;
  // It is a host scalar that was made a tensor.
  if (base.kind() == ir::NodeKind::Scalar && base.is_from_host) return element;
  element.id = remember(nullptr, {element.bits, element.id, element.dtype, is_literal && !base.is_from_host},
                        {static_cast<Bits>(position)});
  return element;
}

std::optional<Bits> converted(const HostScalar& scalar, DType dtype, const ir::Target& target) {
  if (scalar.dtype == dtype) return scalar.bits;
  const DefaultFloatMode mode;
  Bits bits = 0;
  return Conversion(scalar, dtype, target).apply(scalar, bits) ? std::optional(bits) : std::nullopt;
}

std::optional<Tensor> recorded_again(const HostScalar& scalar, const std::vector<Tensor>& arguments) {
  const engine::RecordOnly record_only;
  const std::optional<Operand> operand = Replay(arguments).operand_for(scalar);
  return operand ? std::optional(*operand->tensor()) : std::nullopt;
}

}  // namespace ops
}  // namespace tenure
