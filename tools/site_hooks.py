"""MkDocs hooks that add to docs/ the changelog, a page for each C++ header, and a heading for each Python function."""

import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files
from mkdocs.structure.pages import Page

ROOT = Path(__file__).parent.parent
INCLUDE = ROOT / "include/tenure"
CPP_INDEX = "cpp-api.md"
# The headers declare a few types of these namespaces, which are no part of the interface.
INTERNAL_NAMESPACES = {"detail", "engine", "graph", "runtime"}
# So many columns of code fit the page on a laptop's screen.
CODE_COLUMNS = 100
CLASS_HEAD = re.compile(r"(?:template <.*>\s+)?(?:class|struct|enum class|enum) (\w+)")


@dataclass
class Declaration:
    """One statement of a header. With no code, it is a comment that stands alone and introduces what follows."""

    comments: list[str] = field(default_factory=list)
    code: list[str] = field(default_factory=list)


@dataclass
class Entry:
    """A name's section of a page. Overloads share one."""

    name: str
    declarations: list[Declaration]


def declarations(lines: list[str]) -> Iterator[Declaration]:
    """Splits the lines of a namespace or a class into statements. It relies on clang-format's layout."""
    current, depth = Declaration(), 0
    for line in lines:
        text = line.strip()
        if not current.code and text.startswith("//"):
            current.comments.append(line)
            continue
        if text or current.code:
            current.code.append(line)
        bare = re.sub(r'"(?:\\.|[^"\\])*"|\'(?:\\.|[^\'\\])\'|//.*', "", text).strip()
        if re.match(r"namespace [\w:]+ \{$|\}$|(public|protected|private):$", bare) and depth == 0:
            is_complete = True
        else:
            depth += sum(map(bare.count, "({")) - sum(map(bare.count, ")}"))
            is_complete = depth == 0 and (not current.code or bare.endswith((";", "}")))
        if is_complete:
            yield current
            current = Declaration()
    if current.code:
        raise ValueError(f"this declaration does not end: {current.code[0]}")


def without_body(code: str) -> str:
    """A function's signature, without its initialisers and its body."""
    depth = 0
    for position, character in enumerate(code):
        depth += (character == "(") - (character == ")")
        if depth == 0 and code.endswith("}") and re.match(r"\s+(\{|: \w+[({])", code[position:]):
            return code[:position] + ";"
    return code


def public_part(declaration: Declaration) -> str:
    """A declaration as a user needs it: no function bodies, and no private members."""
    code = "\n".join(declaration.code)
    if not CLASS_HEAD.match(code.strip()) or code.lstrip().startswith("enum") or len(declaration.code) < 3:
        return without_body(code)
    start = next(at for at, line in enumerate(declaration.code) if line.endswith("{")) + 1
    lines, is_public = declaration.code[:start], True
    for member in declarations(declaration.code[start:-1]):
        first = "".join(member.code[:1]).strip()
        if first in ("public:", "protected:", "private:"):
            is_public = first == "public:"
        if is_public and not re.match(r"friend (class|struct)|static_assert", first):
            comment = " ".join(line.strip()[4:] for line in member.comments if line.strip().startswith("///"))
            lines += textwrap.wrap(comment, CODE_COLUMNS, initial_indent="  /// ", subsequent_indent="  /// ")
            lines.append(public_part(member))
    return "\n".join(lines).rstrip() + "\n" + declaration.code[-1]


def name_of(code: str) -> str | None:
    """The name that a statement declares. An assertion has none, nor what repeats a declaration made elsewhere."""
    code = re.sub(r"^template <.*>\n", "", code)
    if re.match(r"(class|struct) \w+;|static_assert|[^(=]* \w+::(operator\S+?|\w+)\(.*\) (const )?\{", code):
        return None
    found = CLASS_HEAD.match(code) or re.search(r"(operator\S+?|\w+)(?:\(| =|;|\{)", code)
    if found is None:
        raise ValueError(f"this declaration has no name: {code}")
    return found[1]


def entries(header: Path) -> Iterator[Entry]:
    """The public names of a header in its order, and between them its free comments as entries with no name."""
    text = header.read_text(encoding="utf-8")
    text = re.sub(r"^(#(?:.*\\\n)*.*|[A-Z_]+\(.*\)| *// NOLINT.*)\n", "", text, flags=re.MULTILINE)
    scopes: list[str] = []
    named: dict[str, Entry] = {}
    for declaration in declarations(text.splitlines()):
        code = "\n".join(declaration.code)
        parts = "::".join(scopes).split("::")
        if opened := re.match(r"namespace ([\w:]+) \{$", code):
            scopes.append(opened[1])
        elif code.startswith("}"):
            scopes.pop()
        elif INTERNAL_NAMESPACES.intersection(parts):
            continue
        elif not code and declaration.comments:
            yield Entry("", [declaration])
        elif code and (name := name_of(code)):
            name = "::".join([*parts[1:], name])
            if name not in named:
                named[name] = Entry(name, [])
                yield named[name]
            named[name].declarations.append(declaration)


def prose(comments: list[str]) -> str:
    """A comment as Markdown, in which the manual's pages are links."""
    pieces = re.split(r"(`[^`]*`)", "\n".join(re.sub(r"^ *///? ?", "", line) for line in comments))
    pieces[::2] = [piece.replace("*", r"\*").replace("<", "&lt;") for piece in pieces[::2]]
    return re.sub(r"docs/([\w-]+\.md)", r"[\1](../\1)", "".join(pieces))


def header_page(header: Path) -> str:
    name = header.relative_to(INCLUDE)
    # Without the lower weight, the headers' many headings would come before the manual's pages in every search.
    blocks = ["---\nsearch:\n  boost: 0.02\n---", f"# {name}", f"```cpp\n#include <tenure/{name}>\n```"]
    found = list(entries(header))
    # A last free comment introduces only definitions that are left out.
    for entry in found if found[-1].name else found[:-1]:
        # A free comment is set off by a rule, since it does not belong to the name above it.
        blocks.append(f"## `{entry.name}` {{#{anchor_of(entry.name)}}}" if entry.name else "---")
        for declaration in entry.declarations:
            blocks.append(prose(declaration.comments))
            if declaration.code:
                blocks.append(f"```cpp\n{public_part(declaration)}\n```")
    return "\n\n".join(blocks)


def anchor_of(name: str) -> str:
    """Operators differ only in characters that an anchor cannot have, so those become their codes."""
    return re.sub(r"[^\w-]", lambda found: f"-{ord(found[0]):x}", name.replace("::", "-"))


def headers() -> list[Path]:
    found = [*sorted(INCLUDE.glob("*.hpp")), *sorted(INCLUDE.glob("lang/*.hpp"))]
    return [header for header in found if any(entry.name for entry in entries(header))]


def page_of(header: Path) -> str:
    return f"cpp/{'-'.join(header.relative_to(INCLUDE).with_suffix('').parts)}.md"


def on_config(config: MkDocsConfig) -> None:
    """Lists the headers' pages in the navigation, in the section that starts with their index."""

    def extend(items: object) -> None:
        if isinstance(items, list) and items[:1] == [CPP_INDEX]:
            items[1:] = map(page_of, headers())
        elif isinstance(items, list | dict):
            for item in items.values() if isinstance(items, dict) else items:
                extend(item)

    extend(config.nav)


def on_files(files: Files, config: MkDocsConfig) -> Files:
    changelog = (ROOT / "CHANGELOG.md").read_text(encoding="utf-8").replace("](docs/", "](")
    files.append(File.generated(config, "changelog.md", content=changelog))
    for header in headers():
        files.append(File.generated(config, page_of(header), content=header_page(header)))
    return files


def on_page_markdown(markdown: str, page: Page, config: MkDocsConfig, files: Files) -> str:
    if page.file.src_uri == "reference.md":
        return with_function_headings(markdown)
    return with_cpp_names(markdown) if page.file.src_uri == CPP_INDEX else markdown


def with_function_headings(markdown: str) -> str:
    """Turns each row of the tables of functions into a section, since the search finds and links to sections."""

    def section(row: re.Match[str]) -> str:
        name, parameters, description, other_names = (cell.replace("\\|", "|") for cell in row.groups())
        signature = textwrap.fill(name + parameters, CODE_COLUMNS, subsequent_indent=" " * (len(name) + 1))
        also = f" Also called {other_names}." if other_names else ""
        return f"### `{name}`\n\n```python\n{signature}\n```\n\n{description}{also}\n"

    markdown = markdown.replace("| function | result | other names |\n|---|---|---|\n", "")
    return re.sub(r"^\| `([\w.]+)(\(.*?\))` \| (.*) \| (.*) \|$", section, markdown, flags=re.MULTILINE)


def with_cpp_names(markdown: str) -> str:
    """Ends the C++ index with every name, by header."""
    lines = [markdown, "## Names by header", "", "| header | names |", "|---|---|"]
    for header in headers():
        names = [entry.name for entry in entries(header) if entry.name and "operator" not in entry.name]
        links = ", ".join(f"[`{name}`]({page_of(header)}#{anchor_of(name)})" for name in names)
        lines.append(f"| [{header.relative_to(INCLUDE)}]({page_of(header)}) | {links} |")
    return "\n".join(lines)
