"""``crnsim.predict`` on measured and simulated rates. benchmarks/real_data.py runs this.

The files are rates/wifi_links.csv (FEUP, adamiaonr/wifi-vehicles) and rates/video_chunks.csv
(GreenLv/Lumos).
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

import crnsim as crn
from crnsim.actors.prediction import LastValue, WifiLink
from crnsim.actors.prediction.trace import read_trace

Figure = tuple[str, object, object]
#: A name, and the arguments of ``crnsim.predict``.
Task = tuple[str, dict]

#: The RMSE of repeating the last value, over each whole link.
LAST_VALUE = {"ap1": 8.72, "ap2": 19.34, "ap3": 7.29, "ap4": 17.00, "video": 6161}
LINKS = {
    "usual": WifiLink(),
    "jammed": WifiLink(burst_db=8),
    "calm": WifiLink(fading_db=0, shadowing_steps=500),
    "weak": WifiLink(snr_db=6),
}


def last_value(wifi: Path, video: Path) -> Iterator[Figure]:
    trace = read_trace(wifi, "dataRateMean", ["rssiMean"], "senderId")
    series = {link: trace.values[rows] for link, rows in trace.links.items()}
    yield "Wi-Fi: links", len(series), 4
    series["video"] = read_trace(video, "app_throughput", [], None).values
    for link, stated in LAST_VALUE.items():
        values, is_video = series[link], link == "video"
        yield f"{link}: values", len(values), 164 if is_video else 3749
        errors = LastValue().predict(LastValue().fit(values), values, first=1) - values[1:]
        rmse = float(np.sqrt(np.mean(errors**2)))
        yield f"{link}: last value's RMSE", round(rmse, None if is_video else 2), stated


def auto(title: str, tasks: list[Task]) -> Iterator[Figure]:
    """The figures are auto's RMSE over that of the last value."""
    ratios = []
    for name, task in tasks:
        for found in crn.predict(**task).summary().to_dict("records"):
            ratios.append(found["ratio"])
            what = f"{found.get('link', 'video')}, {name}: ratio of {found['chosen']}"
            yield what, round(ratios[-1], 3), "<= 1.05"
    yield f"{title}: mean ratio", round(np.mean(ratios), 3), "<= 0.999"


def variations(task: dict, feature: str) -> list[Task]:
    return [
        ("next step", task),
        ("10 ahead", task | {"horizon": 10}),
        (f"with {feature}", task | {"features": [feature]}),
    ]


def figures(data: Path) -> Iterator[Figure]:
    wifi, video = data / "rates" / "wifi_links.csv", data / "rates" / "video_chunks.csv"
    yield from last_value(wifi, video)
    task = {"trace": wifi, "column": "dataRateMean", "by": "senderId"}
    chunks = variations({"trace": video, "column": "app_throughput"}, "chunk_size")
    yield from auto("Measured", variations(task, "rssiMean") + chunks)
    traces = pd.concat(
        link.trace(steps, seed=steps + number).assign(link=f"{name} of {steps}")
        for number, (name, link) in enumerate(LINKS.items())
        for steps in (300, 2000)
    )
    task = {"trace": traces, "column": "rate", "by": "link"}
    yield from auto("Simulated", variations(task, "rssi_dbm"))
