"""A problem with its data at hand, ready to give each run its sets."""

from dataclasses import dataclass
from pathlib import Path

from gpbench.datasets.definitions import CatalogProblem, Definition, FormulaProblem, Splitting, TableProblem
from gpbench.datasets.sample import Dataset, digest
from gpbench.datasets.sampling.splits import check_rows, split_rows
from gpbench.datasets.sampling.synthetic import draw, with_noise
from gpbench.engine.random import Random, derive_seed
from gpbench.errors import GpbenchError
from gpbench.models.model import Model
from gpbench.models.table_layout import Layout


@dataclass(frozen=True)
class Problem:
    name: str
    definition: Definition
    variables: tuple[str, ...]
    data_hash: str
    table: Dataset | None = None
    test_table: Dataset | None = None
    layout: Layout | None = None  # of a table that `fit` read

    @property
    def target(self) -> str:
        return self.table.target if self.table else "target"

    @property
    def reproducible(self) -> bool:
        return not (isinstance(self.definition, FormulaProblem) and self.definition.numpy_target)

    @property
    def truth(self) -> str | None:
        """The law behind the target, as a formula over `variables`, where one is known."""
        return self.definition.truth

    def run_seed(self, seed: int, run: int) -> int:
        """No method has a say in this, so all meet the same data and tests are paired."""
        return derive_seed(seed, (self.definition.seeded_as or self.name).casefold(), run)

    def sets(self, seed: int, run: int) -> dict[str, Dataset]:
        """With k folds, run r tests on fold r mod k of repeat r div k. A repeat's runs share one sample and shuffle."""
        definition = self.definition
        repeat, fold = divmod(run, definition.folds or 1)
        data_seed = self.run_seed(seed, repeat)
        if isinstance(definition, FormulaProblem):
            sets = draw(definition, data_seed)
            if not definition.is_cut:
                return sets
        else:
            assert self.table is not None
            sets = {"train": self.table} | ({"test": self.test_table} if self.test_table else {})
        table = sets["train"]
        for name, rows in split_rows(definition, len(table.y), derive_seed(data_seed, "split"), fold).items():
            sets[name] = table._replace(X=table.X[rows], y=table.y[rows])
            if name != "test" and not isinstance(definition, FormulaProblem):
                random = Random(derive_seed(self.run_seed(seed, run), "noise", name))
                sets[name] = sets[name]._replace(y=with_noise(sets[name].y, definition, random))
        return {name: sets[name] for name in definition.splits}


Tables = dict[str, tuple[Dataset, Dataset | None]]
_AFTER_READING = {*Splitting.model_fields, "truth"}


def prepare(name: str, definition: Definition, tables: Tables | None = None) -> Problem:
    """Read, fetch or try out a problem's data, so that any fault shows before the first run.

    `tables` keeps what was read, so that the points of a grid share one copy.
    """
    if isinstance(definition, FormulaProblem):
        try:
            check_rows(definition, definition.rows("train"))
            sets = draw(definition, 0).values()  # any one sample would change with the formula, ranges or generator
        except GpbenchError as error:
            raise GpbenchError(f"problems.{name}: {error}") from None
        arrays = [s.X for s in sets] + ([] if definition.numpy_target else [s.y for s in sets])
        return Problem(name, definition, definition.inputs, digest(*arrays))
    tables = {} if tables is None else tables
    key = repr([setting for setting in definition if setting[0] not in _AFTER_READING])
    if key not in tables:
        tables[key] = _read(definition)
    table, test = tables[key]
    try:
        check_rows(definition, len(table.y))
    except GpbenchError as error:
        source = definition.dataset if isinstance(definition, CatalogProblem) else Path(definition.file).name
        raise GpbenchError(f"{source}: {error}") from None
    if definition.truth is not None:
        try:
            Model.parse(definition.truth, table.variables)
        except GpbenchError as error:
            raise GpbenchError(f"problems.{name}.truth: {error}") from None
    data_hash = digest(*table[:2], *(test[:2] if test else ()))
    return Problem(name, definition, table.variables, data_hash, table, test)


def _read(definition: CatalogProblem | TableProblem) -> tuple[Dataset, Dataset | None]:
    # Imported here, because workers need neither the network's libraries nor the spreadsheets'.
    from gpbench.datasets.catalog.published import load_published
    from gpbench.datasets.tables.reader import read_dataset

    if isinstance(definition, CatalogProblem):
        return load_published(definition.dataset), None
    table, layout, *_ = read_dataset(definition)
    if definition.test_file is None:
        return table, None
    same_columns = {"file": definition.test_file, "target": table.target, "columns": table.variables, "ignore": ()}
    return table, read_dataset(definition.replaced(**same_columns), training=layout).dataset
