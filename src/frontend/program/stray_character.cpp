#include "frontend/program/stray_character.hpp"

#include <algorithm>
#include <array>

#include "base/escape.hpp"
#include "frontend/program/diagnostic.hpp"

namespace tenure::program {
namespace {

struct StrayKind {
  char32_t first;
  char32_t last;
  std::string_view name;
  std::string_view advice;
};

constexpr std::string_view retype_space = "write a plain space instead";
constexpr std::string_view remove_it = "remove it";

constexpr std::array stray_kinds = std::to_array<StrayKind>({
    {0x0000, 0x001f, "control character", remove_it},
    {0x007f, 0x009f, "control character", remove_it},
    {0x00a0, 0x00a0, "no-break space", retype_space},
    {0x00ad, 0x00ad, "soft hyphen", remove_it},
    {0x00d7, 0x00d7, "multiplication sign", "write * instead"},
    {0x00f7, 0x00f7, "division sign", "write / instead"},
    {0x2000, 0x200a, "typographic space", retype_space},
    {0x200b, 0x200f, "invisible character", remove_it},
    {0x2010, 0x2015, "dash", "write - instead"},
    {0x2018, 0x201b, "curly quote", "write ' instead"},
    {0x201c, 0x201f, "curly quote", "write \" instead"},
    {0x2026, 0x2026, "ellipsis", "write ... instead"},
    {0x2028, 0x2029, "line separator", "write a plain line break instead"},
    {0x202a, 0x202e, "invisible character", remove_it},
    {0x202f, 0x202f, "no-break space", retype_space},
    {0x205f, 0x205f, "typographic space", retype_space},
    {0x2060, 0x206f, "invisible character", remove_it},
    {0x2212, 0x2212, "minus sign", "write - instead"},
    {0x2217, 0x2217, "asterisk operator", "write * instead"},
    {0x2260, 0x2260, "comparison", "write != instead"},
    {0x2264, 0x2264, "comparison", "write <= instead"},
    {0x2265, 0x2265, "comparison", "write >= instead"},
    {0x3000, 0x3000, "ideographic space", retype_space},
    {0xfe00, 0xfe0f, "invisible character", remove_it},
    {0xfeff, 0xfeff, "invisible character", remove_it},
});

}  // namespace

void reject_character(std::string_view text, std::size_t offset_bytes) {
  const Character found = first_character(text.substr(offset_bytes));
  const Span span{offset_bytes, std::max<std::size_t>(found.size_bytes, 1)};
  const std::string shown = in_quotes(text.substr(offset_bytes, span.size_bytes));
  if (found.size_bytes == 0) fail_at(span, "unexpected byte {}; the program must be UTF-8", shown);

  const std::string code_point = formatted("U+{:04X}", std::uint32_t{found.code});
  for (const StrayKind& kind : stray_kinds) {
    if (found.code >= kind.first && found.code <= kind.last)
      fail_at(span, "unexpected {} {}; {}", kind.name, code_point, kind.advice);
  }
  fail_at(span, "unexpected character {} ({})", shown, code_point);
}

}  // namespace tenure::program
