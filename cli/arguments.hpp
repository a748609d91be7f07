#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace tenure::cli {

/// How a command writes its output.
struct OutputFlags {
  bool force = false;
  bool compress = false;
  std::optional<std::string> shard_size;
  std::vector<std::int64_t> chunks;
  std::vector<std::string> dimensions;
  std::optional<int> zarr_format;
};

/// Which members of an archive a command takes. Each entry is a glob.
struct Selection {
  std::vector<std::string> only;
  std::vector<std::string> skip;
};

struct EvalCommand {
  std::string program;
  /// In the place of `program`.
  std::optional<std::string> program_file;
  /// Each is "NAME=FILE[:KEY]" or "NAME=NUMBER".
  std::vector<std::string> inputs;
  std::optional<std::string> output;
  std::string device = "auto";
  std::optional<std::string> memory_limit;
  std::optional<std::string> trace;
  std::vector<std::string> each;
  Selection selection;
  OutputFlags flags;
  bool decode = true;
  bool shared = false;
  bool explain = false;
  bool stats = false;
  bool json = false;
};

struct InfoCommand {
  std::vector<std::string> files;
  std::optional<std::string> memory_limit;
  bool stats = false;
  bool json = false;
};

struct ConvertCommand {
  std::string input;
  std::string output;
  std::optional<std::string> dtype;
  std::optional<std::string> memory_limit;
  Selection selection;
  OutputFlags flags;
  bool decode = true;
  bool floats_only = false;
};

struct DiffCommand {
  std::string a;
  std::string b;
  std::optional<std::string> memory_limit;
  double rtol = 0;
  double atol = 0;
  Selection selection;
  bool json = false;
};

struct DevicesCommand {
  bool json = false;
};

struct ProfileCommand {
  /// By default every usable one.
  std::optional<std::string> device;
  bool json = false;
};

/// `--help`, `--version` and `completions`.
struct ShowText {
  std::string text;
};

using Command =
    std::variant<EvalCommand, InfoCommand, ConvertCommand, DiffCommand, DevicesCommand, ProfileCommand, ShowText>;

/// `arguments` are without the program's own name. Throws ValueError for a command line that is not understood.
Command parse_command_line(std::vector<std::string> arguments);

}  // namespace tenure::cli
