#pragma once

#include <memory>
#include <span>

#include "tenure/buffer.hpp"
#include "tenure/pjrt.hpp"

// The interface to a device whose memory has no addresses, such as a PJRT plugin. The device allocates whole arrays
// itself, and they are immutable.

namespace tenure::runtime {

using pjrt::TensorType;

class Stream;

class DeviceArray {
 public:
  virtual ~DeviceArray() = default;

  /// Whether the work that makes it has ended.
  virtual bool is_ready() const = 0;
  /// Throws if that work failed.
  virtual void wait() const = 0;
  /// Some of its bytes, in row-major order.
  virtual void read(std::size_t offset_bytes, std::span<std::byte> destination) const = 0;
  virtual PluginBufferInfo info() const = 0;
};

using ArrayPtr = std::shared_ptr<const DeviceArray>;

/// A compiled function of arrays. Its methods match `pjrt::Executable`, but `serialize` gives the device's raw bytes,
/// without Tenure's header.
class ArrayProgram {
 public:
  virtual ~ArrayProgram() = default;

  virtual const std::optional<std::vector<TensorType>>& parameters() const = 0;
  virtual const std::vector<TensorType>& outputs() const = 0;
  virtual pjrt::NamedValues cost_analysis() const = 0;
  virtual std::string serialize() const = 0;
};

using ArrayProgramPtr = std::shared_ptr<const ArrayProgram>;

struct StoreUse {
  std::int64_t bytes = 0;
  std::int64_t peak_bytes = 0;
  std::int64_t limit_bytes = 0;
};

class ArrayStore {
 public:
  virtual ~ArrayStore() = default;

  /// The caller may reuse `bytes` as soon as this returns.
  virtual ArrayPtr upload(const TensorType& type, std::span<const std::byte> bytes) = 0;
  /// Copies an array from device to device. Null if its type is not `type`, or if the copy would have to go through the
  /// host.
  virtual ArrayPtr copy(const DeviceArray& source, const TensorType& type) = 0;
  /// These two take a user's StableHLO, and what a program's `serialize` gave.
  virtual ArrayProgramPtr compile_program(std::string_view code) = 0;
  virtual ArrayProgramPtr load_program(std::string_view bytes) = 0;
  /// Queues the program on the stream; call it inside a Submission. No argument is modified.
  virtual std::vector<ArrayPtr> run_program(Stream& stream, const ArrayProgram& program,
                                            const std::vector<ArrayPtr>& arguments) = 0;
  /// The memory use that the device reports, with zero for figures that it does not.
  virtual StoreUse use() const = 0;
  /// Whether the device preserves subnormals. It runs a small program, and throws DeviceError if the result is wrong.
  virtual bool probe_keeps_subnormals() = 0;
};

}  // namespace tenure::runtime
