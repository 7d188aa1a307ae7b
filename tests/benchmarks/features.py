# SPDX-License-Identifier: LGPL-2.1-or-later
"""The features that have no benchmark of their own, through each interface, on a small and a large input.

Each row is CPU time, beside a peer that does the same work or a floor that does only what cannot be
avoided. The models do next to nothing, so that the rows time what is around them.
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from bench_pipelines import Gst, GstTpu, GstVideo, launched, play_to_end
from bench_report import report
from numpy.typing import NDArray

sys.path.insert(0, str(Path(__file__).parents[1] / "models"))
from element_models import bright_box, colour_onnx

BUILD = Path(os.environ["TPU_BENCH_BUILD"])
MODEL = Path(os.environ["TPU_BENCH_MODEL"]).resolve()
DETECT = "tpuinfer model=box.onnx threads=1"
CLASSIFY = "tpuinfer model=colour.onnx threads=1"
ZONES = "a: 0,0,50%,50%; b: 50%,0 100%,0 100%,50% 75%,60%; c: 0,50%,50%,50%"
FRAME_TIME = Gst.SECOND // 25

# Returns seconds of CPU time.
Measure = Callable[[], float]


@dataclass
class Table:
    rounds: int

    def add(self, figure: str, ours: Measure, peer: str, theirs: Measure, unit: str = "µs") -> None:
        scale = {"µs": 1e6, "ms": 1e3}[unit]
        times = [(ours() * scale, theirs() * scale) for _ in range(self.rounds)]
        report(figure, "gst-tpu", unit, [mine for mine, _ in times])
        report(figure, peer, unit, [other for _, other in times])


def calls(work: Callable[[], object], repeats: int) -> Measure:
    def measure() -> float:
        start = time.process_time()
        for _ in range(repeats):
            work()
        return (time.process_time() - start) / repeats

    return measure


class Scene:
    """A clip of noise with a white box that moves, and objects that walk across it in rows."""

    def __init__(self, width: int, height: int, count: int, frames: int) -> None:
        self.width, self.height, self.count, self.frames = width, height, count, frames
        self.name = f"{width}x{height}"
        self.caps = f"video/x-raw,format=NV12,width={width},height={height},framerate=25/1"
        noise = np.random.default_rng(0).integers(60, 120, (height, width), np.uint8)
        self.pictures = []
        for step in range(4):
            pixels = np.vstack([noise, np.full((height // 2, width), 128, np.uint8)])
            left = width // 8 * (step + 1)
            pixels[height // 4 : height // 2, left : left + width // 8] = 235
            self.pictures.append(pixels)
        self.buffers = [Gst.Buffer.new_wrapped(pixels.tobytes()) for pixels in self.pictures]
        self.plain = [self.frame(index) for index in range(frames)]
        self.marked = [self.mark(index) for index in range(frames)]

    def frame(self, index: int) -> Gst.Buffer:
        source = self.buffers[index % len(self.buffers)]
        buffer = source.copy_region(Gst.BufferCopyFlags.MEMORY, 0, source.get_size())
        buffer.pts, buffer.duration = index * FRAME_TIME, FRAME_TIME
        return buffer

    def boxes(self, index: int) -> list[tuple[float, float, float, float]]:
        side = int(np.ceil(np.sqrt(self.count))) + 1
        width, height, walked = self.width / side, self.height / side, index / self.frames
        cells = [divmod(n, side - 1) for n in range(self.count)]
        return [((x + walked) * width, y * height, width / 2, height * 0.8) for y, x in cells]

    def mark(self, index: int, looks: NDArray[np.floating[Any]] | None = None) -> Gst.Buffer:
        buffer = self.frame(index)
        editor = GstTpu.Editor.new(buffer, Gst.Caps.from_string(self.caps), "app")
        for box in self.boxes(index):
            added = editor.add_object("person", 0, 0.9, *box)
            if looks is not None:
                editor.set_embedding(added, looks[added].tolist())
        editor.mark_searched()
        editor.apply(buffer)
        return buffer

    def through(self, elements: str, buffers: list[Gst.Buffer]) -> Measure:
        """The time of a frame, once the first has brought the models up."""

        def measure() -> float:
            with launched(
                f"appsrc name=in format=time max-bytes=0 caps={self.caps} ! {elements} ! "
                "fakesink sync=false"
            ) as pipeline:
                source = pipeline.get_by_name("in")
                pipeline.set_state(Gst.State.PAUSED)
                source.emit("push-buffer", buffers[0])
                pipeline.get_state(Gst.CLOCK_TIME_NONE)
                rest = Gst.BufferList.new()
                for buffer in buffers[1:]:
                    rest.insert(-1, buffer)
                start = time.process_time()
                source.emit("push-buffer-list", rest)
                source.emit("end-of-stream")
                play_to_end(pipeline)
                return (time.process_time() - start) / (len(buffers) - 1)

        return measure


def times(count: int, measure: Measure) -> Measure:
    return lambda: count * measure()


def overlaps(boxes: NDArray[np.floating[Any]]) -> None:
    """The least that a tracker in NumPy does: each box's best overlap with the last frame's."""
    low, high = boxes[:, :2], boxes[:, :2] + boxes[:, 2:]
    sides = np.minimum(high[:, None], high) - np.maximum(low[:, None], low)
    shared, area = sides.clip(0).prod(2), boxes[:, 2:].prod(1)
    (shared / (area[:, None] + area - shared)).argmax(1)


def inference(table: Table, scene: Scene) -> None:
    plain = partial(scene.through, buffers=scene.plain)
    whole = plain(DETECT)

    def add(feature: str, elements: str, peer: str, theirs: Measure) -> None:
        table.add(f"Elements: {feature}, {scene.name}", plain(elements), peer, theirs)

    add("a frame that is skipped", f"{DETECT} interval=0", "a queue", plain("identity ! queue"))
    for feature, words in {
        "mode=sync": "mode=sync",
        "priority=1": "priority=1",
        "attach-tensors": "attach-tensors=true",
        "profile=basic": "profile=basic",
        "filters": f'classes=0 min-size=2% max-size=90% ignore-areas="{ZONES}"',
    }.items():
        add(feature, f"{DETECT} {words}", "without it", whole)
    regions = "tpuconvert regions="
    add("tiles=4x3", f"{regions}tiles tiles=4x3 ! {DETECT}", "13 frames", times(13, whole))
    add("three zones", f'{regions}zones zones="{ZONES}" ! {DETECT}', "3 frames", times(3, whole))
    first, second = (pixels[: scene.height : 4, ::4] for pixels in scene.pictures[:2])
    difference = calls(lambda: np.abs(first.astype(np.int16) - second).max(), 20)
    add(
        "regions=motion",
        f"{regions}motion ! {DETECT}",
        "a frame, and a difference at a quarter of its size in NumPy",
        lambda: whole() + difference(),
    )
    crops = min(scene.count, 32)
    table.add(
        f"Elements: classifying {crops} crops of {scene.count} objects, {scene.name}",
        scene.through(f"{regions}objects ! {CLASSIFY}", scene.marked),
        f"{crops} frames",
        times(crops, plain(CLASSIFY)),
    )


def results(table: Table, scene: Scene) -> None:
    def add(feature: str, elements: str, peer: str, theirs: Measure) -> None:
        figure = f"Elements: {feature}, {scene.count} objects"
        table.add(figure, scene.through(elements, scene.marked), peer, theirs)

    boxes = np.array(scene.boxes(0))
    add("tputrack", "tputrack", "overlaps in NumPy", calls(lambda: overlaps(boxes), 20))
    counting = f'tputrack zones="{ZONES}" lines="door: 40%,0 40%,100%"'
    add("zones and a line", counting, "without them", scene.through("tputrack", scene.marked))
    to_file = "tpumeta location=out.jsonl when-exists=replace"
    scene.through(f"tputrack ! {to_file}", scene.marked)()
    tracked = json.loads(Path("out.jsonl").read_text().splitlines()[-1])
    assert len({found["track"] for found in tracked["objects"]}) == scene.count
    scene.through(to_file, scene.marked)()
    line = json.loads(Path("out.jsonl").read_text().splitlines()[-1])
    assert len(line["objects"]) == scene.count
    dumps = calls(lambda: json.dumps(line), 20)
    add("tpumeta to a file", to_file, "json.dumps", dumps)
    add("tpumeta to the bus", "tpumeta post-messages=true", "json.dumps", dumps)


def embeddings(table: Table, scene: Scene) -> None:
    looks = np.random.default_rng(0).normal(size=(scene.count, 512)).astype(np.float32)
    buffers = [scene.mark(index, looks) for index in range(min(scene.frames, 3000 // scene.count))]
    boxes = np.array(scene.boxes(0))

    def compare() -> None:
        overlaps(boxes)
        (looks @ looks.copy().T).argmax(1)

    figure = f"with embeddings, {scene.count} objects"
    tracking = scene.through("tputrack", buffers)
    table.add(f"Elements: tputrack {figure}", tracking, "both in NumPy", calls(compare, 5))
    writing = scene.through("tpumeta location=out.jsonl when-exists=replace", buffers)
    writing()
    line = json.loads(Path("out.jsonl").read_text().splitlines()[-1])
    dumps = calls(lambda: json.dumps(line), 1)
    table.add(f"Elements: tpumeta {figure}", writing, "json.dumps", dumps)


def starts(table: Table) -> None:
    """Each is timed beside a stream that has its model loaded."""

    def start(elements: str) -> None:
        with launched(f"appsrc ! {elements} ! fakesink async=false") as pipeline:
            assert pipeline.set_state(Gst.State.PAUSED) != Gst.StateChangeReturn.FAILURE

    infer = f'tpuinfer model="{MODEL}"'
    for feature, elements in {
        "tpuconvert model=": f'tpuconvert model="{MODEL}" ! {infer}',
        "tputrack and tpumeta": f"{infer} ! tputrack ! tpumeta location=/dev/null",
        "tpuoverlay": f"{infer} ! tpuoverlay",
    }.items():
        with launched(f"appsrc ! {elements} ! fakesink async=false") as first:
            first.set_state(Gst.State.PAUSED)
            ours, theirs = calls(partial(start, elements), 3), calls(partial(start, infer), 3)
            table.add(f"Elements: a further stream with {feature}", ours, "without", theirs, "ms")


def python(table: Table, scene: Scene) -> None:
    def read() -> list[float]:
        meta = GstTpu.buffer_get_tpu_meta(scene.marked[0])
        objects = (meta.get_object(index) for index in range(meta.get_n_objects()))
        return [found.get_box()[0] for found in objects if found.get_class().get_label()]

    def read_regions() -> list[float]:
        get = partial(GstVideo.buffer_get_video_region_of_interest_meta_id, scene.marked[0])
        return [region.x for region in map(get, range(scene.count)) if region.roi_type]

    def add_regions() -> None:
        buffer = scene.frame(0)
        for box in scene.boxes(0):
            GstVideo.buffer_add_video_region_of_interest_meta(buffer, "person", *map(int, box))

    np.testing.assert_allclose(read(), read_regions(), atol=1)
    repeats, objects = 3000 // scene.count, f"{scene.count} objects"
    for verb, ours, theirs in (
        ("reading", read, read_regions),
        ("adding", lambda: scene.mark(0), add_regions),
    ):
        figure = f"Python: {verb} {objects}"
        table.add(figure, calls(ours, repeats), "region metas", calls(theirs, repeats))


def process(*words: object) -> Measure:
    def measure() -> float:
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        subprocess.run([str(word) for word in words], check=True, capture_output=True)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime

    return measure


def command(table: Table) -> None:
    tool = partial(process, BUILD / "tools/gst-tpu")
    add = partial(table.add, unit="ms")
    tool("keygen", "--no-password")()
    tool("keygen", "--key-file", "seal.key")()
    add("Command: devices", tool("devices"), "gst-inspect-1.0", process("gst-inspect-1.0", "queue"))
    for name, model in {"a tiny model": Path("box.onnx"), "a real model": MODEL}.items():
        load = ("appsrc", "num-buffers=0", "!", "tpuinfer", f"model={model}", "!", "fakesink")
        theirs = process("gst-launch-1.0", *load)
        add(f"Command: inspect {name}", tool("inspect", model), "loading it in a pipeline", theirs)
    for megabytes in (1, 100):
        Path("m.bin").write_bytes(MODEL.read_bytes()[:100_000].ljust(100_000) * 10 * megabytes)
        size, hashing = f"{megabytes} MB", process("b2sum", "m.bin")
        add(f"Command: sign {size}", tool("sign", "m.bin"), "b2sum", hashing)
        verify = tool("verify", "--trusted-key", "gst-tpu.pub", "m.bin")
        add(f"Command: verify {size}", verify, "b2sum", hashing)
        seal = tool("seal", "--key-file", "seal.key", "m.bin")

        def seal_anew(seal: Measure = seal) -> float:
            Path("m.bin.sealed").unlink(missing_ok=True)
            return seal()

        add(f"Command: seal {size}", seal_anew, "b2sum", hashing)
    for name, frames in {"320x240": 1000, "3840x2160": 10}.items():
        width, height = name.split("x")
        with launched(
            f"videotestsrc pattern=ball num-buffers={frames} ! video/x-raw,format=I420,"
            f"width={width},height={height} ! jpegenc ! avimux ! filesink location=clip.avi"
        ) as pipeline:
            play_to_end(pipeline)
        run = partial(tool, "run", "box.onnx", "clip.avi", "-o", "out.jsonl")
        line = f"filesrc location=clip.avi ! decodebin ! {DETECT} ! tpumeta location=/dev/null"
        pipeline_time = process("gst-launch-1.0", *f"{line} ! fakesink".split())
        clip, checkpointed = f"{frames} frames of {name}", run("--checkpoint", "checkpoint")

        def run_anew(checkpointed: Measure = checkpointed) -> float:
            Path("checkpoint").unlink(missing_ok=True)
            return checkpointed()

        add(f"Command: run on {clip}", run(), "gst-launch-1.0", pipeline_time)
        add(f"Command: run --track on {clip}", run("--track"), "without it", run())
        add(f"Command: run --checkpoint on {clip}", run_anew, "without it", run())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    table = Table(parser.parse_args().rounds)
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        Path("box.onnx").write_bytes(bright_box())
        Path("colour.onnx").write_bytes(colour_onnx())
        for scene in (Scene(320, 240, 3, 400), Scene(3840, 2160, 300, 100)):
            inference(table, scene)
            results(table, scene)
            embeddings(table, scene)
            python(table, scene)
        starts(table)
        subprocess.run([BUILD / "tests/benchmarks/bench-features", str(table.rounds)], check=True)
        command(table)


if __name__ == "__main__":
    main()
