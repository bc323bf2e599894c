"""Reads a YAML catalog of laws in the format of Saegert's symbolic-data. Its formulas are text, and are never run."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import yaml
from pydantic import model_validator

from gpbench.errors import GpbenchError
from gpbench.models.printer import quote
from gpbench.schema import Schema, one_of
from gpbench.system.files import decode, read_bytes

ROWS = 512  # to fit, and as many to test, as in srbf
SIZE_LIMIT = 32 << 20
NESTING_LIMIT = 32

_TARGET = "v0"
_DISTRIBUTIONS = {"uni": "uniform", "log": "log", "int": "integer"}
_LEXEME = re.compile(r"neg\s*\(|\w+|.", re.DOTALL)


class _Loader(getattr(yaml, "CSafeLoader", yaml.SafeLoader)):  # type: ignore[misc]
    """The compiled one, where PyYAML has it. Scalars stay text, or the law 1.10 would be called 1.1."""


_Loader.yaml_implicit_resolvers = {}
_Loader.add_implicit_resolver("tag:yaml.org,2002:merge", re.compile("<<$"), ["<"])
_Loader.add_implicit_resolver("tag:yaml.org,2002:null", re.compile("(~|null|)$"), ["~", "n", ""])


class Law(NamedTuple):
    problem: dict[str, Any]  # as a suite would write it
    description: str


class _Table(Schema):
    """A catalog holds much that sampling does not need, such as units and sources."""

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, table: Any) -> Any:
        if not isinstance(table, Mapping):
            return table
        folded = {str(key).casefold(): value for key, value in table.items()}
        return {key: value for key, value in folded.items() if key in cls.model_fields and value is not None}


_Distribution = Annotated[str, one_of("distribution", *_DISTRIBUTIONS)]
_Sign = Annotated[str, one_of("sign", "pos", "neg", "pos_neg")]


class _Variable(_Table):
    name: str = ""
    sample_range: tuple[float, float]
    sample_type: tuple[_Distribution, _Sign] = ("uni", "pos")


class _Meta(_Table):
    problem: str = ""


class _Expression(_Table):
    prepared: str  # over the keys of `vars`
    vars: dict[str, Any]
    meta: _Meta | None = None


class _Catalog(_Table):
    expressions: dict[str, Any]


def read_catalog(path: Path, family: str) -> dict[str, Law]:
    """The laws by name, each written FAMILY:NAME."""
    try:
        expressions = _Catalog.check(_load(path)).expressions
        if not expressions:
            raise GpbenchError("it has no expressions")
        # Many catalogs repeat their own name in each law's.
        own_name = re.compile(rf"^{re.escape(family)}[-_](?=.)", re.IGNORECASE)
        names = [f"{family}:{own_name.sub('', key)}" for key in expressions]
        _refuse_repeats([name.casefold() for name in names], "two laws would be called")
        return {name: _law(table, key) for name, (key, table) in zip(names, expressions.items(), strict=True)}
    except GpbenchError as error:
        raise GpbenchError(f"{path.name}: {error}") from None


def _load(path: Path) -> Any:
    text, _ = decode(read_bytes(path, SIZE_LIMIT))
    try:
        _check_structure(yaml.parse(text, _Loader))
        document = yaml.load(text, _Loader)
    except (yaml.YAMLError, ValueError) as error:
        if isinstance(error, GpbenchError):
            raise
        raise GpbenchError(f"not valid YAML: {' '.join(str(error).split())}") from None
    if not isinstance(document, dict):
        raise GpbenchError("it is no catalog; it needs a table called expressions")
    return document


def _check_structure(events: Iterator[yaml.Event]) -> None:
    """PyYAML's loader would overflow the stack on deep nesting, and keep only the last of two equal keys."""
    open_collections: list[list[str | None]] = []  # the items of each so far, with None for those that are no text
    for event in events:
        if isinstance(event, yaml.NodeEvent) and open_collections:
            open_collections[-1].append(event.value if isinstance(event, yaml.ScalarEvent) else None)
        if isinstance(event, yaml.CollectionStartEvent):
            open_collections.append([])
        if isinstance(event, yaml.CollectionEndEvent):
            items = open_collections.pop()
            if isinstance(event, yaml.MappingEndEvent):
                _refuse_repeats([key for key in items[::2] if key], "one table has two keys called")
        if len(open_collections) > NESTING_LIMIT:
            raise GpbenchError(f"tables and lists may nest at most {NESTING_LIMIT} deep")


def _refuse_repeats(names: list[str], fault: str) -> None:
    if len({*names}) < len(names):
        raise GpbenchError(f"{fault} {Counter(names).most_common(1)[0][0]!r}; rename one")


def _law(table: Any, where: str) -> Law:
    expression = _Expression.check(table, where)
    names = {}
    sampling: dict[str, Any] = {"points": ROWS, "range": {}, "distribution": {}, "signed": []}
    for key, own in expression.vars.items():
        if key == _TARGET:
            continue
        variable = _Variable.check(own, f"{where}.vars.{key}")
        name = names[key] = variable.name or key
        distribution, sign = variable.sample_type
        sampling["range"][name] = _range(variable, f"{where}.vars.{key}")
        sampling["distribution"][name] = _DISTRIBUTIONS[distribution]
        if sign == "pos_neg":
            sampling["signed"].append(name)
    _refuse_repeats([*names.values()], f"{where}: two variables are called")
    formula = _in_own_names(expression.prepared, names)
    problem = {"formula": formula, "variables": [*names.values()], "train": sampling, "test": sampling, "redraw": True}
    return Law(problem, expression.meta.problem if expression.meta else "")


def _range(variable: _Variable, where: str) -> list[float]:
    """The sign `pos` leaves a value as it was drawn, even if that is below 0."""
    (low, high), (distribution, sign) = variable.sample_range, variable.sample_type
    if sign != "neg":
        return [low, high]
    if distribution == "log" or low < 0 < high:
        raise GpbenchError(
            f"{where}: neg needs uni or int, and a range on one side of 0; or use pos, and negate it in the formula"
        )
    return sorted([-abs(low), -abs(high)])


def _in_own_names(prepared: str, names: Mapping[str, str]) -> str:
    """With the variables' names for their keys, a minus sign for neg(), and ** for ^."""
    parts, closings = [], []
    for lexeme in _LEXEME.findall(prepared.replace("^", "**")):
        if lexeme.endswith("("):
            is_negation = lexeme != "("
            parts.append("(-(" if is_negation else "(")
            closings.append("))" if is_negation else ")")
        elif lexeme == ")" and closings:
            parts.append(closings.pop())
        else:
            parts.append(quote(names[lexeme]) if lexeme in names else lexeme)
    return "".join(parts)
