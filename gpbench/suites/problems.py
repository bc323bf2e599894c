"""Resolves a suite's `[problems]` and `[data]` into definitions, with one for each point of a problem's grid."""

from gpbench.datasets.catalog.problems import find, problem_table
from gpbench.datasets.definitions import Definition, FormulaProblem, Shared, Splitting, read_definition
from gpbench.errors import GpbenchError
from gpbench.suites import grid
from gpbench.suites.spreading import names_catalog_entry
from gpbench.suites.suite import GridPoint
from gpbench.suites.tables import Table, merge

PROBLEM_LIMIT = 100_000


def resolve_problems(tables: Table, data: Table) -> tuple[dict[str, Definition], dict[str, GridPoint]]:
    data = _with_plain_grid(data)
    for _, shared in grid.expand("data", data, "problems"):
        Shared.check(shared, "data")
    problems: dict[str, Definition] = {}
    grids, taken = {}, set()
    for written, own in tables.items():
        base, table = _from_catalog(written, own)
        where = f"problems.{base}"
        for values, fixed in grid.expand(where, _with_shared(_with_plain_grid(table), data), "problems"):
            definition = read_definition({"seeded_as": base} | fixed if values else fixed, where)
            name, point = grid.place(base, values, definition.model_dump(mode="json") if values else {})
            if name.casefold() in taken:
                raise GpbenchError(f"problems: {name!r} stands twice once grids are expanded")
            taken.add(name.casefold())
            problems[name] = definition
            if values:
                grids[name] = point
        if len(problems) > PROBLEM_LIMIT:
            raise GpbenchError(f"problems: their grids are past the limit of {PROBLEM_LIMIT:,} problems")
    return problems, grids


def _from_catalog(name: str, table: Table) -> tuple[str, Table]:
    try:
        if "dataset" in table:
            own = {key: value for key, value in table.items() if key != "dataset"}
            return name, merge(problem_table(str(table["dataset"])), own)
        if names_catalog_entry(table):
            exact, _ = find(name)
            return exact, merge(problem_table(exact), table)
    except GpbenchError as error:
        raise GpbenchError(f"problems.{name}: {error} (a problem of your own needs a file or a formula)") from None
    return name, table


def _with_plain_grid(table: Table) -> Table:
    """Keys match whatever their case, and "none" takes an inherited grid away."""
    axes = table.get("grid")
    if isinstance(axes, dict):
        return table | {"grid": {key.lower(): values for key, values in axes.items()}}
    return table | {"grid": {}} if str(axes).casefold() == "none" and axes is not None else table


def _with_shared(own: Table, data: Table) -> Table:
    """A problem takes what `[data]` sets or varies, if its kind has the key and it does not set the key itself."""
    keys = {*Splitting.model_fields}
    if "formula" in own:
        keys = {*FormulaProblem.model_fields}
        extras = own.get("extra_tests")
        if "validation" in own or (isinstance(extras, dict) and "validation" in extras):
            keys.remove("validation_fraction")
    keys -= own.keys()
    table = {key: value for key, value in data.items() if key in keys} | own
    axes = own.get("grid")
    if axes is None or (axes and isinstance(axes, dict)):
        table["grid"] = {key: values for key, values in data.get("grid", {}).items() if key in keys} | (axes or {})
    return table
