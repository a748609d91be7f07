#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <string>

namespace tenure::test {

/// Named numbers that a process hands back. Names hold no spaces.
using Report = std::map<std::string, std::int64_t>;

/// Runs part of a test in a new process, for what is read or cached once a process. The program is started again with
/// only the current test; when that reaches this constructor, it does the work and exits. So a test has one of these
/// at most, and does nothing costly before it.
class NewProcess {
 public:
  explicit NewProcess(const std::function<Report()>& work);
  NewProcess(const NewProcess&) = delete;
  NewProcess& operator=(const NewProcess&) = delete;
  ~NewProcess();

  /// The first run has an empty kernel cache, and later ones find what earlier ones left there. Throws, with the
  /// process's output, if the work throws or has a failed assertion.
  Report run(std::map<std::string, std::string> variables = {}) const;

 private:
  std::filesystem::path folder_;
};

}  // namespace tenure::test
