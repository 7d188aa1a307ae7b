# SPDX-License-Identifier: LGPL-2.1-or-later
"""The scheduling benchmarks. Each contender is a process, and rounds interleave them."""

import argparse
import json
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import mean

from bench_report import report

FRAME_BYTES = 1280 * 720 * 3 // 2
# What is left for the background is judged by bare loops, which run the file as it is.
AS_EXPORTED = "input-size=model"
MEGABYTE = 1e6


def output_of(*command: object) -> str:
    return subprocess.check_output([str(word) for word in command], text=True)


def p95(nanoseconds: list[int]) -> float:
    return sorted(nanoseconds)[len(nanoseconds) * 95 // 100] / 1e6


@dataclass
class Second:
    time: int
    resident: int
    inferred: list[list[int]]
    held: list[list[int]]


@dataclass
class Bench:
    build: Path
    model: Path
    video: Path
    rounds: int
    seconds: int

    def streams(self, streams: list[str], seconds: int = 0) -> list[Second]:
        """The first second is the warm-up."""
        program = self.build / "tests/benchmarks/bench-streams"
        text = output_of(program, self.model, self.video, seconds or self.seconds, *streams)
        return [Second(**json.loads(line)) for line in text.splitlines()]

    def bare_rate(self) -> float:
        name = json.loads(output_of("gst-tpu", "inspect", "--json", self.model))["backend"]
        module = self.build / f"ext/{name}/libgsttpu-{name}.so"
        program = self.build / "tests/benchmarks/bench-bare-loop"
        return float(output_of(program, module, self.model, self.seconds))


def rate(run: list[Second], first_stream: int = 0) -> float:
    count = sum(len(stream) for second in run[1:] for stream in second.inferred[first_stream:])
    return count * 1e9 / (run[-1].time - run[0].time)


def first_stream_times(run: list[Second]) -> list[int]:
    return [time for second in run[1:] for time in second.inferred[0]]


@contextmanager
def busy_process() -> Iterator[None]:
    """It stays in our session, since the kernel may share the CPU between sessions first."""
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as process:
        try:
            yield
        finally:
            process.kill()


def four_at(level: int) -> list[str]:
    return [f"0:priority={level} {AS_EXPORTED}"] * 4


def urgent_stream(bench: Bench, setting: str) -> None:
    cores = len(os.sched_getaffinity(0))
    fps = max(1, min(30, round(bench.bare_rate() / cores / 2)))
    ours = "beside 4 at priority 1"
    others = {ours: four_at(1), "alone": [], "beside 4 at priority 0": four_at(0)}
    times: dict[str, list[float]] = {name: [] for name in others}
    background, left = [], []
    for _ in range(bench.rounds):
        left.append(bench.bare_rate() - fps)
        runs = {
            name: bench.streams([f"{fps}:{AS_EXPORTED}", *streams])
            for name, streams in others.items()
        }
        for name, run in runs.items():
            times[name].append(p95(first_stream_times(run)))
        background.append(rate(runs[ours], 1))
    figure = f"p95 of a live stream at {fps} frames a second{setting}"
    for name, values in times.items():
        report(figure, name, "ms", values, at_most=1.2 if name == "alone" else None)
    figure = f"Frames a second of the 4 at priority 1{setting}"
    report(figure, "gst-tpu", "/s", background)
    report(figure, "what bare loops leave", "/s", left)


def background_streams(bench: Bench, setting: str, urgent: list[str]) -> None:
    rates: dict[int, list[float]] = {1: [], 0: []}
    for _ in range(bench.rounds):
        for level, values in rates.items():
            values.append(rate(bench.streams(urgent + four_at(level)), len(urgent)))
    figure = f"Frames a second of 4 streams{setting}"
    report(figure, "at priority 1", "/s", rates[1])
    report(figure, "at priority 0", "/s", rates[0], at_least=0.8)


def priority(bench: Bench) -> None:
    urgent_stream(bench, "")
    with busy_process():
        setting = ", with a busy process"
        urgent_stream(bench, setting)
        background_streams(bench, setting, [])
        background_streams(
            bench, f"{setting} and an urgent stream at 2 a second", [f"2:{AS_EXPORTED}"]
        )


def throughput(bench: Bench) -> None:
    counts = (1, 8, 16)
    rates: dict[int, list[float]] = {count: [] for count in counts}
    floors: dict[int, list[float]] = {count: [] for count in counts}
    resident: dict[int, list[float]] = {count: [] for count in counts}
    bare = [bench.bare_rate()]
    for _ in range(bench.rounds):
        for count in counts:
            run = bench.streams(["0:"] * count)
            # A shared machine drifts, so each run is held to the bare ones on both sides of it.
            bare.append(bench.bare_rate())
            rates[count].append(rate(run))
            floors[count].append(mean(bare[-2:]))
            resident[count].append(run[-1].resident / MEGABYTE)
    for count in counts:
        report(f"Frames a second, streams: {count}", "gst-tpu", "/s", rates[count])
        report(f"Frames a second, streams: {count}", "a bare loop a core", "/s", floors[count])
    for count in counts:
        report(f"Resident memory, streams: {count}", "gst-tpu", "MB", resident[count])
    each = [(many - few) / 8 for few, many in zip(resident[8], resident[16], strict=True)]
    note = f"of which its frame is {FRAME_BYTES / MEGABYTE:.2f}"
    report("Resident memory of each further stream", "gst-tpu", "MB", each, note=note)


def overload(bench: Bench, minutes: int) -> None:
    fps = round(5 * rate(bench.streams(["0:instances=1"])))
    run = bench.streams([f"{fps}:instances=1"], minutes * 60)
    note = f"live at {fps} frames a second, five times what its instance runs"
    # The last minute comes first, so that the ratios tell growth.
    for minute in reversed(range(minutes)):
        part, name = run[minute * 60 : minute * 60 + 61], f"minute {minute + 1}"
        held = [time for second in part[1:] for time in second.held[0]]
        report("Frames passed", name, "", [len(held)], note=note if minute == 0 else None)
        report("Frames inferred", name, "/s", [rate(part)])
        report("p95 of the time that a frame is held", name, "ms", [p95(held)])
        report("Resident memory", name, "MB", [part[-1].resident / MEGABYTE])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("benchmark", choices=["priority", "throughput", "overload"])
    for name in ("build", "model", "video"):
        parser.add_argument(f"--{name}", type=Path, default=os.environ[f"TPU_BENCH_{name.upper()}"])
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--seconds", type=int, default=2, help="of each run")
    parser.add_argument("--minutes", type=int, default=10, help="of overload")
    args = parser.parse_args()

    bench = Bench(args.build, args.model, args.video, args.rounds, args.seconds)
    if args.benchmark == "priority":
        priority(bench)
    elif args.benchmark == "throughput":
        throughput(bench)
    else:
        overload(bench, args.minutes)


if __name__ == "__main__":
    main()
