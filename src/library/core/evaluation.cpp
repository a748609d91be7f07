#include "tenure/evaluation.hpp"

#include <algorithm>
#include <array>

#include "backends/registry.hpp"
#include "base/device_name.hpp"
#include "engine/evaluation/explain.hpp"
#include "engine/evaluation/pending_checks.hpp"
#include "library/core/tensor_nodes.hpp"
#include "tenure/memory.hpp"

namespace tenure {
namespace {

using runtime::Context;
using runtime::Counters;

struct StatsField {
  std::string_view name;
  std::int64_t Stats::*value;
  /// Null for those that are not counts of events.
  Counters::Counter Counters::*counter;
};

constexpr std::array<StatsField, 20> stats_fields = {{
    {"launches", &Stats::launches, &Counters::launches},
    {"submissions", &Stats::submissions, &Counters::submissions},
    {"compiles", &Stats::compiles, &Counters::compiles},
    {"cache_hits", &Stats::cache_hits, &Counters::cache_hits},
    {"plans", &Stats::plans, &Counters::plans},
    {"uploaded_bytes", &Stats::uploaded_bytes, &Counters::uploaded_bytes},
    {"downloaded_bytes", &Stats::downloaded_bytes, &Counters::downloaded_bytes},
    {"readbacks", &Stats::readbacks, &Counters::readbacks},
    {"scalar_syncs", &Stats::scalar_syncs, &Counters::scalar_syncs},
    {"file_read_bytes", &Stats::file_read_bytes, &Counters::file_read_bytes},
    {"mapped_bytes", &Stats::mapped_bytes, &Counters::mapped_bytes},
    {"mapped_write_bytes", &Stats::mapped_write_bytes, &Counters::mapped_write_bytes},
    {"live_bytes", &Stats::live_bytes, nullptr},
    {"peak_bytes", &Stats::peak_bytes, nullptr},
    {"pooled_bytes", &Stats::pooled_bytes, nullptr},
    {"segments", &Stats::segments, &Counters::segments},
    {"evictions", &Stats::evictions, &Counters::evictions},
    {"plugin_bytes", &Stats::plugin_bytes, nullptr},
    {"plugin_peak_bytes", &Stats::plugin_peak_bytes, nullptr},
    {"plugin_limit_bytes", &Stats::plugin_limit_bytes, nullptr},
}};

std::vector<Context*> contexts_for(const std::optional<Device>& device) {
  return device && device->kind() != automatic_kind ? std::vector{&backends::context_of(*device)}
                                                    : backends::started_contexts();
}

std::vector<std::vector<graph::NodePtr>> by_device(const std::vector<Tensor>& tensors) {
  std::vector<std::vector<graph::NodePtr>> lists;
  for (const Tensor& tensor : tensors) {
    const graph::NodePtr& node = core::node_of(tensor);
    const auto list =
        std::ranges::find_if(lists, [&](const auto& nodes) { return &nodes[0]->context == &node->context; });
    (list == lists.end() ? lists.emplace_back() : *list).push_back(node);
  }
  return lists;
}

}  // namespace

void core::prepare_to_read(const std::vector<Tensor>& tensors) {
  for (auto& nodes : by_device(tensors)) engine::prepare_to_read(std::move(nodes));
}

void eval(const std::vector<Tensor>& tensors) {
  for (auto& nodes : by_device(tensors)) {
    std::erase_if(nodes, [](const graph::NodePtr& node) {
      return node->is_streamed() && node->size < graph::base_of(node)->size;
    });
    engine::evaluate(nodes);
  }
}

void synchronize(const std::optional<Device>& device) {
  for (Context* context : contexts_for(device)) {
    context->finish();
    engine::check_assignments(*context);
  }
}

void set_memory_limit(std::optional<std::uint64_t> limit_bytes, const std::optional<Device>& device) {
  runtime::Context& context = core::context_for(device);
  context.tables().clear();
  context.spiller().set_limit(limit_bytes);
}

std::string explain(const std::vector<Tensor>& tensors) {
  std::string text;
  for (const auto& nodes : by_device(tensors)) text += engine::explain(nodes);
  return text.empty() ? "nothing to run\n" : text;
}

std::vector<std::pair<std::string_view, std::int64_t>> Stats::items() const {
  std::vector<std::pair<std::string_view, std::int64_t>> all;
  all.reserve(stats_fields.size());
  for (const StatsField& field : stats_fields) all.emplace_back(field.name, this->*field.value);
  return all;
}

Stats stats(const std::optional<Device>& device) {
  Stats total;
  for (Context* context : contexts_for(device)) {
    for (const StatsField& field : stats_fields) {
      if (field.counter != nullptr) total.*field.value += context->counters().*field.counter;
    }
    runtime::MemoryUse use = context->pool().use();
    // No tensor holds the cached tables, and they give way as pooled memory does.
    const std::size_t table_bytes = std::min(context->tables().size_bytes(), use.live_bytes);
    use.live_bytes -= table_bytes;
    use.peak_bytes -= table_bytes;
    use.pooled_bytes += table_bytes;
    total.live_bytes += static_cast<std::int64_t>(use.live_bytes);
    total.peak_bytes += static_cast<std::int64_t>(use.peak_bytes);
    total.pooled_bytes += static_cast<std::int64_t>(use.pooled_bytes);
    const runtime::ArrayStore* arrays = context->backend().arrays();
    const runtime::StoreUse told = arrays != nullptr ? arrays->use() : runtime::StoreUse{};
    total.plugin_bytes += told.bytes;
    total.plugin_peak_bytes += told.peak_bytes;
    total.plugin_limit_bytes += told.limit_bytes;
  }
  return total;
}

void reset_stats(const std::optional<Device>& device) {
  for (Context* context : contexts_for(device)) {
    for (const StatsField& field : stats_fields) {
      if (field.counter != nullptr) context->counters().*field.counter = 0;
    }
    context->pool().reset_peak();
  }
}

}  // namespace tenure
