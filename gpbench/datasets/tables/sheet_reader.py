"""Prints a workbook's sheets, and the rows of one, as JSON. workbook.py runs this file as a script.

It imports nothing of gpbench, so that it starts at once.
"""

import json
import resource
import sys
from contextlib import suppress
from typing import Any

from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

# Bytes. calamine holds the whole rectangle around a sheet's cells, so one stray cell can ask for terabytes. The largest
# workbook that gpbench accepts needs half of this.
_MEMORY = 3 << 30


def _read(path: str, wanted: str, may_be_hidden: bool) -> dict[str, Any]:
    workbook = CalamineWorkbook.from_path(path)
    sheets = [sheet for sheet in workbook.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    names = [sheet.name for sheet in sheets]
    visible = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
    if wanted:
        choices = [name for name in names if name.casefold() == wanted.strip().casefold()]
    else:
        choices = names if may_be_hidden else visible
    answer: dict[str, Any] = {"names": names, "visible": visible, "name": None}
    if choices:
        rows = workbook.get_sheet_by_name(choices[0]).to_python(skip_empty_area=False)
        answer["name"] = choices[0]
        answer["rows"] = [row if row.count("") < len(row) else [] for row in rows]
    return answer


def _main() -> None:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with suppress(ValueError, OSError):  # the limit may be lower already, and macOS has none
        resource.setrlimit(resource.RLIMIT_AS, (_MEMORY, _MEMORY))
    try:
        answer = _read(**json.loads(sys.argv[1]))
    except BaseException as error:  # a panic in Rust is no Exception
        answer = {"fault": str(error)}
    print(json.dumps(answer, default=str))


if __name__ == "__main__":
    _main()
