# SPDX-License-Identifier: LGPL-2.1-or-later
"""Whether cost grows faster than the job: the CPU time at ten times the usual size, over the usual.

Where a job needs a process, a model or a whole frame for itself, the time for a job of size 1 is taken off both.
That start would otherwise hide any growth.
"""

import argparse
import hmac
import json
import math
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import numpy as np
from bench_pipelines import Gst, launched
from bench_report import report
from features import BUILD, CLASSIFY, ZONES, Measure, Scene, calls, process

sys.path += [
    str(Path(__file__).parents[up] / name) for up, name in ((1, "tracking"), (2, "models"))
]
import cut_models
import sequences
from element_models import bright_box, colour_onnx
from onnx_graph import OnnxGraph
from tflite_graph import Op

# Ten, and a tenth for the noise of a shared machine.
TARGET = 11
PEOPLE = 50
LINES = "a: 0,50% 100%,50%; b: 50%,0 50%,100%"
BARE = "show-boxes=false show-labels=false"
# In a frame of this size, the boxes of 500 people add up to more than the frame.
CROWDED = 960, 720


@dataclass
class Job:
    """`prepare` gets the size. The `name` has a place for the two sizes."""

    name: str
    usual: int
    prepare: Callable[[int], Measure]
    has_start: bool = False

    def run(self, rounds: int) -> None:
        small, large = self.prepare(self.usual), self.prepare(10 * self.usual)
        start = self.prepare(1) if self.has_start else lambda: 0.0
        # The small job runs on both sides of the large one, since the machine's speed drifts.
        runs = np.array([(small(), start(), large(), small()) for _ in range(rounds)])
        before, _, tenfold, after = runs.T - np.median(runs[:, 1])
        times = (before + after) / 2
        ratios = (tenfold / times).tolist()
        figure = self.name.format(f"{10 * self.usual:,} over {self.usual:,}")
        note = f"{1000 * np.median(times):.3g} ms at the usual size"
        report(figure, "gst-tpu", "times", ratios, at_most=TARGET, note=note)


def printed(*words: object) -> float:
    return float(subprocess.check_output([str(word) for word in words]))


def room_for(count: int) -> tuple[int, int]:
    """Returns the size of a frame in which `count` people stand as densely as usual."""
    zoom = math.sqrt(count / PEOPLE)
    return 4 * round(zoom * sequences.WIDTH / 4), 4 * round(zoom * sequences.HEIGHT / 4)


def tracker(count: int, *places: str, size: tuple[int, int] | None = None) -> Measure:
    """The tracker alone, for one frame."""
    width, height = size or room_for(count)
    frames = sequences.crowd(count, 80, width, height)
    text = "".join(" ".join(f"{n:.2f}" for row in rows for n in row) + "\n" for rows in frames)
    program = BUILD / "tests/benchmarks/tracking/bench-tracking"
    words = [str(word) for word in (program, width, height, 10**9 // sequences.RATE, *places)]

    def measure() -> float:
        lines = subprocess.check_output(words, input=text, text=True).splitlines()
        assert len(lines[-1].split()) > 0.9 * 5 * count, "It has lost the people."
        return sum(int(line.partition(" ")[0]) for line in lines) / 1e9 / len(lines)

    return measure


def areas(count: int) -> Measure:
    """Strips side by side, with a line down each."""
    zones = ";".join(f"{100 * n / count}%,0%,{100 / count}%,100%" for n in range(count))
    middles = (100 * (n + 0.5) / count for n in range(count))
    return tracker(PEOPLE, zones, ";".join(f"{x}%,0% {x}%,100%" for x in middles))


class Crowd(Scene):
    def __init__(self, count: int, size: tuple[int, int] | None = None) -> None:
        size = size or room_for(count)
        self.people = sequences.crowd(count, 30, *size)
        super().__init__(*size, count, len(self.people))

    def boxes(self, index: int) -> list[tuple[float, float, float, float]]:
        return [row[:4] for row in self.people[index]]


crowd = cache(Crowd)


def elements(line: str, count: int) -> Measure:
    return crowd(count).through(line, crowd(count).marked)


def overlay(settings: str, count: int) -> Measure:
    """The frame keeps its size, because the size of lines and letters follows it."""
    scene = crowd(count, (1920, 1080))
    return scene.through(f"tpuoverlay {settings}", scene.marked)


def with_looks(count: int) -> Measure:
    scene, looks = crowd(count), np.random.default_rng(0).normal(size=(count, 256))
    return scene.through("tputrack", [scene.mark(index, looks) for index in range(20)])


def constant_model(name: str, values: object, **properties: str) -> str:
    """Writes a model that always gives `values`. Returns its path."""
    g = OnnxGraph()
    g.state_unit_range()
    mean = g.op("ReduceMean", g.input("images", np.float32, [1, 3, 32, 32]), keepdims=0)
    nothing = g.op("Mul", mean, g.constant(0, np.float32))
    given = np.asarray(values)
    g.output(
        "output0", g.op("Add", g.constant(given, np.float32), nothing), np.float32, given.shape
    )
    g.properties |= properties
    Path(name).write_bytes(g.serialize())
    return name


def detector(count: int) -> str:
    """Returns a tpuinfer that finds `count` objects, for each of which ten boxes compete."""
    rng, side = np.random.default_rng(0), math.ceil(math.sqrt(count))
    centres = (np.array(np.divmod(np.arange(10 * count) // 10, side)) + 0.5) * 32 / side
    centres += rng.uniform(-1, 1, centres.shape) / side
    sizes = np.full_like(centres, 20 / side)
    rows = np.vstack([centres, sizes, rng.uniform(0.5, 0.9, 10 * count)])
    model = constant_model(f"finds-{count}.onnx", rows[None], names="{0: 'person'}")
    return f"tpuinfer model={model} decoder=yolov8 threads=1 top-k=4096"


def suppression(filters: str, count: int) -> Measure:
    return crowd(PEOPLE).through(f"{detector(count)} {filters}", crowd(PEOPLE).plain)


def tiles(count: int) -> Measure:
    line = f"tpuconvert regions=tiles tiles={count // 4}x4 ! {detector(9)}"
    return crowd(PEOPLE).through(line, crowd(PEOPLE).plain[:15])


def cascade(after: str, count: int) -> Measure:
    line = f"tpuconvert regions=objects max-regions=256 ! {CLASSIFY} {after}"
    return crowd(count).through(line, crowd(count).marked[:15])


def labels(ending: str, count: int) -> Measure:
    names = [f"kind {n} of thing" for n in range(count + 1)]
    path = Path(f"labels-{count}.{ending}")
    path.write_text(json.dumps(dict(enumerate(names))) if ending == "json" else "\n".join(names))
    model = constant_model(f"classes-{count}.onnx", np.full((1, len(names)), 1 / len(names)))
    line = f"appsrc ! tpuinfer model={model} labels={path} threads=1 ! fakesink async=false"

    def start() -> None:
        with launched(line) as pipeline:
            assert pipeline.set_state(Gst.State.PAUSED) != Gst.StateChangeReturn.FAILURE

    return calls(start, 1)


def folder(count: int) -> Measure:
    pictures = Path(f"pictures-{count}")
    pictures.mkdir()
    words = "videotestsrc num-buffers=1 ! video/x-raw,width=64,height=64 ! jpegenc ! fdsink"
    jpeg = subprocess.check_output(["gst-launch-1.0", "-q", *words.split()])
    for n in range(count):
        (pictures / f"{n}.jpg").write_bytes(jpeg)
    run = process(BUILD / "tools/gst-tpu", "run", "box.onnx", pictures, "-o", "out.jsonl")

    def measure() -> float:
        spent = run()
        assert Path("out.jsonl").read_text().count("\n") == count
        return spent

    return measure


def site(count: int) -> Measure:
    """No two cameras have the same settings, so each is tried. None is contacted."""
    cameras = {
        f"camera{n}": {"uri": f"rtsp://127.0.0.1/{n}", "lines": f"0,{n} 9,{n}", "top-k": n + 1}
        for n in range(count)
    }
    path = Path(f"site-{count}.yaml")
    path.write_text(json.dumps({"model": "box.onnx", "classes": 0, "cameras": cameras}))
    return process(BUILD / "tools/gst-tpu-site/gst-tpu-site", "--check", path)


def store(count: int) -> Measure:
    program = BUILD / "tests/benchmarks/growth/bench-store"
    return lambda: printed(program, tempfile.mkdtemp(dir="."), count)


def recordings(count: int) -> Measure:
    """A recorder starts on a folder whose files are all too old, and deletes them."""
    stems = (f"2001-01-01/000000-{n:08x}" for n in range(count))
    names = [f"{s}{hmac.digest(b'', s.encode(), 'sha256').hex()[:8]}.jpg" for s in stems]
    line = f"appsrc ! tpurecord location=events keep-time={Gst.SECOND} ! fakesink async=false"
    day = Path("events/2001-01-01")

    def measure() -> float:
        day.mkdir(parents=True)
        for name in names:
            os.mknod(f"events/{name}")
            os.utime(f"events/{name}", (0, 0))
        start = time.process_time()
        with launched(line) as pipeline:
            pipeline.get_bus().set_flushing(True)
            pipeline.set_state(Gst.State.PAUSED)
            while day.exists():
                time.sleep(0.02)
        return time.process_time() - start

    return measure


def onnx_chain(count: int) -> bytes:
    """Each operator adds a constant that must be cut too."""
    g = cut_models.Onnx(16, 16)
    value = g.x
    for _ in range(count):
        value = g.op("Add", value, g.floats(np.ones((1, 1, 16, 16))))
    return g.finish(value)


def tflite_chain(count: int) -> bytes:
    g = cut_models.Tflite(16, 16)
    value = g.x
    for _ in range(count):
        value = g.make(
            Op.ADD, [value, g.constant(np.ones((1, 16, 16, 1)), np.float32)], g.level(1, 3)
        )
    return g.finish(value)


def graph(kind: str, count: int) -> Measure:
    path = Path(f"chain-{count}.{kind}")
    path.write_bytes((onnx_chain if kind == "onnx" else tflite_chain)(count))
    return partial(printed, BUILD / "tests/benchmarks/growth/bench-graph", path)


def list_jobs() -> Iterator[Job]:
    yield Job("Tracking {} objects, at the same density", PEOPLE, tracker)
    yield Job("Tracking {} objects, crowded into one frame", PEOPLE, partial(tracker, size=CROWDED))
    yield Job(
        "Tracking {} objects, with zones and lines", PEOPLE, lambda n: tracker(n, ZONES, LINES)
    )
    yield Job("Tracking in {} zones and lines", 6, areas)
    yield Job("tputrack on {} objects with embeddings", PEOPLE, with_looks)
    yield Job("tputrack on {} objects", PEOPLE, partial(elements, "tputrack"))
    yield Job("JSON of {} objects", PEOPLE, partial(elements, "tpumeta location=/dev/null"))
    for usual in (12, PEOPLE):
        yield Job("Drawing {} objects", usual, partial(overlay, ""), has_start=True)
    yield Job("Hiding {} objects", PEOPLE, partial(overlay, f"hide=all {BARE}"), has_start=True)
    filters = 'classes=person class-thresholds="person: 0.6" min-size=1% ignore-areas=0,0,20%,20%'
    yield Job("Suppression, to {} objects", PEOPLE, partial(suppression, ""))
    yield Job("Suppression and filters, to {} objects", PEOPLE, partial(suppression, filters))
    yield Job(
        "Suppression and hiding, to {} objects",
        400,
        partial(suppression, f"! tpuoverlay hide=all {BARE}"),
    )
    yield Job("Inferring {} tiles", 12, tiles)
    yield Job("Classifying {} crops", 25, partial(cascade, ""))
    yield Job(
        "Classifying and hiding {} crops", 25, partial(cascade, f"! tpuoverlay hide=0 {BARE}")
    )
    yield Job("Loading {} labels, as lines", 5000, partial(labels, "txt"), has_start=True)
    yield Job("Loading {} labels, as JSON", 5000, partial(labels, "json"), has_start=True)
    yield Job("A folder of {} pictures", 100, folder, has_start=True)
    if (BUILD / "tools/gst-tpu-site/gst-tpu-site").exists():
        yield Job("Checking a site of {} cameras", 25, site, has_start=True)
        yield Job("Storing and listing {} events of a site", 1000, store)
    yield Job("Deleting {} old recordings", 2000, recordings)
    yield Job("Rewriting {} operators of ONNX", 300, partial(graph, "onnx"))
    yield Job("Rewriting {} operators of TFLite", 300, partial(graph, "tflite"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--only", default="", help="runs the jobs that have this in their names")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        Path("box.onnx").write_bytes(bright_box())
        Path("colour.onnx").write_bytes(colour_onnx())
        for job in list_jobs():
            if args.only in job.name:
                job.run(args.rounds)


if __name__ == "__main__":
    main()
