import html
import io
import json
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
from conftest import ROOT, require
from markdown_it import MarkdownIt
from studies import study
from typesetting import NAMES, compile_cleanly

from gpbench.report.compose import compose
from gpbench.report.publish import as_text, write_folders
from gpbench.report.shown_study import ShownStudy
from gpbench.report.writers import markdown
from gpbench.results import store
from gpbench.results.export import write_csv

BASE = np.linspace(1, 2, 8)


def hostile():
    cells = {name: BASE * 10.0 ** (3 * i) for i, name in enumerate(NAMES)}
    return study({"R&D#1": cells, "=1+1": cells | {"a|b": [None] * 8, "<b>": [np.inf, 1e300, 0.0]}})


@pytest.mark.parametrize("name", ["hostile", "cec2015", "gecco2023", "coefficients"])
def test_latex_tables_compile_with_booktabs_alone_and_fit(name):
    results = hostile() if name == "hostile" else store.read(ROOT / "reports" / name / "results.h5")
    Path("tables.tex").write_text(as_text(compose(ShownStudy(results)), "latex"))
    body = r"\usepackage{booktabs}\begin{document}\input{tables}\end{document}"
    for columns in ("onecolumn", "twocolumn"):
        Path("main.tex").write_text(rf"\documentclass[{columns}]{{article}}{body}")
        compile_cleanly(".")


def test_a_folder_compiles_and_the_same_results_give_the_same_files():
    for folder in ("a", "b"):
        write_folders({Path(folder): compose(ShownStudy(hostile(), metric="rmse"))}, ["markdown", "latex"])
    files = {path.relative_to("a"): path.read_bytes() for path in Path("a").rglob("*.*")}
    assert files == {path.relative_to("b"): path.read_bytes() for path in Path("b").rglob("*.*")}
    linked = re.findall(r'src="(.*?)"', Path("a/README.md").read_text())
    assert {Path(link) for link in linked} == {path for path in files if path.suffix == ".png"}
    assert len(linked) == 7
    compile_cleanly("a")


@pytest.mark.parametrize(
    "errors",
    [{"A": [1.0]}, {"A": [None], "B": [None]}, {"A": [0.0] * 7, "B": [0.0] * 7, "C": [0.0] * 7}],
    ids=["one run", "all failed", "all tied"],
)
@pytest.mark.filterwarnings("error")
def test_degenerate_studies_get_a_whole_report(errors):
    write_folders({Path(): compose(ShownStudy(study({"p": errors}), metric="rmse"))}, ["markdown"])
    assert not re.search(r"\bnan\b", Path("README.md").read_text(), re.IGNORECASE)


@pytest.mark.parametrize("form", ["markdown", "latex", "html"])
def test_a_formula_too_deep_to_typeset_is_shown_as_rounded_text(form):
    results = study({"p": {"A": [1.0]}})
    results.runs["model"] = "sin(" * 150 + "1.23456789" + ")" * 150
    write_folders({Path("report"): compose(ShownStudy(results))}, [form])
    text = "".join(path.read_text() for path in Path("report").rglob("*.*") if path.suffix not in (".png", ".pdf"))
    assert "sin(sin(1.235))" in text
    assert "1.23456789" not in text


def test_names_stay_text_in_markdown():
    page = (
        MarkdownIt("commonmark")
        .enable(["table", "strikethrough"])
        .render(as_text(compose(ShownStudy(hostile())), "markdown"))
    )
    cells = {html.unescape(cell) for cell in re.findall(r"<t[dh][^>]*>([^<]*)</t[dh]>", page)}
    assert cells >= {*NAMES, "R&D#1", "=1+1"}
    for text in ("[a](b)", "![a](b)", "**a**", "`a`", "&amp;", "~~a~~", "<http://a>", "a\\"):
        assert (
            html.unescape(MarkdownIt("commonmark").enable("strikethrough").renderInline(markdown.escape(text))) == text
        )


def test_names_stay_text_in_a_spreadsheet():
    text = io.StringIO()
    write_csv(hostile().runs[["problem", "test_r2"]].tail(1), text)
    assert text.getvalue().splitlines()[1].startswith("'=1+1,-")


PROBE = """<script>
const table = document.getElementById("table-test-rmse");
const medians = () => [...table.tBodies[0].rows].map(row => row.cells[4].textContent);
const orders = [medians()];
for (let click = 0; click < 3; click++) { table.tHead.rows[0].cells[4].firstChild.click(); orders.push(medians()); }
addEventListener("load", () => document.body.textContent = "FOUND" + JSON.stringify({
  orders, first: document.querySelector("h2").textContent,
  names: [...table.tBodies[0].rows].map(row => row.cells[1].textContent),
  images: [...document.images].map(image => image.naturalWidth > 0),
  fraction: document.querySelector("mfrac, msqrt, msup").getBoundingClientRect().height > 0,
  requests: performance.getEntriesByType("resource").length,
  overflows: document.documentElement.scrollWidth > innerWidth,
}) + "FOUND");
</script>"""


def test_the_page_works_offline_in_a_browser(tmp_path):
    require("chromium")
    Path("page.html").write_text(
        as_text(compose(ShownStudy(hostile(), metric="rmse")), "html").replace("</body>", PROBE + "</body>")
    )
    offline = ["--host-resolver-rules=MAP * ~NOTFOUND", "--disable-background-networking", "--disable-component-update"]
    flags = [
        "--headless",
        "--no-sandbox",
        "--disable-gpu",
        f"--user-data-dir={tmp_path / 'profile'}",
        *offline,
        "--dump-dom",
    ]
    dom = subprocess.run(
        ["chromium", *flags, (tmp_path / "page.html").as_uri()], capture_output=True, text=True, timeout=120
    ).stdout
    found = json.loads(html.unescape(dom.split("FOUND")[1]))
    original, up, down, again = ([float(text.replace("∞", "inf")) for text in order] for order in found.pop("orders"))
    assert (up, down, again) == (sorted(original), sorted(original, reverse=True), original)
    assert found == {
        "first": "Summary",
        "names": NAMES * 2,
        "images": [True] * 7,
        "fraction": True,
        "requests": 0,
        "overflows": False,
    }
