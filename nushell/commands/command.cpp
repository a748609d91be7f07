#include "commands/command.hpp"

#include <algorithm>
#include <iterator>

namespace tenure::nushell {

const std::vector<Command>& all_commands() {
  static const std::vector<Command> commands = [] {
    std::vector<Command> all;
    for (const auto family : {status_commands, conversion_commands, reading_commands, file_commands, shape_commands,
                              arithmetic_commands, program_commands})
      std::ranges::move(family(), std::back_inserter(all));
    return all;
  }();
  return commands;
}

const Command& find_command(std::string_view name) {
  const auto found = std::ranges::find(all_commands(), name, &Command::name);
  // The shell remembers the commands of the version that was added.
  if (found == all_commands().end())
    throw ValueError("this version of the plugin has no `" + std::string(name) + "`; run `plugin add` again");
  return *found;
}

}  // namespace tenure::nushell
