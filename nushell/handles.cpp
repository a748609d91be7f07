#include "handles.hpp"

#include <random>

namespace tenure::nushell {
namespace {

std::string random_mark() {
  std::random_device source;
  std::string mark(12, '\0');
  for (char& byte : mark) byte = static_cast<char>(source());
  return mark;
}

}  // namespace

Handles::Handles(Outbox& outbox) : outbox_(outbox), process_mark_(random_mark()) {}

std::string Handles::add(const HeldTensor& tensor) {
  const std::lock_guard lock(mutex_);
  std::string handle = process_mark_ + std::to_string(next_number_++);
  tensors_.emplace(handle, tensor);
  if (tensors_.size() == 1) keep_running(true);
  return handle;
}

HeldTensor Handles::find(const std::string& handle, Span span) const {
  if (!handle.starts_with(process_mark_)) {
    throw Failure("this tensor belongs to an earlier process of the plugin", span, "its data ended with that process",
                  "make or load it again");
  }
  const std::lock_guard lock(mutex_);
  const auto found = tensors_.find(handle);
  if (found == tensors_.end()) throw Failure("this tensor has been freed", span, "no longer alive");
  return found->second;
}

void Handles::remove(const std::string& handle) {
  // Declared before the lock, so that the memory is freed after that is released.
  decltype(tensors_)::node_type removed;
  const std::lock_guard lock(mutex_);
  removed = tensors_.extract(handle);
  if (removed && tensors_.empty()) keep_running(false);
}

std::size_t Handles::count() const {
  const std::lock_guard lock(mutex_);
  return tensors_.size();
}

// Called under the lock, so that the shell hears of the changes in their order.
void Handles::keep_running(bool is_needed) {
  outbox_.send(Packer().variant("Option").variant("GcDisabled").boolean(is_needed).take());
}

}  // namespace tenure::nushell
