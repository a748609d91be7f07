#include "backends/vulkan/allocation.hpp"

#include <algorithm>
#include <bit>
#include <limits>

#include "backends/vulkan/timeline.hpp"
#include "base/constants.hpp"
#include "base/error.hpp"

namespace tenure::vulkan {
namespace {

constexpr VkExternalMemoryHandleTypeFlagBits host_pages = VK_EXTERNAL_MEMORY_HANDLE_TYPE_HOST_ALLOCATION_BIT_EXT;
constexpr VkMemoryPropertyFlags host_readable =
    VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
constexpr std::size_t max_sparse_piece_bytes = std::size_t{1} << 30;

/// Scores a memory type for a space: higher is better, and negative means unusable.
int memory_type_score(VkMemoryPropertyFlags flags, MemorySpace space) {
  constexpr VkMemoryPropertyFlags plain = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT | VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT |
                                          VK_MEMORY_PROPERTY_HOST_COHERENT_BIT | VK_MEMORY_PROPERTY_HOST_CACHED_BIT;
  const auto has = [&](VkMemoryPropertyFlags wanted) { return (flags & wanted) == wanted; };
  if ((flags & ~plain) != 0) return -1;
  if (space == MemorySpace::Device) {
    // Prefer memory that is not host-visible: on a discrete GPU the visible part may be a small window.
    return !has(VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT) ? -1 : has(VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT) ? 0 : 1;
  }
  if (!has(host_readable)) return -1;
  // The host reads uncached memory very slowly.
  return (has(VK_MEMORY_PROPERTY_HOST_CACHED_BIT) ? 2 : 0) + (has(VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT) ? 0 : 1);
}

}  // namespace

Allocator::Allocator(Gpu& gpu, const Abilities& abilities)
    : gpu_(gpu),
      max_plain_bytes_(static_cast<std::size_t>(abilities.allocation_bytes)),
      max_allocations_(abilities.allocation_count),
      has_sparse_binding_(abilities.sparse_binding != 0 && gpu.sparse_engine() != nullptr) {
  auto properties = blank<VkPhysicalDeviceMemoryProperties2>(VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_PROPERTIES_2);
  vk()->GetPhysicalDeviceMemoryProperties2(gpu.physical().handle, &properties);
  types_ = properties.memoryProperties;
  heap_ = types_.memoryTypes[type_for(MemorySpace::Device, ~0U).value_or(0)].heapIndex;
}

std::size_t Allocator::max_shared_block_bytes() const {
  const std::size_t share_bytes = std::bit_ceil(2 * heap_bytes() / static_cast<std::uint64_t>(max_allocations_));
  return std::max(mebibyte, std::min({share_bytes, 64 * mebibyte, std::bit_floor(max_plain_bytes_) / 8}));
}

std::uint64_t Allocator::free_bytes() const {
  if (!gpu_.physical().reports_budget) return heap_bytes();
  auto properties = blank<VkPhysicalDeviceMemoryProperties2>(VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_PROPERTIES_2);
  auto budget =
      blank<VkPhysicalDeviceMemoryBudgetPropertiesEXT>(VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_BUDGET_PROPERTIES_EXT);
  chain(properties, budget);
  vk()->GetPhysicalDeviceMemoryProperties2(gpu_.physical().handle, &properties);
  return budget.heapBudget[heap_] - std::min(budget.heapBudget[heap_], budget.heapUsage[heap_]);
}

bool Allocator::is_host_visible(MemorySpace space) const {
  return (types_.memoryTypes[type_for(space, ~0U).value_or(0)].propertyFlags & host_readable) == host_readable;
}

std::optional<std::uint32_t> Allocator::type_for(MemorySpace space, std::uint32_t type_bits) const {
  std::optional<std::uint32_t> best;
  int best_merit = -1;
  for (std::uint32_t type = 0; type < types_.memoryTypeCount; ++type) {
    const int merit =
        (type_bits >> type & 1) != 0 ? memory_type_score(types_.memoryTypes[type].propertyFlags, space) : -1;
    if (merit <= best_merit) continue;
    best = type;
    best_merit = merit;
  }
  return best;
}

std::unique_ptr<Allocation> Allocator::make_buffer(MemorySpace space, std::size_t size_bytes, VkBufferCreateFlags flags,
                                                   const void* extension) const {
  auto info = blank<VkBufferCreateInfo>(VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO);
  info.pNext = extension;
  info.flags = flags;
  info.size = size_bytes;
  info.usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT;
  if (space == MemorySpace::Device)
    info.usage |= VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT;
  info.sharingMode = gpu_.families().size() > 1 ? VK_SHARING_MODE_CONCURRENT : VK_SHARING_MODE_EXCLUSIVE;
  info.queueFamilyIndexCount = gpu_.families().size();
  info.pQueueFamilyIndices = gpu_.families().data();
  Allocation allocation{{}, {}, {gpu_.handle(), vk()->DestroyBuffer}, 0, size_bytes};
  if (allocation.buffer.create(vk()->CreateBuffer, info) != VK_SUCCESS) return nullptr;
  return std::make_unique<Allocation>(std::move(allocation));
}

VkMemoryRequirements Allocator::requirements_of(const Allocation& allocation) const {
  VkMemoryRequirements requirements{};
  vk()->GetBufferMemoryRequirements(gpu_.handle(), allocation.buffer.get(), &requirements);
  return requirements;
}

bool Allocator::add_memory(Allocation& allocation, MemorySpace space, const VkMemoryRequirements& requirements,
                           const VkImportMemoryHostPointerInfoEXT* imported) {
  const std::optional<std::uint32_t> type =
      type_for(imported != nullptr ? MemorySpace::PinnedHost : space, requirements.memoryTypeBits);
  if (!type || requirements.size > types_.memoryHeaps[types_.memoryTypes[*type].heapIndex].size) return false;
  allocation.permits.emplace_back(&allocations_, [](std::atomic<std::int64_t>* count) { --*count; });
  // Imports may use only half of the allowed allocations. They can fall back to staged copies, while other memory has
  // no fallback.
  if (++allocations_ > (imported != nullptr ? max_allocations_ / 2 : max_allocations_)) return false;
  allocation.is_host_visible = (types_.memoryTypes[*type].propertyFlags & host_readable) == host_readable;
  VkMemoryAllocateInfo info{VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, imported, requirements.size, *type};
  auto flags = blank<VkMemoryAllocateFlagsInfo>(VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO);
  flags.flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT;
  if (space == MemorySpace::Device) chain(info, flags);
  return allocation.memories.emplace_back(gpu_.handle(), vk()->FreeMemory).create(vk()->AllocateMemory, info) ==
         VK_SUCCESS;
}

bool Allocator::bind_sparsely(Allocation& allocation) {
  const VkMemoryRequirements whole = requirements_of(allocation);
  const VkDeviceSize piece_bytes = std::bit_floor(std::min(max_plain_bytes_, max_sparse_piece_bytes));
  std::vector<VkSparseMemoryBind> pieces;
  for (VkDeviceSize offset_bytes = 0; offset_bytes < whole.size; offset_bytes += piece_bytes) {
    VkMemoryRequirements piece = whole;
    piece.size = std::min(piece_bytes, whole.size - offset_bytes);
    if (!add_memory(allocation, MemorySpace::Device, piece)) return false;
    pieces.push_back({offset_bytes, piece.size, allocation.memories.back().get(), 0, 0});
  }

  const Timeline timeline(gpu_);
  VkSemaphore semaphore = timeline.handle();
  const std::uint64_t bound = 1;
  const VkTimelineSemaphoreSubmitInfo values{
      VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO, nullptr, 0, nullptr, 1, &bound};
  const VkSparseBufferMemoryBindInfo binding{allocation.buffer.get(), static_cast<std::uint32_t>(pieces.size()),
                                             pieces.data()};
  auto info = blank<VkBindSparseInfo>(VK_STRUCTURE_TYPE_BIND_SPARSE_INFO);
  info.pNext = &values;
  info.bufferBindCount = 1;
  info.pBufferBinds = &binding;
  info.signalSemaphoreCount = 1;
  info.pSignalSemaphores = &semaphore;
  const VkResult result = gpu_.submit(*gpu_.sparse_engine(), vk()->QueueBindSparse, info);
  if (is_out_of_memory(result)) return false;
  gpu_.check_work(result, "bind sparse memory");
  timeline.wait(bound);
  return true;
}

runtime::Address Allocator::device_address_of(const Allocation& allocation) const {
  const VkBufferDeviceAddressInfo info{VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO, nullptr, allocation.buffer.get()};
  return vk()->GetBufferDeviceAddress(gpu_.handle(), &info);
}

std::byte* Allocator::host_view_of(Allocation& allocation) const {
  if (allocation.host_view == nullptr && allocation.is_host_visible && allocation.memories.size() == 1) {
    void* pointer = nullptr;
    check(vk()->MapMemory(gpu_.handle(), allocation.memories[0].get(), 0, VK_WHOLE_SIZE, 0, &pointer), "map memory");
    allocation.host_view = static_cast<std::byte*>(pointer);
  }
  return allocation.host_view;
}

std::uint64_t Allocator::max_buffer_bytes() const {
  const std::uint64_t sparse_bytes = has_sparse_binding_ ? gpu_.physical().properties.limits.sparseAddressSpaceSize : 0;
  return std::min(gpu_.physical().max_buffer_bytes, std::max<std::uint64_t>(max_plain_bytes_, sparse_bytes));
}

std::unique_ptr<Allocation> Allocator::allocate(MemorySpace space, std::size_t size_bytes) {
  const bool is_sparse = size_bytes > max_plain_bytes_;
  const auto check_within = [&](std::uint64_t limit_bytes, std::string_view what, std::string_view name) {
    if (size_bytes <= limit_bytes) return;
    fail<MemoryError>("vulkan: a block of {} bytes, with its padding, is needed, but {} is limited to {} ({})",
                      size_bytes, what, format_bytes(static_cast<double>(limit_bytes)), name);
  };
  check_within(gpu_.physical().max_buffer_bytes, "one buffer", "maxBufferSize");
  if (space != MemorySpace::Device) check_within(max_plain_bytes_, "pinned memory", "maxMemoryAllocationSize");
  if (!has_sparse_binding_)
    check_within(max_plain_bytes_, "the device has no sparse binding, and one allocation", "maxMemoryAllocationSize");
  if (is_sparse)
    check_within(gpu_.physical().properties.limits.sparseAddressSpaceSize, "sparse memory", "sparseAddressSpaceSize");
  std::unique_ptr<Allocation> allocation =
      make_buffer(space, size_bytes, is_sparse ? VK_BUFFER_CREATE_SPARSE_BINDING_BIT : 0);
  if (!allocation) return nullptr;
  if (is_sparse) {
    if (!bind_sparsely(*allocation)) return nullptr;
  } else {
    if (!add_memory(*allocation, space, requirements_of(*allocation))) return nullptr;
    check(vk()->BindBufferMemory(gpu_.handle(), allocation->buffer.get(), allocation->memories[0].get(), 0),
          "bind memory");
  }
  allocation->address = space == MemorySpace::Device ? device_address_of(*allocation)
                                                     : reinterpret_cast<runtime::Address>(host_view_of(*allocation));
  return allocation;
}

std::unique_ptr<Allocation> Allocator::import(MemorySpace space, std::span<std::byte> pages) {
  auto offered = blank<VkMemoryHostPointerPropertiesEXT>(VK_STRUCTURE_TYPE_MEMORY_HOST_POINTER_PROPERTIES_EXT);
  if (vk()->GetMemoryHostPointerPropertiesEXT(gpu_.handle(), host_pages, pages.data(), &offered) != VK_SUCCESS)
    return nullptr;
  const VkExternalMemoryBufferCreateInfo external{VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_BUFFER_CREATE_INFO, nullptr,
                                                  host_pages};
  std::unique_ptr<Allocation> allocation = make_buffer(space, pages.size(), 0, &external);
  if (!allocation) return nullptr;
  VkMemoryRequirements requirements = requirements_of(*allocation);
  requirements.memoryTypeBits &= offered.memoryTypeBits;
  const VkImportMemoryHostPointerInfoEXT source{VK_STRUCTURE_TYPE_IMPORT_MEMORY_HOST_POINTER_INFO_EXT, nullptr,
                                                host_pages, pages.data()};
  if (requirements.size != pages.size() || !add_memory(*allocation, space, requirements, &source) ||
      vk()->BindBufferMemory(gpu_.handle(), allocation->buffer.get(), allocation->memories[0].get(), 0) != VK_SUCCESS) {
    return nullptr;
  }
  allocation->host_view = pages.data();
  allocation->address =
      space == MemorySpace::Device ? device_address_of(*allocation) : reinterpret_cast<runtime::Address>(pages.data());
  return allocation;
}

}  // namespace tenure::vulkan
