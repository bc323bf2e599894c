"""One sheet of an xlsx workbook. Another process reads it, because calamine may abort on a damaged file."""

import json
import zipfile
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

from gpbench.errors import GpbenchError, suggest
from gpbench.system.files import refuse_above
from gpbench.system.processes import Interpreter

WORKBOOK_LIMIT = 1 << 28  # bytes, unpacked

_READER = Path(__file__).with_name("sheet_reader.py")
_TOO_LARGE = "it is damaged, or has a stray cell far from the table"


class Sheet(NamedTuple):
    name: str
    rows: list[list[object]]  # from A1 on, with dates and times as text
    others: list[str]  # the visible sheets besides
    hidden_first: str | None  # the first sheet, if it was passed over for being hidden


def read_sheet(path: Path, wanted: str | None, may_be_hidden: bool) -> Sheet:
    """The wanted sheet, or else the first."""
    try:
        with zipfile.ZipFile(path) as archive:
            members = archive.infolist()
    except (zipfile.BadZipFile, NotImplementedError, ValueError) as error:
        raise _unreadable(str(error)) from None
    refuse_above(sum(member.file_size for member in members), WORKBOOK_LIMIT)
    answer = _ask_reader({"path": str(path), "wanted": wanted or "", "may_be_hidden": may_be_hidden})
    name, names = answer["name"], answer["names"]
    if not names:
        raise _unreadable("it has no sheet of cells")
    if name is None:
        cause = f"unknown sheet {wanted!r}" if wanted else "all its sheets are hidden, so set sheet"
        raise GpbenchError(f"{cause}; {suggest(wanted or '', names)}")
    others = [other for other in answer["visible"] if other != name]
    return Sheet(name, answer["rows"], others, None if wanted or name == names[0] else names[0])


def _ask_reader(question: dict[str, Any]) -> dict[str, Any]:
    with closing(Interpreter(str(_READER), json.dumps(question), quiet=True)) as reader:
        printed = reader.answers.read()
        if reader.process.wait():
            raise _unreadable(_TOO_LARGE)
    answer: dict[str, Any] = json.loads(printed)
    if "fault" in answer:
        raise _unreadable(answer["fault"] or _TOO_LARGE)  # a MemoryError has no words
    return answer


def _unreadable(cause: str) -> GpbenchError:
    return GpbenchError(f"it is no readable xlsx workbook ({cause:.200}); save it again, or as CSV")
