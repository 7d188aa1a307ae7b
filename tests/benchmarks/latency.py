# SPDX-License-Identifier: LGPL-2.1-or-later
"""How soon results come on an idle CPU: for a frame's tiles, a lone camera and a further stream."""

import argparse
import json
import math
import os
import tempfile
import time
from pathlib import Path
from statistics import median
from typing import Any

from bench_pipelines import Gst, launched, play_to_end
from bench_report import report

INFER = f'tpuinfer model="{Path(os.environ["TPU_BENCH_MODEL"]).resolve()}"'
VIDEO = Path(os.environ["TPU_BENCH_VIDEO"]).resolve()
CORES = min(len(os.sched_getaffinity(0)), 16)
CAPS = "video/x-raw,format=NV12,width=1280,height=720"

Json = dict[str, Any]


def save_frame() -> None:
    with launched(
        f'filesrc location="{VIDEO}" ! decodebin ! videoconvert ! videoscale ! {CAPS} ! '
        "identity eos-after=2 ! filesink location=frame.nv12"
    ) as pipeline:
        play_to_end(pipeline)


def infer(elements: str, frames: int, live_rate: int = 0) -> list[Json]:
    """The lines of the inferred frames, after a third of them as a warm-up."""
    with launched(
        "filesrc location=frame.nv12 ! rawvideoparse format=nv12 width=1280 height=720 ! "
        f"imagefreeze is-live={live_rate > 0} num-buffers={frames} ! "
        f"video/x-raw,framerate={live_rate or 30}/1 ! {elements} ! "
        "tpumeta location=out.jsonl when-exists=replace ! fakesink"
    ) as pipeline:
        play_to_end(pipeline)
    lines = [json.loads(text) for text in Path("out.jsonl").read_text().splitlines()]
    return [line for line in lines[frames // 3 :] if line["inferences"][0]["status"] == "done"]


def latency(lines: list[Json]) -> float:
    times = [line["inferences"][0] for line in lines]
    return float(median(t["completed"] + t["decode_ns"] - t["created"] for t in times)) / 1e6


def findings(line: Json) -> list[object]:
    return [line.get(key) for key in ("objects", "classes", "segments")]


def tiles(rounds: int) -> None:
    """The floor is made of the runs' own times, since cores that work together may each be slower."""
    stage = f"tpuconvert regions=tiles tiles=4x3 ! {INFER} mode=sync threads=1"
    ours, floor, serial = [], [], []
    for _ in range(rounds):
        spread, alone = infer(stage, 6), infer(f"{stage} instances=1", 3)
        assert findings(spread[0]) == findings(alone[0]), "the results differ"
        runs = [line["inferences"][0]["events"] for line in spread]
        one = median(sum(e["completed"] - e["submitted"] for e in r) / len(r) for r in runs) / 1e6
        ours.append(latency(spread))
        floor.append(math.ceil(len(runs[0]) / CORES) * one)
        serial.append(latency(alone))
    figure = "A frame and its twelve tiles"
    report(figure, "gst-tpu", "ms", ours)
    report(figure, "regions / instances runs", "ms", floor, at_most=1.1)
    report(figure, "one after another", "ms", serial)


def lone_camera(rounds: int) -> None:
    settings = {"gst-tpu": "", "instances=1": "instances=1", "threads=1": "threads=1"}
    times: dict[str, list[float]] = {name: [] for name in settings}
    rate = max(1, min(30, int(700 / latency(infer(f"{INFER} mode=sync threads=1", 9)))))
    for _ in range(rounds):
        found = []
        for name, words in settings.items():
            lines = infer(f"{INFER} {words}", 3 * rate, rate)
            times[name].append(latency(lines))
            found.append([round(o["score"], 2) for o in lines[-1].get("objects", [])])
        assert found[0] == found[1], "the results differ"
    for name, samples in times.items():
        at_most = 1.1 if name == "instances=1" else None
        report("One live camera", name, "ms", samples, at_most=at_most, note=f"{rate} a second")


def start_time(element: str) -> float:
    with launched(f"appsrc ! {element} ! fakesink async=false") as pipeline:
        start = time.perf_counter()
        assert pipeline.set_state(Gst.State.PAUSED) != Gst.StateChangeReturn.FAILURE
        return 1000 * (time.perf_counter() - start)


def further_stream(rounds: int) -> None:
    with launched(f"appsrc ! {INFER} ! fakesink async=false") as first:
        first.set_state(Gst.State.PAUSED)
        times = [(start_time(INFER), start_time("queue")) for _ in range(10 * rounds)]
    figure = "Starting a further stream"
    report(figure, "gst-tpu", "ms", [ours for ours, _ in times], at_most=2)
    report(figure, "a queue in its place", "ms", [floor for _, floor in times])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    rounds = parser.parse_args().rounds
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        save_frame()
        further_stream(rounds)
        tiles(rounds)
        lone_camera(rounds)


if __name__ == "__main__":
    main()
