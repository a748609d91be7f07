#include "support/new_process.hpp"

#include <fcntl.h>
#include <gtest/gtest.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <fstream>
#include <iterator>
#include <stdexcept>
#include <system_error>
#include <vector>

namespace tenure::test {
namespace {

/// Set only in the new process: where it writes its report.
constexpr const char* report_variable = "TENURE_TEST_REPORT";

std::vector<char*> c_strings(std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (std::string& text : strings) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

std::vector<std::string> environment_with(std::map<std::string, std::string> variables) {
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string text = *entry;
    const std::size_t equals = text.find('=');
    // GoogleTest's own settings could shard the one test away, or overwrite this run's results.
    if (!text.starts_with("GTEST_")) variables.try_emplace(text.substr(0, equals), text.substr(equals + 1));
  }
  std::vector<std::string> entries;
  entries.reserve(variables.size());
  for (const auto& [name, value] : variables) entries.push_back(std::string(name).append("=").append(value));
  return entries;
}

/// Returns the wait status.
int run_current_test(std::vector<std::string> environment, const std::filesystem::path& log) {
  const testing::TestInfo& test = *testing::UnitTest::GetInstance()->current_test_info();
  std::vector<std::string> arguments = {std::filesystem::read_symlink("/proc/self/exe"),
                                        std::string("--gtest_filter=") + test.test_suite_name() + "." + test.name()};
#ifdef TENURE_TEST_EMULATOR
  // The host's kernel cannot start a program for another processor.
  arguments.insert(arguments.begin(), TENURE_TEST_EMULATOR);
#endif
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, log.c_str(), O_WRONLY | O_CREAT | O_TRUNC, 0600);
  posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
  pid_t child = 0;
  const int error = posix_spawn(&child, arguments[0].c_str(), &actions, nullptr, c_strings(arguments).data(),
                                c_strings(environment).data());
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw std::system_error(error, std::generic_category(), "posix_spawn");
  int status = 0;
  if (waitpid(child, &status, 0) != child) throw std::system_error(errno, std::generic_category(), "waitpid");
  return status;
}

}  // namespace

NewProcess::NewProcess(const std::function<Report()>& work) {
  if (const char* path = std::getenv(report_variable)) {
    const Report report = work();
    std::ofstream file(path);
    for (const auto& [name, value] : report) file << name << ' ' << value << '\n';
    file.close();
    std::exit(testing::Test::HasFailure() ? EXIT_FAILURE : EXIT_SUCCESS);
  }
  std::string pattern = std::filesystem::temp_directory_path() / "tenure-test-XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr) throw std::system_error(errno, std::generic_category(), "mkdtemp");
  folder_ = pattern;
}

NewProcess::~NewProcess() {
  std::error_code ignored;
  std::filesystem::remove_all(folder_, ignored);
}

Report NewProcess::run(std::map<std::string, std::string> variables) const {
  const std::filesystem::path report_path = folder_ / "report";
  const std::filesystem::path log_path = folder_ / "log";
  std::filesystem::remove(report_path);
  variables[report_variable] = report_path;
  variables["TENURE_CACHE_DIR"] = folder_ / "cache";
  const int status = run_current_test(environment_with(std::move(variables)), log_path);

  Report report;
  std::ifstream file(report_path);
  for (std::string name; file >> name;) file >> report[name];
  if (status != 0 || report.empty()) {
    std::ifstream log(log_path);
    throw std::runtime_error("the new process ended with wait status " + std::to_string(status) + ":\n" +
                             std::string(std::istreambuf_iterator<char>(log), {}));
  }
  return report;
}

}  // namespace tenure::test
