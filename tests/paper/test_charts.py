import re
from itertools import combinations

import numpy as np
import pytest
from lxml import etree

from evaluation.figures.charts import Bar, Chart, drawn_charts
from evaluation.figures.drawing import COLOURS, as_pdf
from tests.paper.kits import tool

# Machado, Oliveira and Fernandes (2009), at full severity, on linear RGB.
SIGHT = {
    "usual": np.eye(3),
    "protanopia": [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]],
    "deuteranopia": [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]],
    "tritanopia": [[1.256, -0.077, -0.179], [-0.078, 0.931, 0.148], [0.005, 0.691, 0.304]],
    "grey": [[0.2126, 0.7152, 0.0722]] * 3,
}
TO_XYZ = np.array([[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]])
NAMES = ["my_model $x^2$ <b>", "模型 😀 مرحبا", "W" * 60]
CHART = Chart(
    "A secret title",
    [
        Bar(name, "quality", value, (value / 2, value**0.5))
        for name, value in zip(NAMES, [0.583, 0, 1], strict=True)
    ],
    is_share=True,
)


def in_cielab(colour, sight):
    encoded = np.array(list(bytes.fromhex(colour[1:]))) / 255
    linear = np.where(encoded > 0.04045, ((encoded + 0.055) / 1.055) ** 2.4, encoded / 12.92)
    x, y, z = np.cbrt(TO_XYZ @ np.clip(SIGHT[sight] @ linear, 0, 1) / TO_XYZ.sum(axis=1))
    return np.array([116 * y - 16, 500 * (x - y), 200 * (y - z)])


@pytest.mark.parametrize("sight", SIGHT)
def test_the_colours_stay_apart(sight):
    seen = [in_cielab(each, sight) for each in COLOURS]
    assert min(np.linalg.norm(one - other) for one, other in combinations(seen, 2)) > (
        17 if sight == "grey" else 30
    )


def test_a_pdf_is_a_column_wide_with_embedded_fonts_and_no_title(tmp_path):
    (path := tmp_path / "chart.pdf").write_bytes(as_pdf(CHART, simulated=True))
    assert path.read_bytes() == as_pdf(CHART, simulated=True)
    page = tool("pdftotext", "-bbox", path, "-")
    width = float(re.search(r'page width="([\d.]+)', page)[1])
    assert width * 2.54 / 72 == pytest.approx(7.7, abs=0.01)
    fonts = tool("pdffonts", path).splitlines()[2:]
    assert fonts
    assert all(re.search(r"TrueType +\S+ +yes", each) for each in fonts)
    words = {
        text: (float(a), float(b))
        for a, b, text in re.findall(r'xMin="(\S+)".*xMax="(\S+)".*>(.*)</word', page)
    }
    assert {"$x^2$", "simulated"} <= words.keys()
    assert "[U+6A21][U+578B]" in "".join(words)
    assert "secret" not in words
    assert all(0 <= left < right <= width for left, right in words.values())
    # The values stand in one column, between the names and the axis's zero, where no whisker reaches.
    ends = [words[each][1] for each in ("58.3", "0.0", "100.0")]
    assert max(ends) - min(ends) < 1
    assert max(ends) < sum(words["0"]) / 2
    assert max(right for text, (_, right) in words.items() if text.startswith("WW")) < words["100.0"][0]


def test_an_svg_keeps_text_as_text_and_its_title_for_screen_readers():
    svg = etree.fromstring(drawn_charts({"c": CHART}, simulated=True)["c"])
    shown = " ".join(each.text for each in svg.iter("{*}text"))
    assert all(each in shown for each in ("$x^2$", "<b>", "模型", "مرحبا", "58.3", "simulated"))
    assert "secret" not in shown
    assert svg.get("aria-label") == "A secret title (simulated)"
