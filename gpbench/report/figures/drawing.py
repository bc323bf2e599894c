"""Draws a report's figures, on several cores where that pays."""

import gc
from collections.abc import Generator, Sequence
from concurrent.futures import BrokenExecutor, as_completed
from contextlib import closing
from dataclasses import replace

from tqdm import tqdm

from gpbench.errors import GpbenchError
from gpbench.report.document import Figure, Panels
from gpbench.report.figures import canvas
from gpbench.system.processes import Pool, available_cores

Images = dict[str, bytes]  # one figure, by format

_PANELS_A_WORKER = 24  # a worker takes as long to start as eight panels take to draw


def draw(figures: Sequence[Figure], forms: Sequence[str]) -> dict[str, Images]:
    """Each figure by its name. The bytes do not depend on which process drew them."""
    panels = sum(figure.draw.count for figure in figures if isinstance(figure.draw, Panels))
    workers = min(available_cores(), panels // _PANELS_A_WORKER)
    drawn = _in_workers(figures, forms, workers) if workers > 1 else (_images(figure, forms) for figure in figures)
    with closing(drawn):
        return dict(tqdm(drawn, "Drawing", len(figures), leave=False, unit="figure", smoothing=0, disable=None))


def _images(figure: Figure, forms: Sequence[str]) -> tuple[str, Images]:
    return figure.name, dict(zip(forms, canvas.render(figure, *forms), strict=True))


def _prepare() -> None:
    gc.freeze()  # a figure is thousands of objects, and each collection would go through all of Matplotlib's too


def _in_workers(
    figures: Sequence[Figure], forms: Sequence[str], workers: int
) -> Generator[tuple[str, Images], None, None]:
    """Workers only return bytes, so whatever becomes of them, no file is touched."""
    pool = Pool(workers, _prepare)
    try:
        futures = []
        for figure in figures:
            if isinstance(figure.draw, Panels):
                futures.append(pool.submit(_images, replace(figure, draw=figure.draw.packed()), forms))
        yield from (_images(figure, forms) for figure in figures if not isinstance(figure.draw, Panels))
        yield from (future.result() for future in as_completed(futures))
    except BrokenExecutor:
        raise GpbenchError(
            "a process died while it drew figures, so nothing was written; if memory is short, set LOKY_MAX_CPU_COUNT=1"
        ) from None
    finally:
        pool.close()
