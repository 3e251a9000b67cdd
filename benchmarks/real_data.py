"""Check crnsim on other people's files: python benchmarks/real_data.py [DATA]

DATA holds the folders sensing/, rates/, sweeps/, sigmf/ and topologies/. Each figure is printed
beside its stated value, and a miss makes the exit status 1.
"""

import argparse
import operator
import re
import sys
from importlib import import_module
from pathlib import Path

#: Each has ``figures(data)``, which yields what was measured, its value and the stated value.
MODULES = "real_topologies", "real_spectrum", "real_sensing", "real_rates"
BOUNDS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
NUMBER = r"(-?\d[\d.e+-]*)"


def agrees(measured: object, stated: object) -> bool:
    """A stated value may also be a bound, as in ``>= 0.95``, or a range, as in ``0.3 to 0.4``."""
    if isinstance(stated, str) and not isinstance(measured, str):
        if bound := re.fullmatch(rf"([<>]=?) *{NUMBER}", stated):
            return bool(BOUNDS[bound[1]](measured, float(bound[2])))
        if ends := re.fullmatch(f"{NUMBER} to {NUMBER}", stated):
            return bool(float(ends[1]) <= measured <= float(ends[2]))
    return bool(measured == stated)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    beside = Path(__file__).resolve().parents[2] / "shared" / "data"
    parser.add_argument(
        "data", type=Path, nargs="?", default=beside, help="default: ../shared/data"
    )
    data = parser.parse_args().data
    if not data.is_dir():
        parser.error(f"{data} is not a folder")
    verdicts = []
    for module in MODULES:
        for what, measured, stated in import_module(module).figures(data):
            verdicts.append(agrees(measured, stated))
            verdict = "ok" if verdicts[-1] else "MISS"
            print(f"{what:64} {measured!s:>10}   stated {stated!s:14} {verdict}", flush=True)
    print(f"{sum(verdicts)} of {len(verdicts)} figures agree.")
    return int(not all(verdicts))


if __name__ == "__main__":
    sys.exit(main())
