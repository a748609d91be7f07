#include "info.hpp"

#include <algorithm>
#include <array>

#include "commands.hpp"
#include "json.hpp"
#include "memory_limit.hpp"
#include "output.hpp"
#include "progress_bar.hpp"
#include "source.hpp"
#include "tenure/detail/text.hpp"
#include "tenure/error.hpp"
#include "tenure/memory.hpp"
#include "tenure/print.hpp"

namespace tenure::cli {
namespace {

/// `has_failed` is set if a member could not be read after all.
FileInfo read_info(const Source& source, const InfoCommand& command, const MemoryLimit& limit, bool& has_failed) {
  const Archive archive = source.open();
  FileInfo file{archive.path(), format_name(archive.format()), archive.metadata(), archive.attributes()};
  for (const std::string& name : source.names_in(archive))
    file.size_bytes += file.members.emplace_back(archive.info(name)).size_bytes;
  if (!command.stats) return file;

  limit.apply_to(Device("cpu"));
  ProgressBar bar("reading", 0);
  for (const MemberInfo& member : file.members) {
    std::optional<Summary>& summary = file.summaries.emplace_back();
    try {
      if (member.dtype)
        summary = summary_of(archive.read(member.name, {Device("cpu"), limit.load_mode(), bar.callback()}));
    } catch (const FileError& error) {
      bar.wipe();
      print_error(error.what());
      has_failed = true;
    }
  }
  return file;
}

/// A tokeniser's vocabulary is metadata too. `--json` has all of it.
std::string shortened(std::string_view text) {
  constexpr std::size_t max_bytes = 400;
  if (text.size() <= max_bytes) return printable(text);
  std::size_t end = max_bytes / 4;
  while (end > 0 && (text[end] & 0xc0) == 0x80) --end;
  return printable(text.substr(0, end)) + "... (" + format_size(text.size()) + ')';
}

std::string listed(const std::vector<std::string>& texts) {
  std::string list;
  for (const std::string& text : texts) list += (list.empty() ? "" : ", ") + text;
  return list;
}

std::string notes_of(const MemberInfo& member) {
  if (!member.dtype) return (member.foreign ? "only as bytes: " : "cannot be loaded: ") + member.problem;
  std::vector<std::string> notes;
  if (!member.stored_as.empty()) notes.push_back("stored as " + member.stored_as);
  if (!member.chunks.empty()) notes.push_back("chunks " + to_string(member.chunks));
  if (member.is_compressed) notes.emplace_back("compressed");
  if (member.same_as) notes.push_back("the same as " + printable(*member.same_as));
  return listed(notes);
}

std::string shape_of(const MemberInfo& member) {
  if (!member.shape || member.dimensions.empty()) return member.shape ? to_string(*member.shape) : "?";
  std::vector<std::string> axes;
  axes.reserve(member.dimensions.size());
  for (const std::string& name : member.dimensions)
    axes.push_back((name.empty() ? "" : printable(name) + ": ") + std::to_string((*member.shape)[axes.size()]));
  return '(' + listed(axes) + ')';
}

struct Row {
  std::array<std::string, 11> cells;
  /// Whole lines that follow it.
  std::string details = {};
};

Row row_of(const MemberInfo& member, const std::optional<Summary>& summary) {
  Row row{{printable(member.name), member.dtype_name.empty() ? "?" : shortened(member.dtype_name), shape_of(member),
           format_size(member.size_bytes)}};
  for (std::size_t i = 0; summary && i < summary->size(); ++i) {
    const auto& [name, value] = (*summary)[i];
    if (value) row.cells.at(4 + i) = std::string(name) + ' ' + figure_text(*value);
  }
  row.cells.back() = notes_of(member);
  for (const auto& [key, json] : member.attributes)
    row.details += "      " + printable(key) + ": " + shortened(json) + '\n';
  return row;
}

std::size_t characters_in(std::string_view text) {
  return std::ranges::count_if(text, [](unsigned char byte) { return (byte & 0xc0) != 0x80; });
}

std::string to_table(const std::vector<Row>& rows) {
  // One very long name must not push every line apart.
  constexpr std::size_t max_width = 80;
  std::array<std::size_t, std::tuple_size_v<decltype(Row::cells)>> widths{};
  for (const Row& row : rows) {
    for (std::size_t column = 0; column < widths.size(); ++column)
      widths[column] = std::clamp(characters_in(row.cells[column]), widths[column], max_width);
  }
  std::string text;
  for (const Row& row : rows) {
    for (std::size_t column = 0; column < widths.size(); ++column) {
      if (widths[column] == 0) continue;
      text += "  " + row.cells[column];
      text.append(widths[column] - std::min(widths[column], characters_in(row.cells[column])), ' ');
    }
    text.resize(text.find_last_not_of(' ') + 1);
    text += '\n' + row.details;
  }
  return text;
}

std::string to_text(const FileInfo& file) {
  std::vector<Row> rows;
  rows.reserve(file.members.size());
  for (const MemberInfo& member : file.members)
    rows.push_back(row_of(member, file.summaries.empty() ? std::nullopt : file.summaries[rows.size()]));
  std::string text = printable(file.path) + ": " + std::string(file.format) + ", " + count_of_tensors(rows.size()) +
                     ", " + format_size(file.size_bytes) + '\n';
  // Those of a file that is one array follow with that array.
  const bool is_one_array =
      file.members.size() == 1 && file.members[0].name.empty() && !file.members[0].attributes.empty();
  for (const auto& [key, value] : is_one_array ? Metadata() : file.metadata)
    text += "  metadata " + printable(key) + ": " + shortened(value) + '\n';
  return text + to_table(rows);
}

}  // namespace

Status run(const InfoCommand& command) {
  const MemoryLimit limit(command.memory_limit);
  bool has_failed = false;
  std::vector<FileInfo> files;
  for (const std::string& argument : command.files) {
    std::optional<FileInfo> file;
    try {
      file = read_info(Source(argument), command, limit, has_failed);
    } catch (const FileError& error) {
      print_error(printable(error.what()));
      has_failed = true;
      continue;
    }
    command.json ? files.push_back(std::move(*file)) : print(to_text(*file));
  }
  if (command.json) print(to_json(files));
  return has_failed ? Status::Error : Status::Success;
}

}  // namespace tenure::cli
