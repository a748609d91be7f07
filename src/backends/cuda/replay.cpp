#include "backends/cuda/replay.hpp"

#include <algorithm>

namespace tenure::cuda {
namespace {

/// On an H200, graphs of two launches gained nothing over those of four or more.
constexpr std::size_t min_launches = 3;
/// Making a graph costs far more than a launch, so a sequence must first show that it is a loop's.
constexpr int repeats_before_graph = 8;

}  // namespace

/// A chain of kernel nodes. It is only made once its sequence has come often enough.
class Replayer::Graph {
 public:
  /// Returns false, and queues nothing, if the graph is not yet worth making or the driver refuses it.
  bool launch(Driver::Handle stream, Sequence& sequence) {
    if (!executable_ && (++repeats_ % repeats_before_graph != 0 || !make(sequence))) return false;
    if (update(sequence) && driver_.GraphLaunch(executable_.get(), stream) == 0) return true;
    executable_.reset();
    return false;
  }

 private:
  bool make(Sequence& sequence) {
    Driver::Handle made = nullptr;
    if (driver_.GraphCreate(&made, 0) != 0) return false;
    graph_.reset(made);
    nodes_.clear();
    for (const Sequence::Launch& launch : sequence.launches) {
      void* words = sequence.words.data() + launch.first_word;
      const Driver::KernelParameters parameters = launch.code->parameters(launch.group_count, &words);
      const Driver::Handle* previous = nodes_.empty() ? nullptr : &nodes_.back();
      if (driver_.GraphAddKernelNode(&made, graph_.get(), previous, nodes_.empty() ? 0 : 1, &parameters) != 0)
        return false;
      nodes_.push_back(made);
    }
    if (driver_.GraphInstantiateWithFlags(&made, graph_.get(), 0) != 0) return false;
    executable_.reset(made);
    current_ = sequence;
    return true;
  }

  /// Sets the nodes whose arguments have changed. That does not affect the replays that are already queued.
  bool update(Sequence& sequence) {
    for (std::size_t node = 0; node < nodes_.size(); ++node) {
      const Sequence::Launch& launch = sequence.launches[node];
      const std::span words = std::span(sequence.words).subspan(launch.first_word, launch.word_count);
      const std::span known = std::span(current_.words).subspan(launch.first_word, launch.word_count);
      if (launch.group_count == current_.launches[node].group_count && std::ranges::equal(words, known)) continue;
      void* parameter = words.data();
      const Driver::KernelParameters parameters = launch.code->parameters(launch.group_count, &parameter);
      if (driver_.GraphExecKernelNodeSetParams(executable_.get(), nodes_[node], &parameters) != 0) return false;
      current_.launches[node].group_count = launch.group_count;
      std::ranges::copy(words, known.begin());
    }
    return true;
  }

  const Driver& driver_ = Driver::get();
  int repeats_ = 0;
  /// What the nodes are set to. It keeps their code loaded, so no other code can get the same address.
  Sequence current_;
  Owned graph_{nullptr, driver_.GraphDestroy};
  std::vector<Driver::Handle> nodes_;
  Owned executable_{nullptr, driver_.GraphExecDestroy};
};

void Replayer::add(std::shared_ptr<const Code> code, unsigned group_count, std::span<const std::uint64_t> arguments) {
  const std::size_t first_word = sequence_.words.size();
  sequence_.words.insert(sequence_.words.end(), arguments.begin(), arguments.end());
  sequence_.launches.push_back({std::move(code), group_count, first_word, arguments.size()});
}

bool Replayer::replay(Driver::Handle stream) {
  if (sequence_.launches.size() < min_launches) return false;
  KeyBuilder kernels;
  for (const Sequence::Launch& launch : sequence_.launches)
    kernels.add(reinterpret_cast<std::uintptr_t>(launch.code.get()), launch.word_count);
  const Hash key = kernels.hash();
  std::shared_ptr<Graph> graph = graphs_.find(key);
  if (!graph) graphs_.insert(key, graph = std::make_shared<Graph>());
  return graph->launch(stream, sequence_);
}

void Replayer::flush(Driver::Handle stream) {
  try {
    if (!replay(stream)) {
      for (const Sequence::Launch& launch : sequence_.launches)
        launch.code->launch(stream, launch.group_count, sequence_.words.data() + launch.first_word);
    }
  } catch (...) {
    sequence_ = {};
    throw;
  }
  sequence_.launches.clear();
  sequence_.words.clear();
}

}  // namespace tenure::cuda
