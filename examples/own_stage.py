"""The default search with one more stage, which scans each column for a wave in the best formula's residuals."""

import numpy as np

from gpbench import search
from gpbench.algorithms import laws


def waves(run, archive, recipe):
    rows, best, space = archive.rows, archive.best.tree, run.space()
    residuals = rows.y - run.objective(rows).outputs(best)[0]
    trees = []
    for column, x in enumerate(rows.X.T):
        frequencies = np.arange(1, min(len(x), 400)) * np.pi / 2 / (np.ptp(x) or 1)
        angles = np.outer(frequencies, x)
        sines, cosines = (search.numeric.screen(search.numeric.apply(f, angles), [], residuals) for f in ("sin", "cos"))
        peak = np.argmin(sines[0] + cosines[0])  # of the shares of the residuals that each leaves
        is_sine = sines[0][peak] < cosines[0][peak]
        wave = [float(frequencies[peak]), column, "mul", 0.1, "add", "sin" if is_sine else "cos"]
        trees.append([*best.nodes, *wave, "add"])  # the archive solves for its amplitude, and tunes the rest
    return space.build(trees)


@search.algorithm(version=1)
def with_waves(run):
    return laws.find_law(run, stages=(*laws.STAGES, waves))
