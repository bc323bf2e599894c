"""Results on disk: NAME.h5, and while a study runs, its newest runs in NAME.h5.parts/.

No file is ever modified. A run is safe once its part is renamed into place. Compaction writes a new
NAME.h5 and only then deletes the parts, so a reader that takes the parts first misses nothing.
"""

import logging
import os
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import pandas as pd

from gpbench.errors import GpbenchError, suggest
from gpbench.results.caveats import caveats
from gpbench.results.hdf5 import KEY, DamagedError, decode, encode, to_frame
from gpbench.results.study import Key, Study, summarise
from gpbench.system.files import write_atomically
from gpbench.system.lock import exclusive

log = logging.getLogger(__name__)

PARTS_BEFORE_COMPACTION = 100


@dataclass(frozen=True)
class Results:
    study: Study
    runs: pd.DataFrame  # in the suite's order

    def with_suite(self, **changes: Any) -> "Results":
        return Results(self.study.replaced(suite=self.study.suite.replaced(**changes)), self.runs)

    def keys(self, status: str | None = None) -> set[Key]:
        runs = self.runs if status is None else self.runs[self.runs["status"] == status]
        return set(map(Key._make, zip(*(runs[name].tolist() for name in KEY), strict=True)))


def _parts_folder(path: Path) -> Path:
    return path.resolve().with_name(path.resolve().name + ".parts")


def _parts(path: Path) -> list[Path]:
    return sorted(_parts_folder(path).glob("*.h5"))


def exists(path: Path) -> bool:
    return path.exists() or bool(_parts(path))


def read(path: Path, columns: Collection[str] | None = None, without: Collection[str] = ()) -> Results:
    """Read a study, running or not. The key and the status come with any choice of columns."""
    return _read(path, None if columns is None else {*KEY, "status", *columns}, without, _pass_over)


@cache  # a command may read a study several times
def _pass_over(part: Path) -> None:
    log.warning("%s is damaged, so its runs count as missing; `gpbench run` does them again.", part)


def _read(
    path: Path, columns: Collection[str] | None, without: Collection[str], on_damage: Callable[[Path], None]
) -> Results:
    pieces = [*_read_parts(path, columns, without, on_damage)]
    with suppress(FileNotFoundError):
        pieces.append(decode(path, columns, without))
    if not pieces:
        nearby = [str(other) for other in path.parent.glob("*.h5")]
        raise GpbenchError(f"{path} does not exist" + (f"; {suggest(str(path), nearby)}" if nearby else ""))
    study = pieces[0][0]
    for older, _ in pieces[1:]:
        if older == study:
            continue
        if faults := list(older.conflicts(study)):
            raise GpbenchError(
                f"{_parts_folder(path)} is of another study than {path} ({summarise(faults)}); move it away"
            )
        study = study.joined(older).replaced(requests=study.requests)
    return Results(study, combine(study, [runs for _, runs in pieces]))


def _read_parts(
    path: Path, columns: Collection[str] | None, without: Collection[str], on_damage: Callable[[Path], None]
) -> Iterator[tuple[Study, pd.DataFrame]]:
    """The newest first."""
    for part in reversed(_parts(path)):
        try:
            yield decode(part, columns, without)
        except FileNotFoundError:
            continue  # compacted meanwhile, so its runs are in the main file
        except DamagedError:
            on_damage(part)


def whereabouts(path: Path) -> str:
    """Where a study's runs lie at this moment."""
    if not _parts(path):
        return str(path)
    return f"{path} and {path}.parts/" if path.exists() else f"{path}.parts/"


def combine(study: Study, frames: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Keep one row a run, in the suite's order. A finished run beats a failed one, and otherwise the first counts."""
    runs = pd.concat([frame for frame in frames if len(frame)] or frames[:1], ignore_index=True)
    order = pd.DataFrame(
        {
            "problem": pd.Index(study.suite.problems).get_indexer(runs["problem"]),
            "method": pd.Index(study.suite.methods).get_indexer(runs["method"]),
            "run": runs["run"],
            "failed": runs["status"] != "ok",
        }
    )
    kept = order.sort_values([*KEY, "failed"], kind="stable").drop_duplicates(KEY).index
    return runs.loc[kept].reset_index(drop=True)


class Writer:
    """The only writer of one results file. Get one from `writing`."""

    def __init__(self, path: Path, check_lock: Callable[[], None]) -> None:
        self._path, self._check_lock = path, check_lock
        self.caveats: list[str] = []  # of the runs that it last wrote to the main file
        # Every column, and before anything is planned, so that the runs of a damaged part are planned again.
        list(_read_parts(path, None, (), self._set_aside))

    def _set_aside(self, part: Path) -> None:
        folder = part.parent.with_suffix(".damaged")
        folder.mkdir(exist_ok=True)
        part.rename(folder / part.name)
        log.warning("%s is damaged, and was moved to %s/; its runs count as missing.", part, folder)

    def _write(self, file: Path, study: Study, runs: pd.DataFrame) -> None:
        content = encode(study, runs)
        self._check_lock()
        write_atomically(file, content)

    def add(self, study: Study, rows: list[dict[str, Any]]) -> None:
        name = f"{time.time_ns():020}-{os.getpid()}.h5"
        self._write(_parts_folder(self._path) / name, study, to_frame(rows))

    def crowded(self) -> bool:
        return len(_parts(self._path)) >= PARTS_BEFORE_COMPACTION

    def compact(self, study: Study) -> None:
        """Bring every part into the main file, under this description. Failed runs of what it redefines are dropped."""
        stored = _read(self._path, None, (), self._set_aside) if exists(self._path) else Results(study, to_frame([]))
        runs = stored.runs
        if any(stored.study.conflicts(study)):
            self.replace(stored)  # so that no kill can leave parts beside a file that disagrees with them
            redefined = [runs[kind[:-1]].isin([*stored.study.changed(study, kind)]) for kind in ("methods", "problems")]
            nothing_finished = not (runs["status"] == "ok").any()
            runs = runs[~(redefined[0] | redefined[1] | nothing_finished)]
        self.replace(Results(study, combine(study, [runs])))

    def replace(self, results: Results) -> None:
        folder = _parts_folder(self._path)
        leftovers = [*_parts(self._path), *folder.glob(".*.draft")]
        self._write(self._path.resolve(), results.study, results.runs)
        self.caveats = caveats(results.runs)
        for leftover in leftovers:
            leftover.unlink()
        with suppress(OSError):
            folder.rmdir()

    def settled(self) -> Results:
        """All that is stored, with no part left that a kill could leave beside a revised file."""
        stored = _read(self._path, None, (), self._set_aside)
        if self.has_parts():
            self.replace(stored)
        return stored

    def back_up(self) -> Path:
        """Copy the settled file into NAME.h5.backups/, under a number above all that are there."""
        folder = self._path.with_name(f"{self._path.name}.backups")
        taken = [int(file.stem) for file in folder.glob("*.h5") if file.stem.isdecimal()]
        backup = folder / f"{max(taken, default=0) + 1}.h5"
        self._check_lock()
        write_atomically(backup, self._path.read_bytes())
        return backup

    def has_parts(self) -> bool:
        return _parts_folder(self._path).exists()


@contextmanager
def writing(path: Path) -> Iterator[Writer]:
    if path.is_dir():
        raise GpbenchError(f"{path} is a folder; name a file, such as {path / 'results.h5'}")
    path.resolve().parent.mkdir(parents=True, exist_ok=True)
    with exclusive(path) as check_lock:
        writer = Writer(path, check_lock)
        yield writer
    # Here, so that no command can put two judges' verdicts in one file without saying so.
    for caveat in writer.caveats:
        log.warning("%s.", caveat)
