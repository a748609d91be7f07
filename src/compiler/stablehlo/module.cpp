#include "compiler/stablehlo/module.hpp"

#include <algorithm>
#include <cstring>

#include "base/error.hpp"
#include "compiler/schedules/contraction/matmul.hpp"
#include "compiler/schedules/sort/sort.hpp"
#include "compiler/stablehlo/elementwise.hpp"
#include "compiler/stablehlo/fourier.hpp"
#include "compiler/stablehlo/kernels.hpp"
#include "compiler/stablehlo/layouts.hpp"
#include "compiler/stablehlo/overlap.hpp"
#include "compiler/stablehlo/reductions.hpp"
#include "compiler/stablehlo/sponge.hpp"

namespace tenure::stablehlo {
namespace {

using ir::NodeKind;
using Constants = std::map<std::size_t, std::string>;

class Emitter {
 public:
  Emitter(const ir::Graph& graph, const Signature& signature, const Constants* constants, Platform platform)
      : graph_(graph), signature_(signature), constants_(constants), platform_(platform), values_(graph.size()) {}

  Module run() && {
    std::vector<std::string> parameters;
    parameters.reserve(signature_.parameters.size());
    for (const std::size_t node : signature_.parameters) parameters.push_back(declare(node));
    const std::vector<bool> is_needed = find_needed();
    for (std::size_t node = 0; node < graph_.size(); ++node) {
      if (is_needed[node] && values_[node].planes.empty()) values_[node] = emit(node);
    }
    Values results;
    for (const std::size_t node : signature_.results) results.push_back(pack(builder_, values_[node]));
    builder_.add("func.return", results, Values{});

    // The `%words` parameter is sliced at the top of the function, but its length is known only now.
    std::string prologue;
    if (!words_.empty()) {
      const std::string type = formatted("tensor<{}xui64>", words_.size());
      parameters.push_back("%words: " + type);
      for (std::size_t at = 0; at < words_.size(); ++at) {
        prologue +=
            formatted("    %word{} = stablehlo.slice %words [{}:{}] : ({}) -> tensor<1xui64>\n", at, at, at + 1, type);
      }
    }
    return {formatted("module @tenure {{\n  func.func public @main({}) -> ({}) {{\n{}{}  }}\n}}\n", joined(parameters),
                      types_of(results), prologue, builder_.text()),
            std::move(words_)};
  }

 private:
  std::string declare(std::size_t node) {
    const ir::Operation& operation = graph_[node].operation;
    const auto [dtype, shape] = as_words(operation.dtype, operation.shape);
    const Value value = builder_.new_name({.dtype = dtype, .shape = shape});
    values_[node] = unpack(builder_, value, operation.dtype);
    std::string text = value.name + ": " + type_of(value);
    const auto donation = signature_.donations.find(node);
    if (donation == signature_.donations.end()) return text;
    const auto result = std::ranges::find(signature_.results, donation->second) - signature_.results.begin();
    return formatted("{} {{tf.aliasing_output = {} : i32}}", text, result);
  }

  /// Marks the nodes to emit. The view input of a Gather is not emitted, since its own positions need not be in range.
  std::vector<bool> find_needed() const {
    std::vector<bool> is_needed(graph_.size());
    for (const std::size_t node : signature_.results) is_needed[node] = true;
    for (std::size_t node = graph_.size(); node-- > 0;) {
      if (!is_needed[node] || !values_[node].planes.empty()) continue;
      for (const std::size_t input : inputs_of(node)) is_needed[input] = true;
    }
    return is_needed;
  }

  /// Whether the rescaled half of a mean's rescaled pairs is summed only on overflow. On a CPU a branch is cheap, and
  /// XLA materialises what a reduction reads: always summing both halves took 15 times as long as the plain sum there.
  /// On a GPU a branch waits for the host, and keeps the work before it from fusing.
  bool sums_rescaled_in_branch(std::size_t node) const {
    return platform_ == Platform::Cpu && graph_[node].operation.kind == NodeKind::Reduce &&
           graph_[graph_[node].inputs[0]].operation.op == ir::Op::RescaledPair;
  }

  std::vector<std::size_t> inputs_of(std::size_t node) const {
    std::vector<std::size_t> inputs = graph_[node].inputs;
    if (graph_[node].operation.kind == NodeKind::Gather || sums_rescaled_in_branch(node))
      inputs[0] = graph_[inputs[0]].inputs[0];
    // A transform in StableHLO needs no table of twiddles.
    if (dynamic_cast<const schedules::fft::Lines*>(graph_[node].operation.composite.get()) != nullptr) inputs.resize(1);
    return inputs;
  }

  Value pass(const Word& word, DType dtype) {
    if (constants_ != nullptr) {
      Bits bits = word.number;
      if (word.scalar) std::memcpy(&bits, constants_->at(*word.scalar).data(), sizeof bits);
      return builder_.constant(dtype, bits);
    }
    const Value whole = builder_.reshape({formatted("%word{}", words_.size()), uint64, {1}}, {});
    words_.push_back(word);
    if (dtype == bool_) return builder_.convert(whole, dtype);
    const DType part = part_dtype(dtype);
    return builder_.convert(builder_.bitcast(builder_.convert(whole, unsigned_like(part)), part), dtype);
  }

  Value embed(std::size_t node) {
    const ir::Operation& operation = graph_[node].operation;
    std::string digits;
    for (const char byte : constants_->at(node)) digits += formatted("{:02X}", static_cast<unsigned char>(byte));
    // MLIR packs bools into bits.
    const auto [word, shape] = as_words(operation.dtype, operation.shape);
    return builder_.convert(builder_.constant(word == bool_ ? uint8 : word, shape, "\"0x" + digits + "\""), word);
  }

  PassNumber number_passer() {
    return [this](std::int64_t number) { return pass({{}, static_cast<Bits>(number)}, int64); };
  }

  /// See overlap.hpp. On Tenure's own `pjrt` devices such values are copied by an earlier program, but an exported
  /// module is one program.
  bool reads_own_base(std::size_t update) const {
    const std::vector<std::size_t>& inputs = graph_[update].inputs;
    return std::ranges::any_of(std::span(inputs).subspan(1),
                               [&](std::size_t input) { return may_overlap(graph_, inputs[0], input); });
  }

  Array update(std::size_t node, const std::vector<Array>& inputs) {
    const ir::Operation& operation = graph_[node].operation;
    const bool is_moved = inputs.size() == 3;
    const bool may_skip = is_moved && graph_[graph_[node].inputs[2]].operation.kind != NodeKind::Scalar;
    const auto write = [&](const Value& base, const Value& values) {
      return emit_update(builder_, operation, base, values, is_moved ? std::optional(inputs[2].only()) : std::nullopt,
                         may_skip, number_passer(), platform_);
    };
    const auto filled = [&](DType dtype, Bits bits, const Shape& shape) {
      return builder_.broadcast(builder_.constant(dtype, bits), shape);
    };
    const bool is_apart = constants_ != nullptr && operation.op != ir::Op::Maximum && reads_own_base(node);
    Array result = inputs[0];
    for (std::size_t at = 0; at < result.planes.size(); ++at) {
      Value& base = result.planes[at];
      const Value& values = inputs[1].planes[at];
      const Value written = write(is_apart ? filled(base.dtype, 0, base.shape) : base, values);
      if (!is_apart) {
        base = written;
      } else if (operation.op == ir::Op::Add) {
        base = builder_.apply("add", {base, written});
      } else {
        base = builder_.select(write(filled(bool_, 0, base.shape), filled(bool_, 1, values.shape)), written, base);
      }
    }
    return result;
  }

  Array emit(std::size_t node) {
    const ir::Operation& operation = graph_[node].operation;
    const DType dtype = operation.dtype;
    const Shape& shape = operation.shape;
    std::vector<Array> inputs;
    for (const std::size_t input : inputs_of(node)) inputs.push_back(values_[input]);
    switch (operation.kind) {
      case NodeKind::Input: return unpack(builder_, embed(node), dtype);
      case NodeKind::Scalar: return {dtype, {pass({node}, plane_dtype(dtype))}};
      case NodeKind::Iota: return {dtype, {emit_positions(builder_, shape, ir::packed_layout(shape), dtype)}};
      case NodeKind::Empty:
        return constant_array(builder_, dtype, 0).map([&](const Value& zero) {
          return builder_.broadcast(zero, shape);
        });
      case NodeKind::View:
        return inputs[0].map(
            [&](const Value& plane) { return emit_view(builder_, plane, shape, operation.layout, number_passer()); });
      case NodeKind::Elementwise: return emit_elementwise(builder_, operation, inputs);
      case NodeKind::Gather:
        return inputs[0].map([&](const Value& plane) {
          return emit_gather(builder_, plane, shape, graph_[graph_[node].inputs[0]].operation.layout, inputs[1].only());
        });
      case NodeKind::Reduce:
        return (sums_rescaled_in_branch(node) ? emit_sum_of_pairs : emit_reduce)(builder_, operation, inputs[0]);
      case NodeKind::Scan: return emit_scan(builder_, operation, inputs[0]);
      case NodeKind::Contraction: return emit_matmul(builder_, operation, inputs[0], inputs[1]);
      case NodeKind::Update: return update(node, inputs);
      case NodeKind::File:
      case NodeKind::Rows: broken("streaming leaves no file in a graph");
      case NodeKind::Attention: broken("only fusion is given attention");
      case NodeKind::Composite:
        if (operation.composite->name() == schedules::Matmul::routine_name)
          return emit_matmul(builder_, operation, inputs[0], inputs[1]);
        if (operation.composite->name() == schedules::Sort::routine_name)
          return {dtype, {emit_sort(builder_, operation, inputs[0].only())}};
        // Its planes are its results.
        if (const auto* lines = dynamic_cast<const schedules::fft::Lines*>(operation.composite.get())) {
          if (is_field(inputs[0].dtype)) return {dtype, {emit_ntt(builder_, *lines, inputs[0])}};
          return {dtype, {emit_fft(builder_, *lines, inputs[0].only())}};
        }
        if (const auto* sponge = dynamic_cast<const schedules::Sponge*>(operation.composite.get()))
          return {dtype, {emit_sponge(builder_, *sponge, inputs[0].only(), inputs[1].only())}};
        return {dtype, emit_kernels(builder_, *operation.composite, inputs)};
      case NodeKind::Result: break;
    }
    return unpack(builder_, inputs[0].planes[operation.result], dtype);
  }

  const ir::Graph& graph_;
  const Signature& signature_;
  /// Null unless this is for `emit_closed_module`.
  const Constants* constants_;
  Platform platform_;
  Builder builder_;
  /// Indexed by node. Nodes that have not been emitted yet have no planes.
  std::vector<Array> values_;
  std::vector<Word> words_;
};

}  // namespace

Module emit_module(const ir::Graph& graph, const Signature& signature, Platform platform) {
  return Emitter(graph, signature, nullptr, platform).run();
}

std::string emit_closed_module(const ir::Graph& graph, const Signature& signature, const Constants& constants) {
  return Emitter(graph, signature, &constants, Platform::Other).run().text;
}

std::string halving_module() {
  const ir::Graph graph = {{{NodeKind::Input, float32, {2}}, {}},
                           {{NodeKind::Scalar, float32}, {}},
                           {{NodeKind::Elementwise, float32, {2}, ir::Op::Mul}, {0, 1}}};
  return emit_closed_module(graph, {{0}, {2}}, {{1, bytes_of(float_bits(float32, 0.5))}});
}

}  // namespace tenure::stablehlo
