"""CPU time of every kind beyond sensing, on a small network and on one ten times as large.

    python benchmarks/growth.py [FAMILY | FAMILY.KIND]...

Each figure covers a whole call on one core: set-up, run and log. costs.py times the rules, attacks
and detectors.
"""

import sys
import time
import warnings

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import crnsim as crn
from crnsim import catalogue


def field(users):
    return {"kind": "random_geometric", "users": users, "primaries": users // 25, "centers": 2}


def mesh(scale, **parts):
    """Its flows grow with it, and each flood or advert reaches every node: a hundredfold work."""
    return {
        "topology": field(170 * scale),
        "channels": 3,
        "slots": 1500,
        "slot_s": 0.004,
        "primary": {"kind": "on_off", "mean_idle_s": 3, "mean_busy_s": 0.7},
        "fusion": "ds",
        "traffic": {"flows": 5 * scale, "kind": "poisson", "packets_per_s": 3},
    } | parts


def cells(count, users, **parts):
    return {"topology": {"kind": "cells", "cells": count, "users": users}, "fusion": []} | parts


def access(kind, scale):
    if not issubclass(crn.access.Policy.kinds()[kind], crn.learning.Learner):
        return mesh(scale, access=kind)
    busy = {"busy": np.linspace(0.15, 0.85, 7)}
    return cells(23 * scale, 3, access=kind, channels=7, slots=2000, primary=busy)


def game(kind, scale, **values):
    topology = field(70 * scale)
    if kind == "allocation":  # Neighbours along the rows of a grid.
        topology = {"kind": "grid", "side": 4 if scale == 1 else 10, "primaries": 2}
        values["links"] = [(2 * n, 2 * n + 1) for n in range(4 * scale)]
    return {"topology": topology, "channels": 3, "slots": 1, "games": {"kind": kind} | values}


def link(kind, scale):
    return {
        "topology": {"kind": "grid", "side": 2},
        "propagation": {"fading": "rayleigh"},
        "traffic": {"flows": [(0, 1)], "kind": "saturated"},
        "link": {"configurator": kind},
        "fusion": [],
        "slots": 1100 * scale,
    }


def market(kind, scale, **values):
    topology = cells(30 * scale, 10) if kind == "vcg" else {"topology": field(300 * scale)}
    return topology | {
        "fusion": [],
        "channels": 3,
        "slots": 3000,
        "market": {"kind": kind} | values,
    }


def topology(kind, scale):
    sized = {
        "cells": {"cells": 1000 * scale},
        "grid": {"side": int(100 * scale**0.5)},
        "clustered": {"users": 10_000 * scale, "centers": 300 * scale},
    }.get(kind, {"users": 10_000 * scale})
    return {"topology": {"kind": kind} | sized, "slots": 1, "fusion": "ds"}


SCENARIOS = {
    "topology": topology,
    "primary": lambda kind, scale: cells(700 * scale, 1, primary=kind, fusion="or", slots=2000),
    "mac": lambda kind, scale: mesh(scale, mac=kind),
    "routing": lambda kind, scale: mesh(scale, routing=kind),
    "access": access,
    "occupancy": lambda kind, scale: mesh(scale, access={"kind": "predictive", "predictor": kind}),
    "market": market,
    "negotiators": lambda kind, scale: market("alternating_offers", scale, seller=kind, buyer=kind),
    "games": game,
    "optimisers": lambda kind, scale: game("allocation", scale, optimiser=kind),
    "configurators": link,
}


def job(family, kind, scale):
    if family == "predictors":
        noise = np.random.default_rng(1).normal(size=3000 * scale)
        trace = pd.DataFrame({"rate": 20 + pd.Series(noise).ewm(span=9).mean() * 8})
        return lambda: crn.predict(trace, column="rate", models=kind)
    scenario = crn.Scenario(seed=5, **SCENARIOS[family](kind, scale))
    return lambda: crn.run(scenario, backend="inline")


def seconds(call):
    began = time.process_time()
    call()
    return time.process_time() - began


def row(family, kind):
    try:
        job(family, kind, 1)()  # Loads the libraries and the kernels.
        small, large = (seconds(job(family, kind, scale)) for scale in (1, 10))
    except crn.InputError:  # It is past a stated limit.
        return "refused | | "
    return f"{small:.2f} | {large:.2f} | {large / small:.1f}x"


def main():
    warnings.simplefilter("ignore")
    print("| Family | Kind | Small, s | Ten times as large, s | Growth |\n|---|---|---|---|---|")
    for name in sys.argv[1:] or [*SCENARIOS, "predictors"]:
        family, kinds = catalogue.find(name)[0]
        for kind in kinds:
            if "path" not in family.models()[kind].model_fields:
                print(f"| {family.name} | {kind} | {row(family.name, kind)} |", flush=True)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
