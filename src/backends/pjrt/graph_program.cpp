#include "backends/pjrt/graph_program.hpp"

#include <algorithm>

#include "backends/pjrt/stages.hpp"
#include "base/format.hpp"
#include "compiler/schedules/composite.hpp"
#include "compiler/stablehlo/module.hpp"
#include "runtime/context.hpp"
#include "runtime/threads/waiting.hpp"
#include "runtime/trace.hpp"

namespace tenure::pjrt {
namespace {

using ir::NodeKind;
using Donations = std::map<std::size_t, std::size_t>;
using Slots = std::vector<runtime::Slot>;

/// For smaller buffers, saving an allocation is not worth compiling a second variant of the program.
constexpr std::size_t min_donated_bytes = std::size_t{1} << 20;

/// The name of an operation in a program's description; empty for nodes that compute nothing.
std::string word_for(const ir::Operation& operation) {
  switch (operation.kind) {
    case NodeKind::Elementwise: return ir::snake_case_name(operation.op);
    case NodeKind::Gather: return "gather";
    case NodeKind::Reduce: return std::string(ir::reducer_name(operation.reducer));
    case NodeKind::Scan: return "scan";
    case NodeKind::Contraction: return "matmul";
    case NodeKind::Update: return "update";
    case NodeKind::Composite: return std::string(operation.composite->name());
    default: return "";
  }
}

std::string name_of(const ir::Graph& graph) {
  std::vector<std::string> words;
  for (const ir::GraphNode& node : graph) {
    const std::string word = word_for(node.operation);
    if (!word.empty() && std::ranges::count(words, word) == 0) words.push_back(word);
  }
  return formatted("StableHLO program of {} nodes{}{}", graph.size(), words.empty() ? "" : ": ", joined(words));
}

/// One StableHLO program.
class StageProgram {
 public:
  StageProgram(Backend& backend, ir::Graph graph)
      : backend_(backend), graph_(std::move(graph)), name_(name_of(graph_)) {
    for (std::size_t node = 0; node < graph_.size(); ++node) {
      if (graph_[node].operation.kind == NodeKind::Input) signature_.parameters.push_back(node);
      if (graph_[node].is_output) signature_.results.push_back(node);
    }
    find_donation_candidates();
    producer_ = std::make_shared<const runtime::Producer>([name = name_] { return name; });
  }

  void run(runtime::Context& context, runtime::Stream& stream, Slots& slots) {
    const Donations donations = choose_donations(slots);
    Variant& variant = variant_for(donations, context.counters());
    std::vector<Array::Ptr> arguments;
    std::vector<const runtime::Buffer*> reads;
    for (const std::size_t node : signature_.parameters) {
      arguments.push_back(as_array(slots[node].buffer->array));
      reads.push_back(slots[node].buffer.get());
    }
    if (!variant.words.empty()) arguments.push_back(upload_words(variant, slots));

    std::map<std::size_t, runtime::BufferPtr> results;
    for (const auto& [parameter, result] : donations) results[result] = slots[parameter].buffer;
    std::vector<const runtime::Buffer*> writes;
    for (const std::size_t node : signature_.results) {
      if (!results[node]) results[node] = context.allocate(bytes_of(node), &stream);
      writes.push_back(results[node].get());
    }

    const runtime::Submission submission(stream, reads, writes, "kernel", name_);
    const std::vector<Array::Ptr> outputs = backend_.run(stream, *variant.compiled, arguments, {});
    ++context.counters().launches;
    for (std::size_t position = 0; position < outputs.size(); ++position) {
      const std::size_t node = signature_.results[position];
      results[node]->array = outputs[position];
      slots[node].producer = producer_;
      slots[node].buffer = results[node];
    }
  }

  /// `slots` maps this stage's nodes to their numbers in the whole graph.
  std::string describe(const std::vector<std::size_t>& slots) const {
    const auto list = [&](const std::vector<std::size_t>& nodes) {
      std::vector<std::string> parts;
      parts.reserve(nodes.size());
      for (const std::size_t node : nodes)
        parts.push_back(formatted("t{} ({})", slots[node], format_bytes(static_cast<double>(bytes_of(node)))));
      return parts.empty() ? "nothing" : joined(parts);
    };
    return formatted("{}\n   reads {}; writes {}\n", name_, list(signature_.parameters), list(signature_.results));
  }

 private:
  /// The program for one choice of donations.
  struct Variant {
    Compiled::Ptr compiled;
    std::vector<stablehlo::Word> words;
    /// The words as they were last uploaded, so that unchanged ones are not uploaded again.
    std::vector<Bits> word_bits = {};
    Array::Ptr word_array = nullptr;
  };

  std::size_t bytes_of(std::size_t node) const {
    return byte_size(graph_[node].operation.shape, graph_[node].operation.dtype);
  }

  bool has_type_of(std::size_t a, std::size_t b) const {
    return graph_[a].operation.dtype == graph_[b].operation.dtype &&
           graph_[a].operation.shape == graph_[b].operation.shape;
  }

  /// An input can donate its buffer to a result that is an update of it. A large input can also donate it to any result
  /// of its type, unless the input is read out of order, for which XLA would make a copy.
  void find_donation_candidates() {
    std::vector<bool> is_in_order(graph_.size(), true);
    for (const ir::GraphNode& node : graph_) {
      for (const std::size_t input : node.inputs) {
        if (node.operation.kind != NodeKind::Elementwise && node.operation.kind != NodeKind::Reduce)
          is_in_order[input] = false;
      }
    }
    for (const std::size_t result : signature_.results) {
      std::size_t base = result;
      while (graph_[base].operation.kind == NodeKind::Update) base = graph_[base].inputs[0];
      for (const std::size_t parameter : signature_.parameters) {
        const bool suits =
            base != result ? parameter == base : is_in_order[parameter] && bytes_of(result) >= min_donated_bytes;
        if (suits && has_type_of(parameter, result)) donation_candidates_.emplace_back(parameter, result);
      }
    }
  }

  Donations choose_donations(const Slots& slots) const {
    Donations donations;
    for (const auto& [parameter, result] : donation_candidates_) {
      const auto is_taken = [wanted = result](const auto& donation) { return donation.second == wanted; };
      if (!slots[parameter].keep && std::ranges::none_of(donations, is_taken)) donations.try_emplace(parameter, result);
    }
    return donations;
  }

  Variant& variant_for(const Donations& donations, runtime::Counters& counters) {
    if (const auto known = variants_.find(donations); known != variants_.end()) {
      ++counters.cache_hits;
      return known->second;
    }
    using enum stablehlo::Platform;
    const std::string& name = backend_.client().platform;
    const stablehlo::Platform platform = name == "cpu" ? Cpu : name == "cuda" ? Cuda : Other;
    stablehlo::Module module =
        stablehlo::emit_module(graph_, {signature_.parameters, signature_.results, donations}, platform);
    Variant variant{backend_.compiled(module.text, counters), std::move(module.words)};
    return variants_.emplace(donations, std::move(variant)).first->second;
  }

  Array::Ptr upload_words(Variant& variant, const Slots& slots) {
    std::vector<Bits> bits;
    bits.reserve(variant.words.size());
    for (const stablehlo::Word& word : variant.words)
      bits.push_back(word.scalar ? slots[*word.scalar].scalar : word.number);
    if (bits != variant.word_bits) {
      variant.word_array = as_array(backend_.upload({uint64, {std::ssize(bits)}}, std::as_bytes(std::span(bits))));
      variant.word_bits = std::move(bits);
    }
    return variant.word_array;
  }

  Backend& backend_;
  const ir::Graph graph_;
  const std::string name_;
  stablehlo::Signature signature_;
  /// Pairs of an input and a result to which it could donate its buffer.
  std::vector<std::pair<std::size_t, std::size_t>> donation_candidates_;
  std::map<Donations, Variant> variants_;
  std::shared_ptr<const runtime::Producer> producer_;
};

class StagedProgram final : public runtime::GraphProgram {
 public:
  StagedProgram(Backend& backend, const ir::Graph& graph) : split_(split_into_stages(graph)) {
    programs_.reserve(split_.stages.size());
    for (const Stage& stage : split_.stages) programs_.emplace_back(backend, stage.graph);
  }

  void run(runtime::Context& context, runtime::Stream& stream, Slots& slots) override {
    const runtime::InterruptibleLock lock(mutex_);
    Slots copies(split_.is_output.size() - slots.size());
    const auto slot_at = [&](std::size_t slot) -> runtime::Slot& {
      return slot < slots.size() ? slots[slot] : copies[slot - slots.size()];
    };
    for (std::size_t number = 0; number < programs_.size(); ++number) {
      const Stage& stage = split_.stages[number];
      Slots own;
      own.reserve(stage.slots.size());
      for (const std::size_t slot : stage.slots) {
        own.push_back(slot_at(slot));
        own.back().keep = own.back().keep || std::ranges::count(stage.releases, slot) == 0;
      }
      std::optional<runtime::Attribution> attribution;
      if (runtime::is_observed()) attribution.emplace(shares_of(stage, slots));
      programs_[number].run(context, stream, own);
      for (std::size_t node = 0; node < own.size(); ++node) {
        slot_at(stage.slots[node]).buffer = own[node].buffer;
        slot_at(stage.slots[node]).producer = own[node].producer;
      }
      for (const std::size_t slot : stage.releases) {
        if (!slot_at(slot).keep) slot_at(slot).buffer = nullptr;
      }
    }
  }

  std::string describe(const Slots& slots) const override {
    std::string text;
    for (std::size_t number = 0; number < programs_.size(); ++number) {
      const Stage& stage = split_.stages[number];
      text += formatted("{}. {}", number + 1, programs_[number].describe(stage.slots));
      if (const std::string lines = runtime::describe_lines(shares_of(stage, slots)); !lines.empty())
        text += formatted("   from {}\n", lines);
    }
    return text;
  }

 private:
  static std::vector<runtime::Attribution::Share> shares_of(const Stage& stage, const Slots& slots) {
    std::vector<runtime::Attribution::Share> shares;
    for (std::size_t node = 0; node < stage.slots.size(); ++node) {
      const std::size_t slot = stage.slots[node];
      if (slot < slots.size() && slots[slot].line != nullptr && stage.graph[node].operation.kind != NodeKind::Input)
        shares.push_back({slots[slot].line, static_cast<double>(slots[slot].work)});
    }
    return shares;
  }

  /// A program keeps its variants and its latest words from one run to the next.
  std::timed_mutex mutex_;
  const Stages split_;
  std::vector<StageProgram> programs_;
};

}  // namespace

std::unique_ptr<runtime::GraphProgram> make_graph_program(Backend& backend, const ir::Graph& graph) {
  return std::make_unique<StagedProgram>(backend, graph);
}

}  // namespace tenure::pjrt
