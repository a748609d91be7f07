#include "io/files/temporary_name.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <random>
#include <utility>

#include "base/format.hpp"

namespace tenure::io {

/// What a signal handler sees of a name. Records are reused and never freed, so that it needs no lock.
struct TemporaryName::Record {
  enum class State : std::uint8_t { Free, Creating, Named };

  std::atomic<State> state = State::Creating;
  /// A forked child has its parent's records.
  std::atomic<pid_t> process = 0;
  int folder = -1;
  Text text{};
  Record* next = nullptr;

  static inline std::atomic<Record*> first = nullptr;
};

namespace {

std::atomic<bool> is_abandoned = false;

/// Blocks signals on this thread. A handler waits for a name that is being created, so it must not run on the thread
/// that creates it.
class SignalsHeld {
 public:
  SignalsHeld() {
    sigset_t all;
    sigfillset(&all);
    ::pthread_sigmask(SIG_BLOCK, &all, &before_);
  }
  SignalsHeld(const SignalsHeld&) = delete;
  SignalsHeld& operator=(const SignalsHeld&) = delete;
  ~SignalsHeld() { ::pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

 private:
  sigset_t before_{};
};

/// Follows no link. It only makes system calls, and so is safe in a signal handler.
void remove_tree(int parent, const char* name) noexcept {
  if (::unlinkat(parent, name, 0) == 0 || errno == ENOENT) return;
  // Removing entries may make a listing pass over others, and other threads may still be adding some.
  constexpr int max_rounds = 3;
  for (int round = 0; round < max_rounds && ::unlinkat(parent, name, AT_REMOVEDIR) != 0; ++round) {
    const int folder = ::openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (folder < 0) return;
    alignas(dirent64) std::array<char, 1024> entries{};
    for (long size_bytes = 0;
         (size_bytes = ::syscall(SYS_getdents64, folder, entries.data(), entries.size() - sizeof(dirent64))) > 0;) {
      for (const char* next = entries.data(); next < entries.data() + size_bytes;) {
        const auto* entry = reinterpret_cast<const dirent64*>(next);
        const auto* own = static_cast<const char*>(entry->d_name);
        if (std::strcmp(own, ".") != 0 && std::strcmp(own, "..") != 0) remove_tree(folder, own);
        next += entry->d_reclen;
      }
    }
    ::close(folder);
  }
}

}  // namespace

TemporaryName::TemporaryName(int folder) : folder_(folder) {
  // It does not include the file's own name, which may already be as long as a name can be.
  std::random_device random;
  formatted(".tenure-{:08x}{:08x}.tmp", random(), random()).copy(text_.data(), text_.size() - 1);
}

TemporaryName::~TemporaryName() {
  if (exists_) remove_tree(folder_, c_str());
  forget();
}

TemporaryName::Record* TemporaryName::claim_record() {
  for (Record* record = Record::first; record != nullptr; record = record->next) {
    auto free = Record::State::Free;
    if (record->state.compare_exchange_strong(free, Record::State::Creating)) return record;
  }
  auto* record = new Record();
  record->next = Record::first;
  while (!Record::first.compare_exchange_weak(record->next, record)) {
  }
  return record;
}

bool TemporaryName::create(const std::function<bool()>& make) {
  const SignalsHeld held;
  record_ = claim_record();
  record_->process = ::getpid();
  record_->folder = folder_;
  record_->text = text_;
  // A signal handler either sees this record, or has already set `is_abandoned`.
  errno = EINTR;
  exists_ = !is_abandoned && make();
  exists_ ? record_->state.store(Record::State::Named) : forget();
  return exists_;
}

bool TemporaryName::change(const std::function<bool()>& move) {
  const SignalsHeld held;
  record_->state = Record::State::Creating;
  errno = EINTR;
  const bool is_moved = !is_abandoned && move();
  record_->state = Record::State::Named;
  return is_moved;
}

void TemporaryName::forget() {
  exists_ = false;
  if (record_ != nullptr) std::exchange(record_, nullptr)->state = Record::State::Free;
}

void remove_temporary_names() noexcept {
  using Record = TemporaryName::Record;
  const int interrupted_errno = errno;
  is_abandoned = true;
  for (const Record* record = Record::first; record != nullptr; record = record->next) {
    if (record->process != ::getpid()) continue;
    while (record->state == Record::State::Creating) {
    }
    if (record->state == Record::State::Named) remove_tree(record->folder, record->text.data());
  }
  errno = interrupted_errno;
}

bool are_saves_abandoned() { return is_abandoned; }

}  // namespace tenure::io
