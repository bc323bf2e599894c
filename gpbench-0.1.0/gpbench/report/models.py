"""What the runs found and what they cost: sizes, times and the best formulas."""

import numpy as np

from gpbench.models.model import Model, tree_of
from gpbench.models.primitives import PRIMITIVES
from gpbench.report import wording
from gpbench.report.document import Cell, Formula, Table, Text
from gpbench.report.error_tables import best_of, mark, marks_note
from gpbench.report.view import View
from gpbench.report.wording import measure_name, score


def size_measure(view: View) -> str:
    """Tools count their own nodes in different ways, so beside an outside one only the simplified size is fair."""
    outside = any(view.suite.methods[name].outside for name in view.methods)
    return "simplified_size" if outside and np.isfinite(view.data.column("simplified_size")).any() else "size"


def cost(view: View, kind: str) -> Table:
    measure = size_measure(view) if kind == "size" else kind
    problems = view.data.problems
    samples = [view.samples(problem, measure) for problem in problems]
    brief = measure == "seconds" and not any(sample.mean >= 1 for row in samples for sample in row)
    baselines, rows = view.baselines[:1] if kind == "size" else [], []
    for problem, row in zip(problems, samples, strict=True):
        best = best_of([sample.mean for sample in row], measure)
        texts = [wording.mean_and_deviation(sample, unit=0.001 if brief else 1) for sample in row]
        marks = ["".join(mark(view, problem, method, b, measure) for b in baselines) for method in view.methods]
        texts = [f"{text} {sign}".strip() for text, sign in zip(texts, marks, strict=True)]
        spreads = [{"{}": sample.mean, "{} std": sample.deviation} for sample in row]
        rows.append([Cell(problem), *map(Cell, texts, best, [sample.mean for sample in row], spreads)])
    subject = {
        "size": "Model size in nodes, without scaling",
        "simplified_size": "Model size in nodes of the whole simplified formula, scaling included",
        "seconds": f"CPU time of the search in {'milliseconds' if brief else 'seconds'}",
    }[measure]
    caption = f"{subject}: mean ± std over {view.runs_behind(problems, measure)}, with the least in bold."
    caption += marks_note(view, measure, baselines, "size")
    return Table("time" if kind == "seconds" else kind, caption, ["Problem", *view.methods], rows)


def best_models(view: View) -> list[Formula]:
    """Each problem's best model, chosen on training error alone."""
    runs, formulas = view.data.results.runs, []
    if "train_mse" not in runs:
        return []
    usable = runs[(runs["status"] == "ok") & (runs["model"] != "")]
    for problem, group in usable.groupby("problem", sort=False):
        best = group.iloc[int(np.argmin(group["train_mse"]))]
        scores = [f"{measure_name(m)} {score(best[m], m)}" for m in map(view.measure, ("train", "test"))]
        caption = f"{problem}: {best['method']}, run {best['run']}; {best['size']} nodes, {', '.join(scores)}."
        model = Model.parse(best["model"], view.data.results.study.data[problem].variables)
        formulas.append(Formula(caption, model, plain=view.is_long))
    return formulas


def note(formulas: list[Formula]) -> Text:
    used = {token for formula in formulas for token in tree_of(formula.model).tokens()}
    opening = "Each problem's best model by training error, rounded for display. gpbench export gives it exactly."
    return Text(" ".join([opening, *(row.meaning for name, row in PRIMITIVES.items() if row.meaning and name in used)]))
