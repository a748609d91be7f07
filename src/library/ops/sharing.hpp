#pragma once

#include "library/ops/support.hpp"
#include "tenure/detail/shared_memory.hpp"
#include "tenure/sharing.hpp"

// Lends a tensor's memory to another library, and orders that library's work with Tenure's.

namespace tenure::ops {

/// Keeps an evaluated node, which is no view, from being freed or overwritten while another library uses its memory.
class Loan {
 public:
  Loan(graph::NodePtr node, runtime::BufferPtr buffer);
  Loan(const Loan&) = delete;
  Loan& operator=(const Loan&) = delete;
  ~Loan();

  /// Makes the current stream wait for all earlier uses of the buffer, and then makes the borrower's stream `other`
  /// wait for the current one.
  void hand_over(std::optional<std::uintptr_t> other) const;

 private:
  graph::NodePtr node_;
  runtime::BufferPtr buffer_;
};

/// Has the buffer's next use wait for what other libraries have queued on the device. This calls no driver.
void note_others_work(runtime::Context& context, const runtime::Buffer& buffer);

/// Describes an evaluated tensor, and orders the borrower's stream after its work.
SharedMemory lent(const Tensor& x, std::shared_ptr<const Loan> loan, const ShareOptions& options);

}  // namespace tenure::ops
