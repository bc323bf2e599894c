"""Another paper's table of results, which a report sets the study's methods among."""

import math
import re
from collections.abc import Iterator
from itertools import combinations
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from pydantic import BeforeValidator

from gpbench.datasets.definitions import TableFormat
from gpbench.datasets.tables.numbers import Stored, decimal_mark, is_missing, is_word, to_number
from gpbench.errors import GpbenchError, suggest
from gpbench.schema import FileName, Schema

RATES = ("recovered", "recovered_srbench", "matched")

# Each column's own name, then what papers call it, in the spelling of `_folded`.
_HEADINGS = {
    "problem": "problem|problems|dataset|datasets|dataset name|data set|benchmark|equation|function",
    "method": "method|methods|algorithm|algorithms|regressor",
    "noise": "noise|noise level|target noise",
    "test_r2": "test r2|r2 test|r2|median r2|median test r2",
    "test_pearson_r2": "test pearson r2|pearson r2",
    "test_rmse": "test rmse|rmse test|rmse|median rmse|median test rmse",
    "test_mse": "test mse|mse test|mse|median mse|median test mse",
    "size": "size|model size|median size|complexity|nodes",
    "recovered": "recovered|recovery|recovery rate",
    "recovered_srbench": "recovered srbench|solution rate|symbolic solution rate",
    "matched": "matched|numeric recovery|numeric recovery rate",
}
_ROLES = {heading: role for role, headings in _HEADINGS.items() for heading in headings.split("|")}
_KEYS, _MEASURES = [*_HEADINGS][:3], [*_HEADINGS][3:]
_SPREAD = re.compile(r"(?<=[\d%*])\s*(?:±|\+/?-|\(|\[).*")  # as in 0.93 ± 0.01


class Score(NamedTuple):
    problem: str
    method: str
    noise: float
    measure: str
    value: float  # a rate is a share of 1


class Published(Schema):
    """As a results file holds it, so that a report needs no other file."""

    scores: tuple[Score, ...]
    protocol: tuple[str, ...] = ()  # how the paper's set-up differs from the study's


def _measure(name: Any) -> str:
    if (role := _ROLES.get(_folded(str(name)))) not in _MEASURES:
        raise GpbenchError(f"unknown measure {name!r}; {suggest(str(name), _MEASURES)}")
    return str(role)


class PublishedTable(TableFormat):
    """A suite's `[published.NAME]`."""

    file: FileName
    measure: Annotated[str, BeforeValidator(_measure)] | None = None  # where the columns are methods or problems
    protocol: Annotated[tuple[str, ...], BeforeValidator(lambda text: [text] if isinstance(text, str) else text)] = ()


def read_published(table: Any, where: str) -> Published:
    spec = PublishedTable.check(table, where)
    try:
        return Published(scores=tuple(read_scores(spec)), protocol=spec.protocol)
    except GpbenchError as error:
        raise GpbenchError(f"{where}: {Path(spec.file).name}: {error}") from None


def _folded(heading: str) -> str:
    return " ".join(re.findall("[a-z0-9]+", heading.casefold().replace("²", "2").replace("^", "")))


class _Entry(NamedTuple):
    """One cell of results, as written."""

    where: str
    problem: str
    method: str
    noise: str
    measure: str
    text: str
    percent: bool  # by its heading


def read_scores(spec: PublishedTable) -> list[Score]:
    from gpbench.datasets.tables.cells import read_cells

    source = read_cells(Path(spec.file), spec.sheet, spec.encoding)
    rows = [(number, [*map(_plain, cells)]) for number, cells in source.rows]
    entries = list(_entries([row for row in rows if "".join(row[1]).strip("-:")], spec.measure, source.hint))
    if not entries:
        raise GpbenchError(f"it has a header but no results{source.hint}")
    texts = (text for entry in entries for text in (entry.text, entry.noise))
    mark = spec.decimal or decimal_mark(texts, source.separator) or "."
    values = [_number(entry.text, mark, entry.where) for entry in entries]
    in_percent = {entry.measure for entry, value in zip(entries, values, strict=True) if entry.percent or value > 1}
    spellings: dict[str, str] = {}
    scores: dict[tuple[str, str, float, str], float] = {}
    for entry, value in zip(entries, values, strict=True):
        value = _checked(entry, value, entry.measure in in_percent)
        method = spellings.setdefault(entry.method.casefold(), entry.method)
        key = (entry.problem, method, _noise(entry, mark), entry.measure)
        if scores.setdefault(key, value) != value:
            raise GpbenchError(
                f"{entry.where}: {entry.method} on {entry.problem} stands twice; give one value for all runs"
            )
    return [Score(*key, value) for key, value in scores.items()]


def _noise(entry: _Entry, mark: str) -> float:
    level = to_number(entry.noise, mark)
    if level is None or not 0 <= level < math.inf:
        row = entry.where.partition(",")[0]
        raise GpbenchError(f"{row}: the noise {entry.noise!r:.40} is no level; write a number, and 0 for none")
    return level


def _checked(entry: _Entry, value: float, in_percent: bool) -> float:
    where = f"{entry.where}: {entry.text!r:.40}"
    if entry.measure in RATES:
        value /= 100 if in_percent and not {"%", "/"} & {*entry.text} else 1
        if not 0 <= value <= 1:
            raise GpbenchError(f"{where} is no rate; write it as 0.8, 80% or 8/10")
    elif entry.measure.endswith("r2") and value > 1:
        raise GpbenchError(f"{where} is above 1, which no R² is; write 0.93 or 93%")
    elif entry.measure != "test_r2" and value < 0:
        raise GpbenchError(f"{where} is below 0, which no {entry.measure} is; mend it, or leave the cell empty")
    return value


def _plain(cell: str) -> str:
    """Without the stars of Markdown's bold, of a footnote or of SRBench's symbolic methods."""
    return cell if isinstance(cell, Stored) else " ".join(cell.split()).strip("* ")


def _number(text: str, mark: str, where: str) -> float:
    if (share := re.fullmatch(r"(\d{1,9}) ?/ ?([1-9]\d{0,8})", text)) is not None:
        return int(share[1]) / int(share[2])
    if (value := to_number(text, mark)) is None or not math.isfinite(value):
        raise GpbenchError(f"{where}: {text!r:.40} is no finite number; mend it, or leave the cell empty")
    return value


def _entries(rows: list[tuple[int, list[str]]], measure: str | None, hint: str) -> Iterator[_Entry]:
    from gpbench.datasets.tables.header import is_marked

    start, header, keys = _find_header(rows, measure, hint)
    columns = _result_columns(header, keys, measure)
    above = {"noise": "0"}
    for number, cells in rows[start + 1 :]:
        cells = cells + [""] * (len(header) - len(cells))
        if (is_marked(cells) and not cells[0][1:].isdecimal()) or all(is_missing(cells[i]) for i in columns):
            continue
        if "".join(cells[len(header) :]):
            raise GpbenchError(f"row {number} has more cells than the header; put quotes round a cell with a separator")
        # A merged cell names all its rows, but is saved in the first.
        above |= {role: cells[i] for role, i in keys.items() if cells[i]}
        if lacking := keys.keys() - above.keys():
            raise GpbenchError(f"row {number} names no {min(lacking)}; fill it in")
        for i, what in columns.items():
            text = cells[i] if isinstance(cells[i], Stored) else _SPREAD.sub("", cells[i]).strip("*")
            if not is_missing(text):
                problem, method = (str(above.get(role, header[i])) for role in ("problem", "method"))
                where = f"row {number}, column {header[i]!r}"
                yield _Entry(where, problem, method, above["noise"], what, text, "%" in header[i])


def _find_header(
    rows: list[tuple[int, list[str]]], measure: str | None, hint: str
) -> tuple[int, list[str], dict[str, int]]:
    """Its place, its cells, and the columns that say whose result a row is."""
    for start, (_, cells) in enumerate(rows):
        roles = [_ROLES.get(_folded(cell)) for cell in cells]
        keys = {role: roles.index(role) for role in _KEYS if role in roles}
        if keys.keys() - {"noise"} and sum(map(bool, cells)) > 1:
            return start, cells, keys
    for start, (_, cells) in enumerate(rows if measure else ()):
        if any(map(is_word, cells[1:])):  # the methods, beside a corner that is empty or has some other word
            return start, cells, {"problem": 0}
    raise GpbenchError(f"it needs a header that has a column called problem or method{hint}")


def _result_columns(header: list[str], keys: dict[str, int], measure: str | None) -> dict[int, str]:
    others = {i: name for i, name in enumerate(header) if name and i not in keys.values() and name != "Unnamed: 0"}
    if not keys.keys() >= {"problem", "method"}:
        if measure is None:
            lacking = "method" if "problem" in keys else "problem"
            raise GpbenchError(f'add a column called {lacking}, or if each column is one, set measure, as to "test_r2"')
        return dict.fromkeys(others, measure)
    found = {i: role for i, name in others.items() if (role := _ROLES.get(_folded(name), "")) in _MEASURES}
    if not found:
        raise GpbenchError(f"no column is a measure; call one {', '.join(_MEASURES[:-1])} or {_MEASURES[-1]}")
    for i, j in combinations(found, 2):
        if found[i] == found[j]:
            raise GpbenchError(f"the columns {header[i]!r} and {header[j]!r} both give {found[i]}; rename one")
    return {i: role for i, role in found.items() if measure in (None, role)}
