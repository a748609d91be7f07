#include <exception>
#include <new>
#include <string>

#include "commands.hpp"
#include "output.hpp"
#include "tenure/program.hpp"

namespace tenure::cli {
namespace {

constexpr int status_error = 2;

/// A message may quote an argument, which must neither break the line nor command the terminal.
std::string one_line(std::string_view message) {
  constexpr std::string_view hex_digits = "0123456789abcdef";
  std::string line;
  for (const char character : message) {
    const auto byte = static_cast<unsigned char>(character);
    if (byte >= 0x20 && byte != 0x7f) {
      line += character;
    } else {
      line += {'\\', 'x', hex_digits[byte / 16], hex_digits[byte % 16]};
    }
  }
  return line;
}

int report(const std::string& message) {
  print_note("tenure: error: " + message);
  return status_error;
}

void dispatch(const Command& command) {
  if (const auto* eval = std::get_if<EvalCommand>(&command)) run(*eval);
  if (const auto* devices = std::get_if<DevicesCommand>(&command)) run(*devices);
  if (const auto* profile = std::get_if<ProfileCommand>(&command)) run(*profile);
  if (const auto* show = std::get_if<ShowText>(&command)) print(show->text);
}

}  // namespace
}  // namespace tenure::cli

int main(int argc, char** argv) {
  namespace cli = tenure::cli;
  cli::prepare_streams();
  try {
    cli::dispatch(cli::parse_command_line({argv + 1, argv + argc}));
    return 0;
  } catch (const tenure::ProgramError& error) {
    return cli::report(error.what());
  } catch (const tenure::InternalError& error) {
    // It may carry a compiler's log.
    return cli::report(error.what());
  } catch (const std::bad_alloc&) {
    return cli::report("out of host memory");
  } catch (const std::exception& error) {
    return cli::report(cli::one_line(error.what()));
  }
}
