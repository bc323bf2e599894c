"""From results files to a report, on standard output or in a folder."""

import logging
from collections.abc import Sequence
from pathlib import Path

from gpbench.errors import GpbenchError
from gpbench.report import latex, markdown
from gpbench.report.document import Document, Figure
from gpbench.results import store
from gpbench.results.merge import join
from gpbench.results.store import Results

log = logging.getLogger(__name__)

_ENTRY = {"markdown": "README.md", "latex": "main.tex", "html": "index.html"}
_IMAGES = {"markdown": "png", "latex": "pdf"}


def gather(paths: Sequence[Path]) -> dict[str, Results]:
    """Read the files. Those of one suite are joined if they can be, as shards can; the rest stay apart."""
    groups: list[list[Path]] = []
    studies = {path: store.read(path, []).study for path in paths}
    for path, study in studies.items():
        for group in groups:
            if all(studies[p].suite.name == study.suite.name and not any(studies[p].conflicts(study)) for p in group):
                group.append(path)
                break
        else:
            groups.append([path])
    names = [studies[group[0]].suite.name for group in groups]
    labels = [name if names.count(name) == 1 else group[0].stem for name, group in zip(names, groups, strict=True)]
    labels = [label if labels.count(label) == 1 else f"{label}-{place}" for place, label in enumerate(labels, 1)]
    return {label: join(group, without=["front"]) for label, group in zip(labels, groups, strict=True)}


def default_paths() -> list[Path]:
    if paths := sorted(Path("results").glob("*.h5")):
        return paths
    raise GpbenchError("there is no results file in results/; name one, or start with `gpbench run --suite cec2015`")


def as_text(document: Document, form: str) -> str:
    if form == "html":
        from gpbench.report import html

        return html.write(document)
    return latex.tables(document) if form == "latex" else markdown.write(document, figures=False)


def write_folder(document: Document, forms: Sequence[str], folder: Path) -> None:
    from gpbench.report.canvas import render

    def save(name: str, content: bytes) -> None:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)

    for form in forms:
        if form == "latex":
            texts = latex.files(document)
        else:
            texts = {
                _ENTRY[form]: as_text(document, form) if form == "html" else markdown.write(document, figures=True)
            }
        for name, text in texts.items():
            save(name, text.encode())
    images = [_IMAGES[form] for form in forms if form in _IMAGES]
    for figure in (block for block in document.blocks if images and isinstance(block, Figure)):
        for image, content in zip(images, render(figure, *images), strict=True):
            save(f"figures/{figure.name}.{image}", content)
    log.info("Wrote %s", " and ".join(str(folder / _ENTRY[form]) for form in forms))
