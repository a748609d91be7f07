#include <csignal>

#include "tenure/detail/process.hpp"
#include "tenure/io.hpp"

namespace tenure {
namespace {

void end_by_signal(int number) {
  abandon_saves();
  std::signal(number, SIG_DFL);
  std::raise(number);
}

}  // namespace

void prepare_signals() {
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  for (const int number : {SIGHUP, SIGINT, SIGQUIT, SIGTERM}) {
    struct sigaction action {};
    if (::sigaction(number, nullptr, &action) != 0 || action.sa_handler == SIG_IGN) continue;
    action.sa_handler = end_by_signal;
    ::sigaction(number, &action, nullptr);
  }
}

}  // namespace tenure
