# SPDX-License-Identifier: LGPL-2.1-or-later
"""What tpurecord costs while no event is open, beside the decoding of its 1080p camera.

One recorder is lost in the noise of the rest, so many stand in a row, each with its own tap on the
camera and its own thread. The cost is the CPU time that they add to the process, over their number.
"""

import argparse
import os
import subprocess
import tempfile
import time
from pathlib import Path

import gi
from bench_report import report

gi.require_version("Gst", "1.0")
from gi.repository import Gst

RECORDERS = 40
WARM_UP, SECONDS = 1.5, 4


def make_film(path: Path) -> None:
    """A still street at 15 frames a second and 4 Mbit/s, with noise and a key frame every 2 s."""
    hold = "trim=start=3.5,trim=end_frame=1,loop=-1:1,setpts=N/15/TB,"
    words = ["ffmpeg", "-v", "error", "-i", os.environ["TPU_BENCH_VIDEO"], "-t", "8", "-an"]
    words += ["-vf", f"{hold}fps=15,scale=1920:1080,setsar=1,noise=alls=4:allf=t"]
    words += ["-c:v", "libx264", "-preset", "superfast", "-g", "30", "-bf", "0", "-b:v", "4M"]
    subprocess.run([*words, "-maxrate", "4M", "-bufsize", "4M", str(path)], check=True)


def measure(line: str) -> float:
    """Returns the milliseconds of CPU time that a second of the pipeline takes."""
    pipeline = Gst.parse_launch(f"{line} ! fakesink")
    pipeline.set_state(Gst.State.PLAYING)
    time.sleep(WARM_UP)
    start = time.process_time()
    time.sleep(SECONDS)
    spent = time.process_time() - start
    if message := pipeline.get_bus().pop_filtered(Gst.MessageType.ERROR):
        raise RuntimeError(message.parse_error()[0].message)
    pipeline.set_state(Gst.State.NULL)
    return spent * 1000 / SECONDS


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    rounds = parser.parse_args().rounds
    Gst.init(None)

    with tempfile.TemporaryDirectory() as folder:
        film, events = Path(folder, "film.mkv"), Path(folder, "events")
        make_film(film)
        camera = f"tpucamerasrc uri={film.as_uri()}"
        track = (
            f'{camera} ! tpuinfer model="{os.environ["TPU_BENCH_MODEL"]}" threads=1 max-rate=1 ! '
            'tputrack lines="corner: 0,0 1,1"'
        )
        recorders = f' ! tpurecord location="{events}"' * RECORDERS
        ours, decoding = [], []
        for _ in range(rounds):
            decoding.append(measure(camera))
            ours.append((measure(track + recorders) - measure(track)) / RECORDERS)
        if any(events.iterdir()):
            raise RuntimeError("There has been an event")
    figure = "A 1080p camera with no event open: CPU a second"
    report(figure, "tpurecord", "ms", ours)
    report(figure, "decoding", "ms", decoding, at_most=0.02)


if __name__ == "__main__":
    main()
