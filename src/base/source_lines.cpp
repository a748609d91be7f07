#include "base/source_lines.hpp"

#include <map>
#include <set>

#include "base/format.hpp"

namespace tenure {

const SourceLine* find_source_line(std::string_view file, int number) {
  // Never destroyed: tensors may name their lines while the process exits.
  static auto& lines = *new std::map<std::pair<std::string, int>, SourceLine>();
  return &lines.try_emplace({std::string(file), number}, SourceLine{std::string(file), number}).first->second;
}

void set_source_line_hook(const SourceLine* (*hook)()) { source_line_hook = hook; }

std::string describe_lines(std::span<const SourceLine* const> lines) {
  std::map<std::string_view, std::set<int>> by_file;
  for (const SourceLine* line : lines) {
    if (line != nullptr) by_file[line->file].insert(line->number);
  }
  std::vector<std::string> parts;
  parts.reserve(by_file.size());
  for (const auto& [file, numbers] : by_file) parts.push_back(formatted("{}:{}", file, joined(numbers)));
  return joined(parts, "; ");
}

}  // namespace tenure
