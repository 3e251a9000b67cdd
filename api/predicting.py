"""``crnsim.predict``, and the command of the same name."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeAlias, cast

import typer

from crnsim import options, own_code

if TYPE_CHECKING:
    import pandas as pd

    from crnsim.actors.prediction import Predictor
    from crnsim.analysis.run import Run
    from crnsim.sim.storage import Place

    Model: TypeAlias = Predictor | Mapping[str, Any] | str


def predict(
    trace: "str | os.PathLike[str] | pd.DataFrame",
    out: "Place | None" = None,
    *,
    column: str,
    models: "Sequence[Model] | Model" = ("auto",),
    train: float = 0.7,
    features: Sequence[str] | str = (),
    horizon: int = 1,
    by: str | None = None,
    progress: bool | None = None,
) -> "Run":
    """Train predictors on the first ``train`` of a trace's rows, and predict ``column`` after it.

    A step is predicted from the values at least ``horizon`` rows before it, and from ``features``
    up to its own row. ``by`` names a column that tells several links apart; each is split and
    learnt on its own. ``out`` and ``progress`` are as for ``run``. The result has the table
    ``predictions``, and its ``summary`` gives the scores.
    """
    from crnsim.actors.prediction.backtest import Backtest, backtest
    from crnsim.launch import run_into

    how = Backtest(
        column=column,
        models=cast(Any, models),
        train=train,
        features=cast(Any, features),
        horizon=horizon,
        by=by,
    )
    return run_into(out, progress, lambda folder, advance: backtest(trace, how, folder, advance))


def command(
    trace: Annotated[Path, typer.Argument(help="A CSV, Parquet or Arrow file, in order of time.")],
    column: Annotated[str, typer.Option(metavar="NAME", help="The column to predict.")],
    out: options.Out,
    models: Annotated[
        list[str] | None,
        typer.Option(
            "--model",
            metavar="KIND",
            help="auto (the default), last_value, ar, binned, feed_forward, time_delay, elman, "
            "anfis, som or regressor. Repeatable.",
        ),
    ] = None,
    train: Annotated[
        float, typer.Option(metavar="SHARE", help="Of the rows, from the first, to train on.")
    ] = 0.7,
    features: Annotated[
        list[str] | None,
        typer.Option(
            "--feature", metavar="NAME", help="A column known at the predicted row. Repeatable."
        ),
    ] = None,
    horizon: Annotated[int, typer.Option(metavar="N", help="Steps ahead to predict.")] = 1,
    by: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="Tells apart the links in one file.")
    ] = None,
    overrides: options.Overrides = None,
    code: options.Code = None,
) -> None:
    """Train predictors on the start of a trace, and score them on the rest.

    --set changes a model, as in models.0.lags=20.
    """
    from crnsim.display import show_run

    own_code.load(code)
    values = options.overridden({"models": [{"kind": m} for m in models or ["auto"]]}, overrides)
    values |= {"train": train, "features": features or (), "horizon": horizon, "by": by}
    show_run(predict(trace, out, column=column, **values))
    print(f"Wrote {out}")
