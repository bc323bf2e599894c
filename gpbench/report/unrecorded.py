"""Recognises a report by gpbench 0.1.0, which kept no manifest. The patterns describe that release, and stay fixed."""

import re
from collections.abc import Iterator
from pathlib import Path

_SLACK = 0.25  # seconds: a checkout or a copy writes a folder at once, but in another order

_FIGURE = r"(box-\w+-(mse|rmse|r2|pearson_r2)|(curves|p-values|critical-difference)-(train|test))(-\d+)?"
_SECTION = "(Summary|Replication|Claims|Errors|Significance|Generations|Size and time|Best models|Set-up)"
_SIZE = r"[\d,]+ runs? of \d+ methods? on "
_MAIN_LINE = (
    rf"\\section\{{{_SECTION}\}}|\\input\{{(summary|replication|best-models|setup|tables/[\w-]+)\}}|\\clearpage|"
    rf"\\begin\{{figure\}}\[htbp\]\\centering\n\\includegraphics\[.*\]\{{figures/{_FIGURE}\}}\n"
    r"\\caption\{.*\}\\label\{fig:.*\}\n\\end\{figure\}|\\bibliographystyle\{plain\}\n\\bibliography\{references\}|"
)
_TABLE_LINE = (
    r"\\begin\{table\*?\}\[htbp\]\\centering|\\caption\{.*\}\\label\{tab:[\w-]+:NAME\}|\\addtocounter.*\(continued\)\}|"
    r"\\medskip\\fontsize.*pt\}|\\begin\{tabular\}.*\}|\\(top|mid|bottom)rule|\\addlinespace\[3pt\]|\\par\\medskip|"
    r".* \\(\\|tabularnewline)|\\end\{(tabular|table\*?)\}|\\clearpage"
)
_TEXTS = {
    "markdown": {
        "README.md": rf"# .*\n\n## Summary\n\n- {_SIZE}.*\n(?>## {_SECTION}\n|(?!#).*\n)*?The problems\.\n\n(\|.*\|\n)+"
    },
    "html": {
        "index.html": r'<!DOCTYPE html>\n<html lang="en">(.*\n)+?<section id="summary"><h2>Summary</h2>\n'
        rf"<ul><li>{_SIZE}(.*\n)+</script></body></html>\n"
    },
    "latex": {
        "main.tex": r"\\documentclass\{article\}\n\\usepackage\{booktabs\}\n\\usepackage\{graphicx\}\n"
        r"(\\renewcommand\{\\\w+fraction\}\{[\d.]+\}\n){3}\\sloppy\n\\title\{.*\}\n\\author\{\}\n\\date\{\}\n\n"
        r"\\begin\{document\}\n\\maketitle\n\n\\section\{Summary\}\n\\input\{summary\}\n"
        rf"(?>({_MAIN_LINE})\n)+\\end\{{document\}}\n",
        "summary.tex": rf"\\begin\{{itemize\}}\n\\item {_SIZE}.*\n(\\item (On|Of) .*\n)*\\end\{{itemize\}}\n",
        "setup.tex": r"We compared \d+ methods? on .* using gpbench .*\n",
        "best-models.tex": r"Each problem's best model by .*\n"
        r"(?>\n\\medskip\\noindent\\emph.*\n(.*\\allowbreak\n)*.*\\par\}\n)+",
        "replication.tex": r"(?=(.*\n)*Of \d+ claims?: |The paper is )([^%\n].*\n|\n)+",
    },
}


def recognise(form: str, folder: Path) -> Iterator[str]:
    """The files of one format that have the release's shape, and that were not saved again after its figures."""
    figures = [path for path in folder.glob("figures/*") if _is_figure(path, form)]
    yield from (f"figures/{path.name}" for path in figures)
    # The release drew the figures last.
    finished = max((path.stat().st_mtime for path in figures), default=float("inf")) + _SLACK
    for name, pattern in (_TEXTS[form] | (_latex_parts(folder) if form == "latex" else {})).items():
        path = folder / name
        if path.is_file() and path.stat().st_mtime <= finished and re.fullmatch(pattern, _text(path)):
            yield name


def _text(path: Path) -> str:
    return path.read_bytes().decode(errors="replace")


def _is_figure(path: Path, form: str) -> bool:
    suffix = {"markdown": ".png", "latex": ".pdf"}.get(form)
    if path.suffix != suffix or not re.fullmatch(_FIGURE, path.stem) or not path.is_file():
        return False
    content = path.read_bytes()
    if suffix == ".png":
        return b"Software\0Matplotlib" in content and content.endswith(b"IEND\xaeB`\x82")
    # Matplotlib dates a PDF unless told not to, and a viewer saves its notes behind a second end mark.
    return b"/Creator (Matplotlib" in content and b"Date (" not in content and content.count(b"%%EOF") == 1


def _latex_parts(folder: Path) -> dict[str, str]:
    """A table has its file's name as its label, and the bibliography is of the works that the text cites."""
    from gpbench.datasets.catalog.problems import references
    from gpbench.report.writers.latex import bibtex

    tables = {
        f"tables/{path.name}": rf"(?=.*\n\\caption)(?>({_TABLE_LINE.replace('NAME', re.escape(path.stem))})\n)+"
        for path in folder.glob("tables/*.tex")
    }
    prose = "".join(_text(path) for name in ("replication.tex", "setup.tex") if (path := folder / name).is_file())
    cited = [key for keys in re.findall(r"\\cite\{(.*?)\}", prose) for key in keys.split(",") if key in references()]
    return tables | ({"references.bib": re.escape("".join(map(bibtex, dict.fromkeys(cited))))} if prose else {})
