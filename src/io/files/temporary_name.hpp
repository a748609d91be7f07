#pragma once

#include <array>
#include <functional>

namespace tenure::io {

/// A random name in a folder, which is removed again unless it is renamed: by the destructor, or by `abandon_saves`.
/// A folder of that name is removed with all that is in it.
class TemporaryName {
 public:
  using Text = std::array<char, 32>;

  /// The folder's descriptor must outlive this.
  explicit TemporaryName(int folder);
  TemporaryName(const TemporaryName&) = delete;
  TemporaryName& operator=(const TemporaryName&) = delete;
  ~TemporaryName();

  const char* c_str() const { return text_.data(); }
  bool exists() const { return exists_; }

  /// `make` is the system call that gives a file this name, and says whether it did. If not, `errno` says why.
  bool create(const std::function<bool()>& make);
  /// Runs `move`, which changes what has this name, unless `abandon_saves` has begun. That waits for it meanwhile.
  bool change(const std::function<bool()>& move);
  /// After the file was renamed.
  void forget();

 private:
  struct Record;
  friend void remove_temporary_names() noexcept;

  static Record* claim_record();

  int folder_;
  Text text_{};
  bool exists_ = false;
  Record* record_ = nullptr;
};

/// Safe in a signal handler. No name can be created afterwards.
void remove_temporary_names() noexcept;
bool are_saves_abandoned();

}  // namespace tenure::io
