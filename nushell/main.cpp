#include <fcntl.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <string_view>

#include "server.hpp"
#include "tenure/detail/process.hpp"
#include "tenure/detail/text.hpp"
#include "tenure/io.hpp"
#include "wire/handshake.hpp"

namespace tenure::nushell {
namespace {

constexpr int error_status = 2;
constexpr const char* usage = R"(nu_plugin_tenure is a plugin for Nushell, which starts it. In Nushell, run:

  plugin add PATH/TO/nu_plugin_tenure
  plugin use tenure
  help tenure
)";

/// Drivers and their layers print to stdout, which would corrupt the messages. From here on that goes to stderr.
int take_stdout() {
  const int descriptor = ::fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  ::dup2(STDERR_FILENO, STDOUT_FILENO);
  return descriptor;
}

int run_plugin() {
  // Ctrl-C raises no signal: it comes as a message, since the shell starts a plugin in its own process group.
  prepare_signals();
  // Each command asks the shell for it, so the value from the plugin's start must not linger as the library's default.
  ::unsetenv("TENURE_DEVICE");
  Inbox inbox(STDIN_FILENO);
  Outbox outbox(take_stdout());
  try {
    shake_hands(inbox, outbox);
    serve(inbox, outbox);
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "nu_plugin_tenure: error: %s\n", printable(error.what()).c_str());
    return error_status;
  }
}

}  // namespace
}  // namespace tenure::nushell

int main(int argc, char** argv) {
  const std::string_view argument = argc == 2 ? argv[1] : "";
  if (argument == "--stdio") return tenure::nushell::run_plugin();
  const bool asks_for_help = argument == "--help" || argument == "-h";
  std::fputs(tenure::nushell::usage, asks_for_help ? stdout : stderr);
  return asks_for_help ? 0 : tenure::nushell::error_status;
}
