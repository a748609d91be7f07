#include <cstdlib>
#include <exception>
#include <new>
#include <string>

#include "commands.hpp"
#include "output.hpp"
#include "tenure/detail/process.hpp"
#include "tenure/detail/text.hpp"
#include "tenure/program.hpp"

namespace tenure::cli {
namespace {

Status run(const ShowText& show) {
  print(show.text);
  return Status::Success;
}

Status run_command_line(std::vector<std::string> arguments) {
  try {
    return std::visit([](const auto& command) { return run(command); }, parse_command_line(std::move(arguments)));
  } catch (const ProgramError& error) {
    print_error(error.what());
  } catch (const InternalError& error) {
    // It may carry a compiler's log.
    print_error(error.what());
  } catch (const std::bad_alloc&) {
    print_error("out of host memory");
  } catch (const std::exception& error) {
    // It may quote an argument.
    print_error(printable(error.what()));
  }
  return Status::Error;
}

}  // namespace
}  // namespace tenure::cli

int main(int argc, char** argv) {
  // NVIDIA's driver opens eight channels to a GPU, which takes it 80 ms longer to start and end than two do. The
  // command computes on one stream. A value that the user has set stays.
  setenv("CUDA_DEVICE_MAX_CONNECTIONS", "2", 0);
  tenure::cli::prepare_streams();
  tenure::prepare_signals();
  return static_cast<int>(tenure::cli::run_command_line({argv + 1, argv + argc}));
}
