#include "backends/vulkan/queue.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "backends/vulkan/hazards.hpp"
#include "backends/vulkan/pipeline.hpp"
#include "backends/vulkan/watchdog.hpp"
#include "base/error.hpp"
#include "base/shape.hpp"

namespace tenure::vulkan {
namespace {

using runtime::Address;
using runtime::Extent;
using runtime::Footprint;

/// The most that one `vkCmdUpdateBuffer` can write.
constexpr std::size_t overflow_ring_bytes = 64 << 10;

struct Batch {
  VkCommandBuffer commands = VK_NULL_HANDLE;
  /// The value that the timeline semaphore reaches when the batch is done.
  std::uint64_t end_value = 0;
  /// The batch's run time, by the estimates of watchdog.hpp.
  double seconds = 0;
  /// Objects that must stay alive until the batch is done.
  std::vector<std::shared_ptr<const void>> held = {};
};

class VulkanQueue final : public runtime::Queue {
 public:
  VulkanQueue(const QueueResources& resources, runtime::QueueUse use)
      : resources_(resources),
        gpu_(resources.gpu),
        engine_(gpu_.engine_for(use)),
        timeline_(std::make_shared<const Timeline>(gpu_)),
        pool_(gpu_.handle(), vk()->DestroyCommandPool) {
    const VkCommandPoolCreateInfo info{
        VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO, nullptr,
        VK_COMMAND_POOL_CREATE_TRANSIENT_BIT | VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT, engine_.family};
    check(pool_.create(vk()->CreateCommandPool, info), "create a command pool");
  }

  ~VulkanQueue() override {
    try {
      timeline_->wait(submitted_value_);
    } catch (const Error&) {
      // A lost device runs nothing more.
    }
    if (overflow_ring_ != 0) resources_.device_memory.release(overflow_ring_, overflow_ring_bytes);
  }

  void launch(const runtime::LoadedKernel& kernel, std::int64_t group_count,
              std::span<const std::uint64_t> arguments) override {
    dispatch(static_cast<const Pipeline&>(kernel), group_count, arguments, nullptr);
  }

  void launch_within(const Footprint& footprint, const runtime::LoadedKernel& kernel, std::int64_t group_count,
                     std::span<const std::uint64_t> arguments) override {
    dispatch(static_cast<const Pipeline&>(kernel), group_count, arguments, &footprint);
  }

  void upload(Address destination, std::span<const std::byte> source) override {
    const std::lock_guard lock(mutex_);
    copy(resources_.device_memory, destination, resources_.host_memory, reinterpret_cast<Address>(source.data()),
         source.size());
  }

  void download(std::span<std::byte> destination, Address source) override {
    const std::lock_guard lock(mutex_);
    copy(resources_.host_memory, reinterpret_cast<Address>(destination.data()), resources_.device_memory, source,
         destination.size());
    has_downloaded_ = true;
  }

  std::shared_ptr<const runtime::Marker> mark(runtime::Timing timing) override {
    const std::lock_guard lock(mutex_);
    gpu_.check_not_lost();
    auto end = std::make_shared<BatchEnd>();
    if (timing == runtime::Timing::Timed) {
      end->timestamps = &resources_.timestamps;
      end->timestamp = resources_.timestamps.take();
      vk()->CmdWriteTimestamp(commands(), VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, end->timestamp->pool,
                              end->timestamp->index);
      open_.held.push_back(end->timestamp);
    }
    if (open_.commands != VK_NULL_HANDLE || !awaited_.empty()) submit();
    end->timeline = timeline_;
    end->value = submitted_value_;
    return end;
  }

  void wait_for(const runtime::Marker& marker) override {
    const auto& end = static_cast<const BatchEnd&>(marker);
    const std::lock_guard lock(mutex_);
    // A semaphore wait applies to a whole batch, so first submit the work recorded so far, which need not wait.
    if (open_.commands != VK_NULL_HANDLE) submit();
    const auto known = std::ranges::find(awaited_, end.timeline->handle());
    if (known != awaited_.end()) {
      std::uint64_t& value = awaited_values_[static_cast<std::size_t>(known - awaited_.begin())];
      value = std::max(value, end.value);
      return;
    }
    awaited_.push_back(end.timeline->handle());
    awaited_values_.push_back(end.value);
    open_.held.push_back(end.timeline);
  }

 private:
  // All private functions except `dispatch` need the mutex to be held.

  void retire_finished() {
    while (!submitted_.empty() && timeline_->has_reached(submitted_.front().end_value)) {
      if (submitted_.front().commands != VK_NULL_HANDLE) idle_.push_back(submitted_.front().commands);
      submitted_.pop_front();
    }
  }

  VkCommandBuffer idle_commands() {
    retire_finished();
    VkCommandBuffer idle = VK_NULL_HANDLE;
    if (idle_.empty()) {
      const VkCommandBufferAllocateInfo info{VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, nullptr, pool_.get(),
                                             VK_COMMAND_BUFFER_LEVEL_PRIMARY, 1};
      check(vk()->AllocateCommandBuffers(gpu_.handle(), &info, &idle), "allocate a command buffer");
    } else {
      idle = idle_.back();
      idle_.pop_back();
    }
    return idle;
  }

  /// The command buffer of the open batch, which is begun if there is none.
  VkCommandBuffer commands() {
    gpu_.check_not_lost();
    if (open_.commands != VK_NULL_HANDLE) return open_.commands;
    VkCommandBuffer idle = idle_commands();
    const VkCommandBufferBeginInfo info{VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO, nullptr,
                                        VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT, nullptr};
    check(vk()->BeginCommandBuffer(idle, &info), "begin a command buffer");
    bound_ = VK_NULL_HANDLE;
    return open_.commands = idle;
  }

  void submit() {
    // If device memory is host-visible, the host may read any result in place, so all writes need a barrier to the
    // host.
    const bool may_be_lent = open_.commands != VK_NULL_HANDLE && resources_.device_memory.is_host_visible();
    if (std::exchange(has_downloaded_, false) || may_be_lent) {
      const VkMemoryBarrier barrier{VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr, VK_ACCESS_MEMORY_WRITE_BIT,
                                    VK_ACCESS_HOST_READ_BIT};
      const VkPipelineStageFlags writers =
          may_be_lent ? VK_PIPELINE_STAGE_ALL_COMMANDS_BIT : VK_PIPELINE_STAGE_TRANSFER_BIT;
      vk()->CmdPipelineBarrier(commands(), writers, VK_PIPELINE_STAGE_HOST_BIT, 0, 1, &barrier, 0, nullptr, 0, nullptr);
    }
    Batch batch = std::exchange(open_, {});
    batch.end_value = ++submitted_value_;
    const bool has_commands = batch.commands != VK_NULL_HANDLE;
    if (has_commands) gpu_.check_work(vk()->EndCommandBuffer(batch.commands), "end a command buffer");
    // Finished batches are normally retired when a command buffer is begun, which a stream that only waits never does.
    if (!has_commands) retire_finished();

    const auto wait_count = static_cast<std::uint32_t>(awaited_.size());
    const std::vector<VkPipelineStageFlags> stages(wait_count, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT);
    VkSemaphore own = timeline_->handle();
    const VkTimelineSemaphoreSubmitInfo values{VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO,
                                               nullptr,
                                               wait_count,
                                               awaited_values_.data(),
                                               1,
                                               &batch.end_value};
    const VkSubmitInfo info{VK_STRUCTURE_TYPE_SUBMIT_INFO,
                            &values,
                            wait_count,
                            awaited_.data(),
                            stages.data(),
                            has_commands ? 1U : 0U,
                            &batch.commands,
                            1,
                            &own};
    gpu_.check_work(gpu_.submit(engine_, vk()->QueueSubmit, info), "submit its work");
    awaited_.clear();
    awaited_values_.clear();
    submitted_.push_back(std::move(batch));
  }

  /// Returns the command buffer, after recording a barrier if a command with this footprint needs one. The barrier
  /// covers earlier batches too.
  VkCommandBuffer commands_for(const Footprint* footprint) {
    VkCommandBuffer open = commands();
    if (!hazards_.needs_barrier(footprint)) return open;
    VkPipelineStageFlags stages = VK_PIPELINE_STAGE_TRANSFER_BIT;
    VkMemoryBarrier barrier{VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr, VK_ACCESS_TRANSFER_WRITE_BIT,
                            VK_ACCESS_TRANSFER_READ_BIT | VK_ACCESS_TRANSFER_WRITE_BIT};
    if ((engine_.properties.queueFlags & VK_QUEUE_COMPUTE_BIT) != 0) {
      stages |= VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT;
      barrier.srcAccessMask |= VK_ACCESS_SHADER_WRITE_BIT;
      barrier.dstAccessMask |= VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_SHADER_WRITE_BIT;
    }
    vk()->CmdPipelineBarrier(open, stages, stages, 0, 1, &barrier, 0, nullptr, 0, nullptr);
    return open;
  }

  /// Splits work on `count` units into equal pieces that each fit in one submission's time limit, and calls `record`
  /// for each. If a piece does not fit in the open batch, that is submitted first.
  template <class Record>
  void record_in_pieces(std::int64_t count, double seconds, std::int64_t max_piece, const Record& record) {
    if (count == 0) return;
    const double room_seconds = static_cast<double>(resources_.abilities.submission_microseconds) / 1e6;
    const double pieces = std::clamp(std::ceil(seconds / room_seconds), 1.0, static_cast<double>(count));
    const std::int64_t length = std::min(max_piece, ceil_div(count, static_cast<std::int64_t>(pieces)));
    for (std::int64_t first = 0; first < count; first += length) {
      const std::int64_t piece = std::min(length, count - first);
      const double piece_seconds = seconds * static_cast<double>(piece) / static_cast<double>(count);
      if (open_.seconds > 0 && open_.seconds + piece_seconds > room_seconds) submit();
      record(first, piece);
      open_.seconds += piece_seconds;
    }
  }

  static BufferPlace place_in(Heap& heap, const Extent& extent) {
    const std::optional<BufferPlace> place = heap.find(extent.address, extent.size_bytes);
    ensure(place.has_value(), "a copy on Vulkan names memory that the device does not know");
    return *place;
  }

  void copy(Heap& to_heap, Address to, Heap& from_heap, Address from, std::size_t size_bytes) {
    if (size_bytes == 0) return;
    const Extent read{from, size_bytes};
    const Extent written{to, size_bytes};
    const BufferPlace source = place_in(from_heap, read);
    const BufferPlace destination = place_in(to_heap, written);
    const Footprint footprint{{&read, 1}, {&written, 1}};
    commands_for(&footprint);
    const auto count = static_cast<std::int64_t>(size_bytes);
    record_in_pieces(count, slowest_copy_seconds(size_bytes), count, [&](std::int64_t first, std::int64_t piece) {
      const auto offset_bytes = static_cast<VkDeviceSize>(first);
      const VkBufferCopy region{source.offset_bytes + offset_bytes, destination.offset_bytes + offset_bytes,
                                static_cast<VkDeviceSize>(piece)};
      vk()->CmdCopyBuffer(commands(), source.buffer, destination.buffer, 1, &region);
    });
  }

  /// Writes the argument words that do not fit in the push constants to device memory, and returns their location.
  Extent write_overflow(std::span<const std::uint32_t> words) {
    if (words.size_bytes() > overflow_ring_bytes) fail<DeviceError>("vulkan: a kernel has too many arguments");
    if (overflow_ring_ == 0) overflow_ring_ = resources_.device_memory.allocate(overflow_ring_bytes);
    if (overflow_ring_ == 0) fail<MemoryError>("vulkan: there is no memory for a kernel's arguments");
    if (overflow_offset_bytes_ + words.size_bytes() > overflow_ring_bytes) overflow_offset_bytes_ = 0;
    const Extent written{overflow_ring_ + overflow_offset_bytes_, words.size_bytes()};
    overflow_offset_bytes_ += (words.size_bytes() + 15) / 16 * 16;
    const BufferPlace place = place_in(resources_.device_memory, written);
    const Footprint footprint{{}, {&written, 1}};
    vk()->CmdUpdateBuffer(commands_for(&footprint), place.buffer, place.offset_bytes, words.size_bytes(), words.data());
    return written;
  }

  void dispatch(const Pipeline& pipeline, std::int64_t group_count, std::span<const std::uint64_t> arguments,
                const Footprint* footprint) {
    if (group_count > std::numeric_limits<std::int32_t>::max())
      fail<DeviceError>("vulkan: a kernel needs {} groups, and the limit is 2^31 - 1", group_count);
    const std::lock_guard lock(mutex_);
    const ArgumentLayout& layout = pipeline.arguments;
    arguments_.assign(arguments.begin(), arguments.end());
    if (resources_.loop_alarm != 0) arguments_.push_back(resources_.loop_alarm);
    layout.pack(arguments_, words_);
    const double seconds =
        footprint != nullptr ? slowest_kernel_seconds(gpu_.physical(), footprint->cost, pipeline.uses_float64) : 0;
    std::vector<Extent> reads;
    Footprint with_overflow;
    if (layout.overflows()) {
      const Extent overflow = write_overflow(std::span(words_).subspan(layout.pushed_count()));
      words_.resize(layout.pushed_count());
      words_.push_back(static_cast<std::uint32_t>(overflow.address));
      words_.push_back(static_cast<std::uint32_t>(overflow.address >> 32));
      if (footprint != nullptr) {
        reads.assign(footprint->reads.begin(), footprint->reads.end());
        reads.push_back(overflow);
        with_overflow = {reads, footprint->writes};
        footprint = &with_overflow;
      }
    }

    commands_for(footprint);
    record_in_pieces(
        group_count, seconds, resources_.abilities.group_count, [&](std::int64_t first, std::int64_t groups) {
          VkCommandBuffer open = commands();
          if (bound_ != pipeline.code->get()) {
            bound_ = pipeline.code->get();
            open_.held.push_back(pipeline.code);
            vk()->CmdBindPipeline(open, VK_PIPELINE_BIND_POINT_COMPUTE, bound_);
          }
          words_[0] = static_cast<std::uint32_t>(first);
          vk()->CmdPushConstants(open, pipeline.layout, VK_SHADER_STAGE_COMPUTE_BIT, 0,
                                 static_cast<std::uint32_t>(std::span(words_).size_bytes()), words_.data());
          vk()->CmdDispatch(open, static_cast<std::uint32_t>(groups), 1, 1);
        });
  }

  const QueueResources resources_;
  Gpu& gpu_;
  Engine& engine_;
  const std::shared_ptr<const Timeline> timeline_;
  std::mutex mutex_;
  /// Declared before the pool, because the objects that a command buffer refers to must outlive it.
  std::deque<Batch> submitted_;
  Batch open_;
  Owned<VkCommandPool> pool_;
  std::vector<VkCommandBuffer> idle_;
  std::uint64_t submitted_value_ = 0;
  Hazards hazards_;

  // The semaphores that the open batch waits for, and their values.
  std::vector<VkSemaphore> awaited_;
  std::vector<std::uint64_t> awaited_values_;
  VkPipeline bound_ = VK_NULL_HANDLE;
  bool has_downloaded_ = false;

  std::vector<std::uint64_t> arguments_;
  std::vector<std::uint32_t> words_;
  Address overflow_ring_ = 0;
  std::size_t overflow_offset_bytes_ = 0;
};

}  // namespace

std::unique_ptr<runtime::Queue> make_queue(const QueueResources& resources, runtime::QueueUse use) {
  return std::make_unique<VulkanQueue>(resources, use);
}

}  // namespace tenure::vulkan
