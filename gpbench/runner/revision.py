"""What an edited suite asks of the runs that are stored: new names for some methods, and a fresh start for others."""

import shlex
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from gpbench.algorithms.method import Method
from gpbench.algorithms.record import MethodRecord
from gpbench.algorithms.user.code import is_hash
from gpbench.errors import GpbenchError
from gpbench.results.revise import paired, renamed, without
from gpbench.results.store import Results
from gpbench.results.study import Study, differences
from gpbench.suites.suite import GridPoint, Suite
from gpbench.wording import count


@dataclass(frozen=True)
class Revision:
    renames: dict[str, str] = field(default_factory=dict)  # by the stored name
    removed: dict[str, int] = field(default_factory=dict)  # how many finished runs go, by the stored name
    restarted: dict[str, MethodRecord] = field(default_factory=dict)  # what takes their place
    grids: dict[str, GridPoint] = field(default_factory=dict)  # the suite's

    def __bool__(self) -> bool:
        return bool(self.renames or self.removed)

    def applied(self, stored: Results) -> Results:
        """A restarted method is still asked for, so `status` counts its runs as missing on every problem."""
        if not self:
            return stored
        emptied = without(stored, self.removed)
        study = emptied.study.replaced(requests=stored.study.requests)
        spelled = {name.casefold(): name for name in (*self.restarted, *self.renames.values())}
        names = {name: spelled[name.casefold()] for name in self.removed} | self.renames
        results = renamed(Results(study, emptied.runs), names)
        suite, new = results.study.suite, spelled.values()
        grids = {name: point for name, point in suite.grids.items() if name not in new}
        grids |= {name: point for name, point in self.grids.items() if name in new}
        return results.with_suite(methods=suite.methods | self.restarted, grids=grids)

    def news(self, backup: Path | None) -> Iterator[str]:
        """What was done, or without a backup for removed runs, what would be."""
        for name, runs in self.removed.items():
            if runs:
                kept = f"stay in {backup}" if backup else "would go to a backup"
                yield f"{name} starts again; its {count(runs, 'earlier run')} {kept}."
        for old, new in self.renames.items():
            yield f"{old} is now {new}, which has the same settings and keeps its runs."


class _Compared:
    """A grid has many pairs of methods, so each one's settings are laid out once."""

    def __init__(self, record: MethodRecord) -> None:
        self.record = record
        self._settings = {key: value for key, value in record.flat().items() if value is not None and not is_hash(key)}

    def same(self, other: "_Compared") -> bool:
        return self._settings == other._settings and not differences(self.record, other.record)


class _Matcher:
    """Compares stored methods with the suite's, whose code is loaded only if a question needs it."""

    def __init__(self, stored: Study, suite: Suite) -> None:
        self._suite = suite
        self._stored = {name: _Compared(record) for name, record in stored.suite.methods.items()}
        self._current: dict[tuple[str, str, int, bool], _Compared | None] = {}

    def same(self, old: str, new: str) -> bool:
        if old not in self._stored or new not in self._suite.methods:
            return False
        record = self._stored[old].record
        key = new, record.algorithm, record.version, record.has_earlier_loop
        if key not in self._current:
            current = _recorded(record.continued(self._suite.methods[new]))
            self._current[key] = _Compared(current) if current else None
        other = self._current[key]
        return self._stored[old].same(other) if other else old == new

    def is_outdated(self, old: str, new: str) -> bool:
        """Whether starting again would give other runs than the stored ones."""
        return self._stored[old].record.has_earlier_loop or not self.same(old, new)


def _recorded(method: Method) -> MethodRecord | None:
    """None for a method that does not load. Running it says why."""
    with suppress(GpbenchError):
        return MethodRecord.of(method.pinned())
    return None


def revise(stored: Results, suite: Suite, chosen: Collection[str], redo: Collection[str]) -> Revision:
    """`redo` restarts only a method that has changed, so that repeating the command goes on."""
    study, match = stored.study, _Matcher(stored.study, suite)
    finished = stored.runs.loc[stored.runs["status"] == "ok", "method"].value_counts()
    asked = {name.casefold(): name for name in redo}
    renames = _renames(study, suite, chosen, match)
    yielding = [name for name in study.suite.methods if name.casefold() in asked or name not in finished]
    renames = study.free_renames(renames, yielding)
    arriving = {name.casefold() for name in renames.values()}
    removed, restarted = {}, {}
    for old in (name for name in yielding if name not in renames):
        new = asked.get(old.casefold())
        if old.casefold() in arriving:
            removed[old] = int(finished.get(old, 0))
        elif new and match.is_outdated(old, new) and (record := _recorded(suite.methods[new])):
            removed[old], restarted[new] = int(finished.get(old, 0)), record
    return Revision(renames, removed, restarted, suite.grids)


def _renames(study: Study, suite: Suite, chosen: Collection[str], match: _Matcher) -> dict[str, str]:
    """Pair the stored methods that have lost their name with the suite's that lack their runs."""
    stored = study.suite.methods
    if study.suite.name != suite.name and not study.suite.problems.keys() <= suite.problems.keys():
        return {}  # another study that shares the file, and no later draft of this one
    lacking = [new for new in chosen if not match.same(new, new)]
    if stored.keys() <= suite.methods.keys() and not any(match.same(old, new) for old in stored for new in lacking):
        return {}
    lacking += [new for new in suite.methods if new not in chosen and not match.same(new, new)]
    return paired([old for old in stored if not match.same(old, old)], lacking, match.same, taken=stored)


def typed(names: Collection[str]) -> str:
    """A list of methods as it must be typed after an option."""
    cells = ('"' + name.replace('"', '""') + '"' if {*name} & {",", '"'} else name for name in names)
    return shlex.quote(",".join(cells))
