#pragma once

#include "ops/support.hpp"
#include "tenure/sharing.hpp"

namespace tenure::ops {

/// Keeps an evaluated node, which is no view, from being freed or overwritten while another library uses its memory.
class Loan {
 public:
  Loan(graph::NodePtr node, bool frozen);
  Loan(const Loan&) = delete;
  Loan& operator=(const Loan&) = delete;
  ~Loan();

 private:
  graph::NodePtr node_;
  bool frozen_;
};

/// Describes an evaluated tensor, and orders the borrower's stream after its work.
SharedMemory lent(const Tensor& x, std::shared_ptr<const Loan> loan, const ShareOptions& options);

}  // namespace tenure::ops
