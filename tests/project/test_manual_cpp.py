"""The manual's C++, built against the installed package. That of docs/kernels.md is tested with the kernels."""

import re
from pathlib import Path

import numpy as np
import safetensors.numpy

ROOT = Path(__file__).parents[2]
DATA = np.random.default_rng(0).standard_normal((8, 12), dtype=np.float32)

# For each page: what its example takes for granted, and what keeps its results.
SURROUNDINGS = {
    "README.md": ("", ""),
    "docs/program.md": ("", 'tn::save("centred.npy", centred);'),
    "docs/files.md": ("", ""),
    "docs/runtime.md": (
        """const tn::Device gpu("cpu"); const int rows = 3;
           auto fill = [](auto&& data) { std::iota(&data[0], &data[0] + rows * 256, 0.0F); };
           auto use = [](float value) { std::cout << std::setprecision(9) << value << ' '; };""",
        "",
    ),
}


# The same for the examples of docs/library.md that follow its first, which is a whole program.
LIBRARY_SURROUNDINGS = [
    ("", 'tn::save("data.npz", {{"total", tn::asarray(total)}, {"sums", tn::asarray(column_sums)}});'),
    (
        'tn::Tensor x = tn::load("x.npy") * 4, ids = tn::arange(2) * 3; const int layer = 1, t = 2, k = 9;',
        'tn::save("indexed.npz", {{"element", element}, {"rows", rows}, {"large", large}, {"x", x}});',
    ),
    ("", 'tn::save("shared.npy", tn::asarray({sums[0], sums[1]}));'),
]


def examples_in(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


def source():
    program, *library = examples_in("docs/library.md", "cpp")
    parts = list(zip(library, LIBRARY_SURROUNDINGS, strict=True))
    for page, surroundings in SURROUNDINGS.items():
        example = examples_in(page, "cpp")[0]
        parts.append((example.partition("\n\n")[2] if page == "README.md" else example, surroundings))
    blocks = "".join(f"{{\n{before}\n{example}{after}\n}}\n" for example, (before, after) in parts)
    return re.sub(r'"cuda(:0)?"', '"cpu"', "#include <numeric>\n" + program.removesuffix("}\n") + blocks + "}\n")


def test_the_examples_build_and_give_the_right_results(run, tmp_path, prefix):
    (tmp_path / "app.cpp").write_text(source())
    start = "cmake_minimum_required(VERSION 3.22)\nproject(app CXX)\nadd_executable(app app.cpp)\n"
    (tmp_path / "CMakeLists.txt").write_text(start + examples_in("docs/library.md", "cmake")[0])
    run("cmake", "-B", "out", f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", "out")
    for name in ("logits", "x", "data"):
        np.save(tmp_path / name, DATA)
    safetensors.numpy.save_file({"wte.weight": DATA}, tmp_path / "model.safetensors")

    (shown,) = examples_in("docs/library.md", "text")
    printed = run("out/app")
    assert printed.startswith(shown)
    sums = [float(word) for word in printed.removeprefix(shown).split()]
    assert sums == np.arange(3 * 256).reshape(3, 256).sum(axis=0).tolist()
    np.testing.assert_allclose(np.load(tmp_path / "p.npy"), np.exp(DATA) / np.exp(DATA).sum(1)[:, None], rtol=1e-5)
    np.testing.assert_allclose(np.load(tmp_path / "centred.npy"), DATA - DATA.mean(axis=0), atol=1e-6)
    np.testing.assert_equal(dict(np.load(tmp_path / "out.npz")), {"y": DATA * 2, "e": DATA})
    x = DATA * 4
    expected = {"element": x[0, 1], "rows": x[[0, 3], :10], "large": x[x > 3], "x": x}
    x[1, 2] = 9
    x += 1
    np.testing.assert_equal(dict(np.load(tmp_path / "indexed.npz")), expected)
    np.testing.assert_equal(dict(np.load(tmp_path / "data.npz")), {"total": 21, "sums": [5, 7, 9]})
    assert np.load(tmp_path / "shared.npy").tolist() == [9, 12]
