"""A study beside the paper that it replicates."""

import math
import re
from collections import Counter

from gpbench.analysis import claims, timing
from gpbench.analysis.claims import Finding
from gpbench.report import wording
from gpbench.report.document import Block, Bullets, Cell, Table, Text
from gpbench.report.shown_study import ShownStudy
from gpbench.report.wording import measure_name, number
from gpbench.results.study import differences, summarise
from gpbench.suites.loader import load_suite
from gpbench.suites.paper import Check, Paper
from gpbench.suites.source import as_written, built_in_suites
from gpbench.wording import count, listed, some

_ON_PAPER = {claims.REPRODUCED: "holds", claims.PARTLY: "partly holds", claims.NOT_REPRODUCED: "fails"}
_IN_TALLY = {verdict: verdict for verdict in _ON_PAPER} | {
    claims.UNDECIDED: f"that {claims.UNDECIDED}",
    claims.TOO_FEW: f"with {claims.TOO_FEW}",
    claims.NOT_JUDGED: claims.NOT_JUDGED,
}


def departures(view: ShownStudy) -> list[str]:
    """How the stored settings differ from those of the built-in suite for the same paper."""
    suite = view.unlabelled
    if not suite.paper:
        return []
    for original in (load_suite(name) for name in built_in_suites() if "paper" in as_written(name)):
        if original.paper and original.paper.title == suite.paper.title:
            changes = []
            for ours, theirs in ((suite.methods, original.record().methods), (suite.problems, original.problems)):
                for name in (name for name in ours if name in theirs):
                    changes += differences(theirs[name], ours[name])
            return list(dict.fromkeys(changes))
    return [f"{key} was changed with --set" for key in suite.overrides]


def headline(view: ShownStudy) -> str:
    """One or two sentences for the summary, or nothing for a suite without claims."""
    changed = departures(view)
    warning = f"This is no longer a replication of the paper: {summarise(changed)}. " if changed else ""
    if not view.suite.claims:
        return warning.strip()
    verdicts = Counter(claims.verdict(claims.judge(claim, view.data)) for claim in view.suite.claims)
    tally = listed([f"{verdicts[verdict]} {words}" for verdict, words in _IN_TALLY.items() if verdicts[verdict]])
    return f"{warning}Of {count(len(view.suite.claims), 'claim')}: {tally}."


def blocks(view: ShownStudy) -> list[Block]:
    paper, found = view.suite.paper, list[Block]()
    if paper:
        found.append(Text(f"The paper is \u201c{paper.title}\u201d.", (paper.citation,) if paper.citation else ()))
    if text := headline(view):
        found.append(Text(text))
    if view.suite.claims:
        found += _claims(view)
    if paper:
        measures = dict.fromkeys(measure for _, _, measure, *_ in paper.numbers)
        found += filter(None, (_beside(view, paper, measure) for measure in measures))
    if paper and paper.readings:
        found.append(Text("Where the paper is silent or misprinted, this suite reads it as follows."))
        found.append(Bullets([*paper.readings]))
    return found


def _claims(view: ShownStudy) -> list[Table]:
    verdicts, evidence = [], []
    for position, claim in enumerate(view.suite.claims, 1):
        ours = claims.judge(claim, view.data)
        theirs = claims.judge_paper(claim, view.suite.paper) if view.suite.paper else None
        text = f"{claim.text} (Depends on the engine.)" if claim.depends_on_engine else claim.text
        on_paper = _ON_PAPER[claims.verdict(theirs)] if theirs else wording.BLANK
        numbered = Cell(str(position), value=position)
        verdicts.append([numbered, Cell(text), Cell(claims.verdict(ours), bold=True), Cell(on_paper)])
        for i, finding in enumerate(ours):
            paper_count = f"{theirs[i].count} of {len(theirs[i].holds)}" if theirs else wording.BLANK
            evidence.append([numbered, Cell(_rule(finding.check)), Cell(_evidence(finding)), Cell(paper_count)])
    on_verdicts = (
        "The claims. A rule is reproduced if it holds on as many problems as claimed, and partly if on at least "
        "half as many; a claim whose rules disagree is partly reproduced. A verdict needs "
        f"{claims.FEWEST_RUNS} runs in every cell. The last column applies the same rules to the paper's own "
        f"means ({wording.BLANK} where they need more than it prints).{_on_times(view)}"
    )
    on_evidence = "The rules behind the verdicts, and on how many problems each holds. Tests are at level "
    on_evidence += f"{view.alpha:g}, on {view.runs_behind(view.data.problems, view.measure('train'))}."
    prose = frozenset({1, 2, 3})
    return [
        Table("claims", on_verdicts, ["No.", "Claim", "Verdict", "Paper's numbers"], verdicts, prose=prose),
        Table("claims-evidence", on_evidence, ["No.", "Rule", "Here", "Paper's numbers"], evidence, prose=prose),
    ]


def _on_times(view: ShownStudy) -> str:
    if not any(check.is_timed for claim in view.suite.claims for check in claim.checks):
        return ""
    return (
        f" A claim on times {claims.UNDECIDED} if its verdict could change with each time moved by the machine's load "
        f"(a factor of {timing.LOAD:g} either way) or by chance (within its {100 * (1 - view.alpha):g}% confidence "
        "interval)."
    )


def _evidence(finding: Finding) -> str:
    total = len(finding.check.problems)
    if finding.hidden:
        return f"needs {some(finding.hidden)}, which this report leaves out"
    if finding.verdict == claims.TOO_FEW:
        return f"enough runs on {len(finding.holds)} of {total} problems"
    exceptions = [problem for problem, holds in finding.holds.items() if not holds]
    named = f" (not on {listed(exceptions)})" if 0 < len(exceptions) <= 4 else ""
    fewest, most = finding.counts
    spread = f", but load or chance could make that {fewest} to {most}" if fewest < most else ""
    return f"on {finding.count} of {total} problems{named}{spread}; the claim needs {finding.claimed}"


def _rule(check: Check) -> str:
    methods, either, others = listed(check.methods), listed(check.methods, "or"), listed(check.against)
    measure, test = measure_name(check.measure), check.test.capitalize()
    statistic = f"{check.statistic} {measure}"
    limits = {"above": check.above, "below": check.below}
    bounds = " and ".join(f"{word} {limit:g}" for word, limit in limits.items() if limit is not None)
    divisor = f"{check.statistic} {measure_name(check.against_measure)}" if check.against_measure else "that"
    return {
        "better": f"{methods}: significantly better {measure} than {others} ({test})",
        "not_better": f"{methods}: no significantly better {measure} than {others} ({test})",
        "alike": f"No two of {methods} differ significantly in {measure} ({test})",
        "best": f"The best {statistic} is that of {either}",
        "not_best": f"The best {statistic} is not that of {either}",
        "worst": f"The worst {statistic} is that of {either}",
        "order": f"The order by {statistic}, best first, has a rank correlation {bounds} with the order {methods}",
        "ratio": f"The {statistic} of {methods}, divided by {divisor}{f' of {others}' if others else ''}, is {bounds}",
    }[check.kind]


def _beside(view: ShownStudy, paper: Paper, measure: str) -> Table | None:
    theirs = {(problem, method): mean for problem, method, name, mean, _ in paper.numbers if name == measure}
    problems = [name for name in view.data.problems if any(cell[0] == name for cell in theirs)]
    methods = [name for name in view.methods if any(cell[1] == name for cell in theirs)]
    # Times come from other machines and another engine, so only their ratios compare.
    unit = methods.pop(0) if measure == "seconds" and methods else None
    if not (problems and methods):
        return None

    def pair(problem: str, method: str) -> Cell:
        published, ours = theirs.get((problem, method), math.nan), view.data.sample(problem, method, measure).mean
        if unit:
            published /= theirs.get((problem, unit)) or math.nan
            ours /= view.data.sample(problem, unit, measure).mean or math.nan
        # The paper's 0.31 is not known to be 0.310.
        shown = number(published) if unit else re.sub(r"(\.\d*[1-9])0+$|\.0+$", r"\1", number(published))
        return Cell(f"{shown} / {number(ours)}", value=ours, numbers={"{}": ours, "{} paper": published})

    subject = f"Mean time as a multiple of {unit}'s" if unit else f"Mean {measure_name(measure)}"
    caption = f"{subject}: the paper's / ours over {view.runs_behind(problems, measure)}."
    if unit:
        caption += " Time depends on the engine."
    rows = [[Cell(problem), *(pair(problem, method) for method in methods)] for problem in problems]
    samples = [view.data.sample(problem, method, measure) for problem in problems for method in methods]
    notes = []
    if dropped := sum(sample.failed + sample.not_finite for sample in samples):
        notes.append(f"Our means leave out {count(dropped, 'run')} that failed or had an infinite error.")
    return Table(f"paper-{measure.replace('_', '-')}", caption, ["Problem", *methods], rows, notes=notes)
