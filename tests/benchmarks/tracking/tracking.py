# SPDX-License-Identifier: LGPL-2.1-or-later
# mypy: disable-error-code="import-not-found"
"""The tracker beside two published ByteTracks: MOTA and IDF1 on the same detections, and time.

Every tracker has its default settings, and is told the frame rate."""

import argparse
import math
import os
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from statistics import mean
from typing import Any

import motmetrics
import numpy
import sequences
import supervision
import trackers
from bench_report import report
from sequences import Frames, Row

SEQUENCES = ["TUD-Campus", "TUD-Stadtmitte"]
OURS = "gst-tpu"
# The tracks of each frame, and the CPU seconds that each took.
Run = tuple[Frames, list[float]]


def run_ours(frames: Frames, rate: float, *places: str) -> Run:
    program = Path(os.environ["TPU_BENCH_BUILD"]) / "tests/benchmarks/tracking/bench-tracking"
    text = "".join(" ".join(str(n) for row in rows for n in row) + "\n" for rows in frames)
    command = [
        str(program),
        str(sequences.WIDTH),
        str(sequences.HEIGHT),
        str(int(1e9 / rate)),
        *places,
    ]
    output = subprocess.check_output(command, input=text, text=True)
    lines = [[float(word) for word in line.split()] for line in output.splitlines()]
    tracks = [
        [(n[i], n[i + 1], n[i + 2], n[i + 3], n[i + 4]) for i in range(1, len(n), 5)] for n in lines
    ]
    return tracks, [numbers[0] / 1e9 for numbers in lines]


def run_peer(update: Callable[[Any], Any], frames: Frames) -> Run:
    tracks: Frames = []
    seconds = []
    for rows in frames:
        table = numpy.array(rows, dtype=float).reshape(-1, 5)
        table[:, 2:4] += table[:, :2]
        detections = supervision.Detections(
            table[:, :4], confidence=table[:, 4], class_id=numpy.zeros(len(rows), dtype=int)
        )
        start = time.thread_time()
        found = update(detections)
        seconds.append(time.thread_time() - start)
        pairs = zip(found.xyxy, found.tracker_id, strict=True)
        tracks.append(
            [(x, y, x2 - x, y2 - y, track) for (x, y, x2, y2), track in pairs if track >= 0]
        )
    return tracks, seconds


CONTENDERS: dict[str, Callable[[Frames, float], Run]] = {
    OURS: run_ours,
    "supervision ByteTrack": lambda frames, rate: run_peer(
        supervision.ByteTrack(frame_rate=rate).update_with_detections, frames
    ),
    "trackers ByteTrack": lambda frames, rate: run_peer(
        trackers.ByteTrackTracker(frame_rate=rate).update, frames
    ),
}


def distance(person: Row, track: Row) -> float:
    overlap = sequences.overlap(person, track)
    return 1 - overlap if overlap >= 0.5 else math.nan


def score(truth: Frames, tracks: Frames) -> dict[str, float]:
    tally = motmetrics.MOTAccumulator(auto_id=True)
    for people, found in zip(truth, tracks, strict=True):
        tally.update(
            [int(person[4]) for person in people],
            [int(track[4]) for track in found],
            [[distance(person, track) for track in found] for person in people],
        )
    summary = motmetrics.metrics.create().compute(tally, metrics=["mota", "idf1"])
    return {name.upper(): 100 * float(summary[name].iloc[0]) for name in ("mota", "idf1")}


def compare(title: str, truth: Frames, inputs: list[Frames], rate: float) -> None:
    scores = {
        name: [score(truth, run(frames, rate)[0]) for frames in inputs]
        for name, run in CONTENDERS.items()
    }
    for metric in ("MOTA", "IDF1"):
        for name, rounds in scores.items():
            samples = [one[metric] for one in rounds]
            report(f"{title}: {metric}", name, "%", samples, at_least=None if name == OURS else 1)


def measure_accuracy(rounds: int) -> None:
    for sequence in SEQUENCES:
        folder = Path(motmetrics.__file__).parent / "data" / sequence
        truth = sequences.read(folder / "gt.txt")
        shipped = sequences.read(folder / "test.txt", len(truth))
        boxes = [[(x, y, width, height, 0.9) for x, y, width, height, _ in r] for r in shipped]
        simulated = [sequences.simulate(truth, seed) for seed in range(rounds)]
        compare(f"{sequence}, its own boxes", truth, [boxes], sequences.RATE)
        compare(f"{sequence}, simulated detector", truth, simulated, sequences.RATE)
        fifths = [frames[::5] for frames in simulated]
        compare(f"{sequence}, simulated, 5 frames/s", truth[::5], fifths, sequences.RATE / 5)


def measure_time(rounds: int) -> None:
    frames = sequences.crowd(50, 200)
    places = ("0,0,.5,.5; .5,0,.5,.5; 0,.5 1,.5 .5,1", "0,.5 1,.5; .5,0 .5,1")
    runs = CONTENDERS | {"places": lambda frames, rate: run_ours(frames, rate, *places)}
    samples: dict[str, list[float]] = {name: [] for name in runs}
    for _ in range(rounds):
        for name, run in runs.items():
            samples[name].append(1e6 * mean(run(frames, sequences.RATE)[1]))
    figure = "A frame of 50 objects"
    for name in CONTENDERS:
        report(figure, name, "us", samples[name], at_most=50 if name == OURS else None)
    report(f"{figure}, with 3 zones and 2 lines", OURS, "us", samples["places"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    rounds = parser.parse_args().rounds
    measure_accuracy(rounds)
    measure_time(rounds)


if __name__ == "__main__":
    main()
