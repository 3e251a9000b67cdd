"""What a manifest says of a job, in words. None of it reads a table."""

from collections.abc import Iterable
from pathlib import PurePath
from typing import Any

from crnsim.analysis.report.parts import Heading
from crnsim.analysis.text import duration, plain, size
from crnsim.sim.storage import Folder

_UNFINISHED = {
    "running": "This {job} was still running, or had been killed.",
    "interrupted": "This {job} was interrupted.",
    "failed": "This {job} failed.",
}
_TIMINGS = {"setup_s": "Time to set up", "simulate_s": "Time to simulate", "wall_s": "Wall time"}


def listed(names: Iterable[object], most: int = 5) -> str:
    every = list(names)
    more = f" and {len(every) - most:,} more" * (len(every) > most)
    return ", ".join(plain(name, 40) for name in every[:most]) + more


def _label(model: dict[str, Any]) -> str:
    return plain(model.get("name") or model["kind"], 40)


def _file(model: dict[str, Any]) -> str:
    return PurePath(model.get("path") or "").name


def _heading(kind: str, folder: Folder, status: str, notice: str, facts: dict[str, str]) -> Heading:
    name = plain(folder.path.rstrip("/").rpartition("/")[2], 80)
    facts = {key: plain(value, 200) for key, value in facts.items() if value}
    return Heading(kind, name, plain(status, 20), notice * (status != "complete"), facts)


def of_run(folder: Folder, manifest: dict[str, Any]) -> Heading:
    scenario, status = manifest.get("scenario", {}), str(manifest["status"])
    if "prediction" in manifest:
        kind, job = "Predictions", manifest["prediction"]
        facts = {
            "Trace": PurePath(job["source"]).name,
            "Column": job["column"],
            "Rows": f"{job['rows']:,}",
            "Trained on": f"the first {job['train']:.0%}",
            "Horizon": f"{job['horizon']:,}",
            "Models": listed(manifest["models"]),
        }
    elif "recording" in manifest:
        kind, job = "Fused reports", manifest["recording"]
        facts = {
            "Source": PurePath(job["source"]).name,
            "Reports": f"{job['reports']:,}",
            "Slots": f"{scenario['slots']:,}",
            "Rules": listed(manifest["rules"]),
        }
    else:
        kind, seconds = "Simulation", scenario["slots"] * scenario["slot_s"]
        facts = {
            "Topology": _file(scenario["topology"]) or _label(scenario["topology"]),
            "Slots": f"{scenario['slots']:,} ({duration(seconds)})",
            "Channels": f"{scenario['channels']:,}",
            "Seed": str(manifest["seed"]),
            "Rules": listed(manifest["rules"]),
            "Attacks": listed(
                _label(attack) + (f" {100 * attack['share']:g}%" if attack["share"] else "")
                for attack in scenario["attacks"]
            ),
        }
    notice = _UNFINISHED.get(status, "This {job} did not finish.").format(job="run")
    notice += " The figures cover only the parts that it had finished."
    if "error" in manifest:
        notice += f" The error: {plain(manifest['error'], 400)}"
    return _heading(kind, folder, status, notice, facts)


def of_sweep(folder: Folder, manifest: dict[str, Any], varied: list[str]) -> Heading:
    design, status = manifest["design"], str(manifest["status"])
    facts = {
        "Varied": listed(varied),
        "Points": f"{len(design['points']):,}",
        "Replications": "up to " * bool(design["precision"]) + f"{design['replications']:,}",
        "Warm-up": f"{design['warmup_slots']:,} slots" * bool(design["warmup_slots"]),
    }
    notice = _UNFINISHED.get(status, "This {job} did not finish.").format(job="sweep")
    notice = "Some runs of this sweep failed." if status == "failed" else notice
    notice += " The figures cover only the runs that finished."
    return _heading("Sweep", folder, status, notice, facts)


def log_bytes(manifest: dict[str, Any]) -> int | None:
    """Return the size of a complete run's log."""
    parts = manifest.get("parts")
    return sum(table["bytes"] for table in parts.values()) if parts else None


def provenance(manifest: dict[str, Any]) -> dict[str, str]:
    """Return when a run was made, how, and with what."""
    facts = {"Status": manifest["status"], "Started (UTC)": manifest["started"]}
    facts |= {"Seed": manifest.get("seed"), "Resumed": listed(manifest.get("resumed", ()))}
    timings = manifest["timings"]
    facts |= {name: duration(timings[key]) for key, name in _TIMINGS.items() if key in timings}
    if how := manifest.get("execution"):
        facts["Ran"] = f"{how['backend']}, {how['workers']} worker(s), {how['regions']} region(s)"
    if logged := log_bytes(manifest):
        facts["Log"] = size(logged)
    facts["Versions"] = listed((" ".join(pair) for pair in manifest["versions"].items()), 12)
    return {name: str(value) for name, value in facts.items() if value not in (None, "")}
