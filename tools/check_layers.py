"""Checks that each C++ file includes only what its folder may see. Usage: check_layers.py [ROOT]"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

PUBLIC = "include/tenure"
BACKENDS = "src/backends"
# A folder may include itself and those before it.
LAYERS = [
    PUBLIC,
    "src/base",
    "src/compiler/ir",
    "src/compiler/trace",
    "src/compiler/math",
    "src/compiler/lowering",
    "src/compiler/schedules",
    "src/compiler/stablehlo",
    "src/compiler/interpreter",
    "src/runtime",
    BACKENDS,
    "src/engine/graph",
    "src/engine/fusion",
    "src/engine/small",
    "src/engine/evaluation",
    "src/library/core",
    "src/library/lang",
    "src/library/ops",
    "src/library/composed",
    "src/library/linalg",
    "src/library/fft",
    "src/library/fields",
    "src/library/streaming",
    "src/io",
    "src/frontend/printing",
    "src/frontend/placement",
    "src/frontend/functions",
    "src/frontend/program",
]
# The interfaces through which a layer calls one above it, each with the one folder that implements it.
CALLBACKS = {"src/engine/evaluation/streamer.hpp": "src/library/streaming"}
# These public headers declare what src/library/ops/ defines, so they count as a part of that layer.
OPERATIONS = "src/library/ops"
FAMILIES = (
    "bits creation elementwise indexing joining manipulation matmul random reduction searching sorting statistics"
)
OPERATION_HEADERS = [f"{PUBLIC}/{family}.hpp" for family in FAMILIES.split()]
PUBLIC_HEADERS_ONLY = ["cli", "nushell", "python", "examples", "bench", "tests/conformance"]
INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^">]+)[">]')


def layer_of(path: PurePosixPath) -> int | None:
    return next((rank for rank, folder in enumerate(LAYERS) if path.is_relative_to(folder)), None)


def backend_of(path: PurePosixPath) -> str | None:
    """None for a file that is outside src/backends/, or directly in it."""
    parts = path.relative_to(BACKENDS).parts if path.is_relative_to(BACKENDS) else ()
    return parts[0] if len(parts) > 1 else None


def resolve(root: Path, source: PurePosixPath, name: str) -> PurePosixPath | None:
    """The project's file that an include names, or None for a system header."""
    for folder in (source.parent, "include", "src", "tests", "."):
        candidate = (root / folder / name).resolve()
        if candidate.is_file() and candidate.is_relative_to(root):
            return PurePosixPath(candidate.relative_to(root))
    return None


def broken_rule(source: PurePosixPath, header: PurePosixPath) -> str | None:
    source_layer, header_layer = layer_of(source), layer_of(header)
    if source_layer is None:
        return "this folder may use only the public headers" if header.is_relative_to("src") else None
    if str(header) in OPERATION_HEADERS and not source.is_relative_to(PUBLIC):
        header_layer = LAYERS.index(OPERATIONS)
    implementer = CALLBACKS.get(str(header))
    if implementer and source_layer not in (header_layer, LAYERS.index(implementer)):
        return f"only its own layer may call this interface, and only {implementer} may implement it"
    if header_layer is None or header_layer > source_layer:
        return f"{LAYERS[source_layer]} may include only the layers before it"
    is_registry = source.parent == PurePosixPath(BACKENDS)
    if backend_of(header) not in (None, backend_of(source)) and not is_registry:
        return f"only the files directly in {BACKENDS} may see into a back end that is not their own"
    return None


def check_file(root: Path, source: PurePosixPath) -> Iterator[str]:
    if source.parts[0] in ("include", "src") and layer_of(source) is None:
        yield f"{source}: its folder is not a known layer"
        return
    for number, line in enumerate((root / source).read_text(encoding="utf-8").splitlines(), start=1):
        include = INCLUDE.match(line)
        header = resolve(root, source, include[1]) if include else None
        if header and (rule := broken_rule(source, header)):
            yield f"{source}:{number}: includes {header}: {rule}"


def check_tree(root: Path) -> Iterator[str]:
    for folder in ("include", "src", *PUBLIC_HEADERS_ONLY):
        for path in sorted((root / folder).rglob("*.[ch]pp")):
            yield from check_file(root, PurePosixPath(path.relative_to(root)))


def main() -> int:
    root = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent.parent
    problems = list(check_tree(root.resolve()))
    for problem in problems:
        print(problem, file=sys.stderr)
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
