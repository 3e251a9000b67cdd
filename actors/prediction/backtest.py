"""Training predictors on the start of a trace and predicting the rest, into a run's folder."""

import time
from collections import Counter
from collections.abc import Callable
from typing import Annotated, Any, NamedTuple, Self

import numpy as np
import pyarrow as pa
from pydantic import BeforeValidator, Field, field_validator, model_validator

from crnsim.actors.prediction.auto import Auto
from crnsim.actors.prediction.predictor import LastValue, Predictor
from crnsim.actors.prediction.trace import Trace, read_trace
from crnsim.sim import log, manifest
from crnsim.sim.arrays import Floats, Ints
from crnsim.sim.errors import InputError, RunError
from crnsim.sim.lock import Lock
from crnsim.sim.params import Params, one_or_many
from crnsim.sim.storage import Folder
from crnsim.sim.tables import Source

_LEAST_CASES = 10
_MOST_FITS = 250_000  # run.json lists each.


class Backtest(Params):
    """What is predicted, from what, and by which models."""

    column: str = Field(description="The column to predict")
    models: list[Annotated[Predictor, BeforeValidator(Predictor.parse)]] = Field(
        default_factory=lambda: list[Predictor]([Auto()]),
        min_length=1,
        description="Each is trained afresh on each link",
    )
    train: float = Field(default=0.7, gt=0, lt=1, description="Share of a link's rows to train on")
    features: list[str] = Field(default=[], description="Columns known at the predicted step")
    horizon: int = Field(default=1, ge=1, description="Steps from the newest value to the target")
    by: str | None = Field(default=None, description="The column that tells links apart")

    _lists = field_validator("models", "features", mode="before")(one_or_many)

    @model_validator(mode="after")
    def _can_run(self) -> Self:
        label, count = Counter(model.label for model in self.models).most_common(1)[0]
        if count > 1:
            raise InputError(f"{count} models are called {label!r}; give each a name", "models")
        for model in self.models:
            model.check(len(self.features))
        return self


class _Link(NamedTuple):
    name: str | None
    rows: Ints
    values: Floats
    features: Floats
    first: int  # the first step that is predicted
    taught: int  # the steps that are over when that prediction is made


def backtest(
    source: Source, how: Backtest, folder: Folder, progress: Callable[[float], None]
) -> None:
    """Write ``predictions`` into a folder that is empty or absent. Bad input leaves no trace."""
    manifest.check_unused(folder)
    try:
        trace = read_trace(source, how.column, how.features, how.by)
        if len(trace.links) * len(how.models) > _MOST_FITS:
            problem = f"its {len(trace.links):,} links times the models are over {_MOST_FITS:,}"
            raise InputError(f"{problem}, which is the limit", trace.name)
        links = [_split(trace, name, how) for name in trace.links]
    except MemoryError:
        raise InputError("the job is too large for memory; split the trace") from None
    labels = [model.label for model in how.models]
    facts = {
        "prediction": how.describe()
        | {
            "source": trace.name,
            "rows": len(trace.values),
            "gaps": int(np.isnan(trace.values).sum()),
            "feature_gaps": sum(int(np.isnan(column).sum()) for column in trace.features),
            "fits": [],
        },
        "models": labels,
        "rules": [],
        "tables": ["predictions"],
    }
    with Lock(folder), manifest.recording(folder, facts) as record:
        writer, fits = log.TableWriter(folder, "predictions", 0), record["prediction"]["fits"]
        for link in links:
            last = _run(LastValue(), link, how.horizon)[0]
            for number, model in enumerate(how.models):
                predicted, fit = _run(model, link, how.horizon)
                index = np.full(len(last), number, np.int16)
                columns = {
                    "step": link.rows[link.first :],
                    "model": pa.DictionaryArray.from_arrays(index, labels),
                    "actual": pa.array(link.values[link.first :], from_pandas=True),
                    "predicted": predicted,
                    "last_value": last,
                    "link": pa.repeat(pa.scalar(link.name, pa.string()), len(last)),
                }
                writer.write(pa.record_batch(columns, schema=log.SCHEMAS["predictions"]))
                fits.append(fit)
                progress(len(fits) / len(links) / len(labels))
        writer.publish()


def _split(trace: Trace, name: str | None, how: Backtest) -> _Link:
    rows = trace.links[name]
    values, first = trace.values[rows], int(round(len(rows) * how.train, 6))
    taught = max(first - how.horizon + 1, 0)
    known = np.flatnonzero(~np.isnan(values))
    cases = int(((known >= known[:1].sum() + how.horizon) & (known < taught)).sum())
    where = trace.name if name is None else f"{trace.name}, {how.by} {name!r}"
    if cases < _LEAST_CASES:
        raise InputError(
            f"is too short: at a training share of {how.train:g} and a horizon of {how.horizon}, "
            f"its {len(rows):,} rows give {cases} values to learn from, and {_LEAST_CASES} are "
            "needed",
            where,
        )
    if known[-1] < first:
        raise InputError(f"is too short: {how.column} has no value after the training share", where)
    return _Link(name, rows, values, trace.features_of(rows, taught), first, taught)


def _run(model: Predictor, link: _Link, horizon: int) -> tuple[Floats, dict[str, Any]]:
    """Return the predictions, and what the manifest says of the fit."""
    began = time.process_time()
    try:
        learnt = model.fit(link.values[: link.taught], link.features[: link.taught], horizon)
        predicted = model.predict(learnt, link.values, link.features, link.first)
    except InputError:
        raise
    except Exception as error:
        where = "" if link.name is None else f" on the link {link.name!r}"
        raise RunError(f"{model.label} failed{where}: {type(error).__name__}: {error}") from error
    chosen = model.chosen(learnt) if isinstance(model, Auto) else model
    fit = {"link": link.name, "model": model.label, "chosen": chosen.label}
    return predicted, fit | {"seconds": time.process_time() - began}
