"""What every built-in rule, attack and detector costs a report, over what svm_ds does.

Usage: python benchmarks/costs.py [--kind KIND]... [--family FAMILY]... [--shape SHAPE]...

A figure is the CPU time of a whole inline run's slots, sensing and the log included, in the best of
some rounds. Each round also times svm_ds, with the energy detector and no attack. Attacks and
detectors run under svm_ds. Two columns show what is left out, where it is large: the set-up of each
run, beyond svm_ds's, and the first use in a process, which imports, calibrates and may compile.
The exit status is 1 if a kind misses the target at 200 cells.
"""

import argparse
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple
from unittest import mock

import crnsim as crn
from crnsim.actors.attacks import Attack, Emulation, GreyHole
from crnsim.actors.fusion import BatchRule
from crnsim.actors.sensing import Detector
from crnsim.actors.sensing.waveform import WaveformDetector
from crnsim.cluster.host import Host

SCENARIO = Path(__file__).parent.parent / "scenarios" / "sensing.toml"
TARGET, TARGET_SHAPE = 3, "200x50"
LARGE_SETUP_S = 0.3
#: A run is cut short, down to this many slots, if it would take more than about this long.
LEAST_SLOTS, MOST_SECONDS = 32, 0.3


class Shape(NamedTuple):
    """Changes to the scenario, its reports in a slot, and a range that links a few neighbours."""

    changes: list[str]
    rows: int
    slots: int
    range_m: float = 75


def cells(count: int, users: int, slots: int, *more: str, channels: int = 1) -> Shape:
    changes = [f"topology.cells={count}", f"topology.users={users}", f"channels={channels}", *more]
    return Shape(changes, count * users * channels, slots, 75 * (50 / users) ** 0.5)


FIELD = 'topology={kind="random_geometric", users=5000, centers=70, primaries=12}'
SHAPES = {
    "200x50": cells(200, 50, 2048),
    "1x50": cells(1, 50, 65_536),
    "3x2000": cells(3, 2000, 768),
    "1x50000": cells(1, 50_000, 96),
    "2000x3": cells(2000, 3, 768),
    "channels": cells(40, 17, 768, channels=8),
    "field": Shape([FIELD, "control.loss=0.2", "propagation.shadowing_db=6"], 5000, 768, 110),
}
# Everyone in range hears each emulator, so a share of a crowd costs by the square of its size.
EMULATORS, CROWDED = 'attacks=[{kind="emulation", share=%g}]', ("3x2000", "1x50000")


class Case(NamedTuple):
    family: str
    kind: str
    changes: list[str]
    bound: bool  # whether the target holds for it
    links: bool = False
    skips: tuple[str, ...] = ()
    rule: Callable[[], BatchRule] | None = None  # one that no file can name


def with_svc() -> BatchRule:
    from sklearn.svm import SVC

    return crn.fusion.SvmDs(classifier=SVC(), worlds=30)


def cases(share: float) -> Iterator[Case]:
    """Yield every kind, and after them a few settings that cost more than the defaults."""
    for kind, rule in BatchRule.kinds().items():
        yield Case("rule", kind, [f"fusion={kind}"], rule.needs_center, "links" in rule.knows)
    for kind, attack in Attack.kinds().items():
        liars = f'attacks=[{{kind="{kind}", share={share}}}]'
        if attack is Emulation:
            yield Case("attack", kind, [EMULATORS % 0.1], bound=True, skips=CROWDED)
        elif not issubclass(attack, GreyHole):  # Holes act on packets, and leave reports alone.
            yield Case("attack", kind, [liars], "decisions" not in attack.knows)
    for kind, detector in Detector.kinds().items():
        skips = ("1x50000",) if issubclass(detector, WaveformDetector) else ()
        yield Case("detector", kind, [f"detector={kind}"], bound=False, skips=skips)
    for kind in "likelihood_ratio", "chair_varshney", "svm_ds":
        yield Case("rule", f"{kind}, pf", [f'fusion={{kind="{kind}", pf=0.01}}'], bound=True)
    yield Case("rule", "svm_ds, estimated SNRs", ["snr_knowledge=estimated"], bound=True)
    emulated = ["fusion=location_check", EMULATORS % 0.04]
    yield Case("rule", "location_check, emulators", emulated, bound=True, skips=CROWDED)
    yield Case("rule", "consensus, trim 1", ['fusion={kind="consensus", trim=1}'], False, True)
    others = tuple(name for name in SHAPES if name != TARGET_SHAPE)
    yield Case("rule", "svm_ds, a user's SVC", [], bound=False, skips=others, rule=with_svc)


def scenario_of(case: Case | None, shape: Shape) -> crn.Scenario:
    changes = ["fusion=svm_ds", *shape.changes, f"slots={shape.slots}"]
    if case and case.links:
        changes.append(f"topology.range_m={shape.range_m}")
    scenario = crn.Scenario.load(SCENARIO, changes + (case.changes if case else []))
    return scenario.replace(fusion=[case.rule()]) if case and case.rule else scenario


def timed(scenario: crn.Scenario) -> tuple[float, float]:
    """Return the CPU seconds of a run's slots, and of all the rest."""
    spent = []

    def clocked(method: Callable[..., Any]) -> Callable[..., Any]:
        def call(*arguments: Any) -> Any:
            began = time.process_time()
            result = method(*arguments)
            spent.append(time.process_time() - began)
            return result

        return call

    with mock.patch.multiple(Host, advance=clocked(Host.advance), publish=clocked(Host.publish)):
        began = time.process_time()
        crn.run(scenario, backend="inline", progress=False)
        return sum(spent), time.process_time() - began - sum(spent)


class Cost(NamedTuple):
    ratio: float
    nanoseconds: float
    setup_s: float
    first_use_s: float


def cost(case: Case, shape: Shape, rounds: int) -> Cost:
    scenario, mark = scenario_of(case, shape), scenario_of(None, shape)
    brief = scenario.replace(slots=max(LEAST_SLOTS, shape.slots // 32))
    cold, warm = timed(brief), timed(brief)
    # The target is for the scenario as it stands.
    if not (case.bound and shape is SHAPES[TARGET_SHAPE]):
        fitting = int(MOST_SECONDS / warm[0]) * brief.slots
        scenario = scenario.replace(slots=min(shape.slots, max(brief.slots, fitting)))
    again = scenario.slots > brief.slots
    times = [(*(timed(scenario) if again else warm), *timed(mark)) for _ in range(rounds)]
    own, setup, marked, marked_setup = map(min, zip(*times, strict=True))
    a_slot = own / scenario.slots
    ratio, nanoseconds = a_slot * mark.slots / marked, a_slot / shape.rows * 1e9
    return Cost(ratio, nanoseconds, setup - marked_setup, sum(cold) - sum(warm))


def if_large(seconds: list[float]) -> str:
    return f"{max(seconds):.1f} s" if max(seconds) > LARGE_SETUP_S else ""


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    kinds = sorted({case.kind.split(",")[0] for case in cases(0)})
    parser.add_argument("--kind", action="append", choices=kinds, metavar="KIND")
    parser.add_argument("--family", action="append", choices=["rule", "attack", "detector"])
    parser.add_argument("--shape", action="append", choices=SHAPES, help="cells x users, or a name")
    parser.add_argument("--rounds", type=int, default=2, help="at 200 cells; the others have one")
    parser.add_argument("--share", type=float, default=0.5, help="of the users who lie")
    options = parser.parse_args()
    shapes, misses = options.shape or list(SHAPES), []
    for name in shapes:
        timed(scenario_of(None, SHAPES[name]).replace(slots=LEAST_SLOTS))

    print(f"| | Kind | ns a report, {shapes[0]} | {' | '.join(shapes)} | Set-up | First use |")
    print("|---" * (len(shapes) + 5) + "|")
    for case in cases(options.share):
        if case.kind.split(",")[0] not in (options.kind or kinds):
            continue
        if options.family and case.family not in options.family:
            continue
        costs = {
            name: cost(case, SHAPES[name], options.rounds if name == TARGET_SHAPE else 1)
            for name in shapes
            if name not in case.skips
        }
        if not costs:
            continue
        if case.bound and TARGET_SHAPE in costs and costs[TARGET_SHAPE].ratio > TARGET:
            misses.append(case.kind)
        ratios = [f"{costs[name].ratio:.1f}" if name in costs else "" for name in shapes]
        first = f"{costs[shapes[0]].nanoseconds:,.0f}" if shapes[0] in costs else ""
        setup = if_large([each.setup_s for each in costs.values()])
        first_use = if_large([each.first_use_s for each in costs.values()])
        row = case.family, case.kind, first, *ratios, setup, first_use
        print(f"| {' | '.join(row)} |", flush=True)
    if misses:
        print(f"\nOver {TARGET}x at 200 cells: {'; '.join(misses)}")
    return bool(misses)


if __name__ == "__main__":
    sys.exit(main())
