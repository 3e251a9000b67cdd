"""Scores of the predictors in a run of ``crnsim.predict``."""

import math
from collections.abc import Iterator
from operator import itemgetter
from typing import Any

import numpy as np
import pandas as pd

from crnsim.analysis.intervals import BATCHES, check_confidence, mean_interval
from crnsim.analysis.store import Store
from crnsim.sim import log
from crnsim.sim.errors import InputError

_LEAST_BATCH = 5  # horizons
_COMPARED = "predicted", "last_value"
_NONE = math.nan, math.nan, math.nan


def scores(store: Store, confidence: float = 0.95) -> pd.DataFrame:
    """Return one row for each link and model. Steps whose value is a gap are not scored."""
    check_confidence(confidence)
    if "prediction" not in (manifest := store.manifest):
        raise InputError(f"{store.path} holds no predictions; crnsim predict writes them")
    facts = manifest["prediction"]
    fits = {(fit["link"] or "", fit["model"]): fit for fit in facts["fits"]}
    rows = []
    for link, model, steps in series(store):
        fit = fits.get((link, model), {})
        row = (
            {"link": link, "model": model, "chosen": fit.get("chosen")}
            | _errors(steps, facts["horizon"], confidence)
            | {"seconds": fit.get("seconds", math.nan)}
        )
        rows.append((steps["step"].iloc[0], row))
    frame = pd.DataFrame([row for _, row in sorted(rows, key=itemgetter(0))])
    return frame.drop(columns=[] if facts["by"] else "link", errors="ignore")


def series(store: Store) -> Iterator[tuple[str, str, pd.DataFrame]]:
    """Yield each link and model with its steps, which the log holds as one batch."""
    for batch in log.read_batches(store.folder, "predictions"):
        if batch.num_rows:
            steps = batch.select(["step", "actual", *_COMPARED]).to_pandas()
            yield batch["link"][0].as_py() or "", batch["model"][0].as_py(), steps


def _errors(steps: pd.DataFrame, horizon: int, confidence: float) -> dict[str, Any]:
    """Intervals come from batches of consecutive steps, because errors come in runs."""
    scored = steps.dropna(subset="actual")
    error, naive = ((scored[key] - scored["actual"]).to_numpy() for key in _COMPARED)
    # In units of the largest error, because an interval takes the fourth power.
    unit = float(max(np.abs(error).max(), np.abs(naive).max())) or 1.0
    batches = int(np.clip(len(scored) // (_LEAST_BATCH * horizon), 1, BATCHES))
    batch = np.arange(len(scored)) * batches // len(scored)
    count, absolute, squared, baseline = (
        np.bincount(batch, terms).astype(float)
        for terms in (None, np.abs(error) / unit, (error / unit) ** 2, (naive / unit) ** 2)
    )
    # A batch that the last value gets exactly right still counts.
    ratio = mean_interval(squared, baseline + 1e-300, confidence) if baseline.any() else _NONE
    figures = {
        "rmse": unit * np.sqrt(mean_interval(squared, count, confidence)),
        "mae": unit * np.array(mean_interval(absolute, count, confidence)),
        "ratio": np.sqrt(ratio),
    }
    return {"steps": len(scored), "gaps": len(steps) - len(scored)} | {
        name + end: float(value)
        for name, interval in figures.items()
        for end, value in zip(("", "_low", "_high"), interval, strict=True)
    }
