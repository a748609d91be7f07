#pragma once

#include "backends/pjrt/client.hpp"
#include "backends/pjrt/completion.hpp"
#include "runtime/device_array.hpp"

// Wraps a PJRT buffer as the runtime's DeviceArray, with uploads, downloads and copies.

namespace tenure::pjrt {

/// Owns one of the plugin's buffers.
class Array final : public runtime::DeviceArray {
 public:
  using Ptr = std::shared_ptr<const Array>;

  /// Takes ownership of `handle`. `made` completes when the buffer has been filled; by default the plugin's ready event
  /// is used.
  Array(const Client& client, abi::Buffer* handle, TensorType type, CompletionPtr made = nullptr);
  Array(const Array&) = delete;
  Array& operator=(const Array&) = delete;
  ~Array() override;

  /// `bytes` may be freed or changed as soon as this returns.
  static Ptr from_host(const Client& client, abi::Memory* memory, const TensorType& type, const void* bytes);
  /// Copies to another memory of the same client. Returns null if the array is already there.
  Ptr copy_to(abi::Memory* memory) const;

  const Client& client() const { return client_; }
  abi::Buffer* handle() const { return handle_; }
  const TensorType& type() const { return type_; }

  bool is_ready() const override { return made_->is_done(); }
  void wait() const override;
  void read(std::size_t offset_bytes, std::span<std::byte> destination) const override;
  PluginBufferInfo info() const override;

 private:
  void read_whole(std::span<std::byte> destination) const;
  /// Returns false if the plugin cannot read a part of the buffer.
  bool read_part(std::size_t offset_bytes, std::span<std::byte> destination) const;
  void add_layout(PluginBufferInfo& info) const;

  const Client& client_;
  abi::Buffer* const handle_;
  const TensorType type_;
  const CompletionPtr made_;
};

}  // namespace tenure::pjrt
