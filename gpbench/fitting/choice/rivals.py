"""The forms that the rows cannot rule out, and where a further measurement would tell them apart."""

import numpy as np

from gpbench.engine.arrays import Floats
from gpbench.fitting.bands import form_of
from gpbench.fitting.choice.tameness import Surroundings
from gpbench.fitting.parameters.written import Written
from gpbench.fitting.result import Errors, Measurements, Parting, Rival
from gpbench.models.model import tree_of

SETTLED = 0.9  # a pick of this weight has no rivals worth naming
LEAST_WEIGHT, MOST_RIVALS = 0.03, 4
TELLING = 2.0  # standard deviations of a measurement, by which predictions must differ for one to tell


@np.errstate(all="ignore")
def parting_of(rivals: list[Rival], rows: Measurements, errors: Errors, target: str) -> Parting | None:
    """Where they differ most. A place among the rows is easier to measure at, and is preferred if it tells."""
    pick = rivals[0].fitted
    if not (pick.template and (form := form_of(Written.of(pick), rows, errors, target, 1.0))):
        return None
    surroundings = Surroundings(rows.X, rows.y)
    weights = np.array([rival.weight for rival in rivals])
    for places in (np.vstack([rows.X, surroundings.between]), surroundings.beyond):
        predictions = np.array([rival.fitted.model.predict(places) for rival in rivals])
        scatter = form.scatter * np.abs(predictions[0] if errors.loss.is_relative else np.ones(len(places)))
        gaps = np.abs(predictions - predictions[0]) / scatter
        best = int(np.nan_to_num(weights @ gaps, posinf=0).argmax())
        if gaps[:, best].max() > TELLING:
            break
    if not np.isfinite(gaps[:, best]).all():
        return None
    return Parting(_read(rivals, places[best]), predictions[:, best].tolist(), float(scatter[best]))


def _read(rivals: list[Rival], place: Floats) -> dict[str, float]:
    tokens = [token for rival in rivals for token in tree_of(rival.fitted.model).tokens()]
    columns = sorted({token for token in tokens if isinstance(token, int)})
    return {rivals[0].fitted.model.variables[column]: float(place[column]) for column in columns}
