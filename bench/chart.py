"""Draws the speed of every whole program, from the NPBench and Models tables of docs/performance.md."""

import argparse
import math
from pathlib import Path

DOCS = Path(__file__).parents[1] / "docs"
COLOURS = {"cpu": "#e08a1e", "auto": "#3b7dd8", "cuda": "#2e9e6b"}

WIDTH, HEADING_HEIGHT, ROW_HEIGHT, BAR_HEIGHT = 720, 52, 22, 9
# The axis is logarithmic, and the bars start at a ratio of 1.
LABELS_END, ORIGIN, PIXELS_PER_DOUBLING = 170, 360, 50
TICKS = (0.125, 0.25, 0.5, 1, 2, 4, 8, 16, 32, 64)

# For each program, and for each of Tenure's devices.
Ratios = dict[str, dict[str, float]]


def rows_in(page: str, section: str) -> list[dict[str, str]]:
    """From the section's first table."""
    table = next(block for block in page.split(f"\n## {section}\n")[1].split("\n\n") if block.startswith("|"))
    header, _, *rows = ([cell.strip() for cell in line.strip("|").split("|")] for line in table.splitlines())
    return [dict(zip(header, row, strict=True)) for row in rows]


def npbench_ratios(page: str) -> Ratios:
    rows = sorted(rows_in(page, "NPBench"), key=lambda row: -float(row["`auto`"]))
    return {row["program"]: {device: float(row[f"`{device}`"]) for device in ("cpu", "auto")} for row in rows}


def model_ratios(page: str) -> Ratios:
    ratios: Ratios = {}
    for row in rows_in(page, "Models"):
        if row["lead"]:
            ratios.setdefault(row["model"], {})[row["device"].strip("`")] = float(row["lead"])
    return ratios


def x_of(ratio: float) -> int:
    return round(ORIGIN + PIXELS_PER_DOUBLING * math.log2(ratio))


def text(x: int, y: int, content: str, anchor: str, size: int = 12) -> str:
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}" font-size="{size}">{content}</text>'


def box(left: int, right: int, y: int, height: int, colour: str) -> str:
    return f'<rect x="{left}" y="{y}" width="{max(right - left, 1)}" height="{height}" fill="{colour}"/>'


def bar(ratio: float, y: int, colour: str) -> list[str]:
    left, right = sorted((ORIGIN, x_of(ratio)))
    return [box(left, right, y, BAR_HEIGHT, colour), text(right + 4, y + BAR_HEIGHT - 1, f"{ratio:.2g}", "start", 9)]


def panel(title: str, ratios: Ratios, top: int) -> list[str]:
    first_row = top + HEADING_HEIGHT
    parts = [text(12, top + 22, title, "start", 15)]
    for tick in TICKS:
        parts += [
            box(x_of(tick), 0, first_row - 4, ROW_HEIGHT * len(ratios) + 4, "#ddd"),
            text(x_of(tick), first_row - 8, f"{tick}×", "middle", 11),
        ]
    for place, device in enumerate(next(iter(ratios.values()))):
        left = WIDTH - 160 + 80 * place
        parts += [
            box(left, left + 14, top + 13, BAR_HEIGHT, COLOURS[device]),
            text(left + 20, top + 22, device, "start"),
        ]
    for row, (name, by_device) in enumerate(ratios.items()):
        y = first_row + ROW_HEIGHT * row
        parts.append(text(LABELS_END, y + 13, name, "end"))
        for place, (device, ratio) in enumerate(by_device.items()):
            parts += bar(ratio, y + BAR_HEIGHT * place, COLOURS[device])
    return parts


def draw(page: str) -> str:
    panels = {
        "Models: Tenure's speed over the best peer's": model_ratios(page),
        "NPBench: Tenure's speed over NumPy's": npbench_ratios(page),
    }
    parts: list[str] = []
    height = 0
    for title, ratios in panels.items():
        parts += panel(title, ratios, height)
        height += HEADING_HEIGHT + ROW_HEIGHT * len(ratios) + 8
    start = f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" font-family="sans-serif">'
    return "\n".join([start, box(0, WIDTH, 0, height, "white"), *parts, "</svg>", ""])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--output", type=Path, default=DOCS / "performance.svg")
    parser.parse_args().output.write_text(draw((DOCS / "performance.md").read_text("utf-8")), "utf-8")


if __name__ == "__main__":
    main()
