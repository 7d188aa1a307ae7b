# SPDX-License-Identifier: LGPL-2.1-or-later
"""The CPU time of a still 1080p camera at a constant bit rate, received by RTSP on loopback."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from bench_report import report

SERVER = Path("tests/check/support/camera_server.py")
GROUP_SECONDS, MEASURED_GROUPS = 2, 3
CONTENDERS = {
    "idle=keyframes": "tpucamerasrc uri={} idle=keyframes",
    "idle=decode": "tpucamerasrc uri={}",
    "rtspsrc ! decodebin": "rtspsrc location={} protocols=tcp latency=200 ! decodebin",
}


def film(folder: Path) -> Path:
    """One detailed picture under a sensor's noise, at 15 frames a second and 4 Mbit/s."""
    part, clip = folder / "part.mp4", folder / "clip.mp4"
    still = "trim=end_frame=1,loop=-1:1,setpts=N/15/TB,noise=alls=6:allf=t"
    rate = "-b:v 4M -minrate 4M -maxrate 4M -bufsize 4M -x264-params nal-hrd=cbr:scenecut=0"
    picture = f"-f lavfi -i mandelbrot=size=1920x1080:maxiter=64 -vf {still} -r 15 -frames:v 90"
    codec = f"-pix_fmt yuv420p -c:v libx264 -preset superfast -bf 0 -g {15 * GROUP_SECONDS} {rate}"
    for line in (f"{picture} {codec} {part}", f"-stream_loop 4 -i {part} -c copy {clip}"):
        subprocess.run(["ffmpeg", "-v", "error", *line.split()], check=True)
    return clip


def read_cpu(process: "subprocess.Popen[bytes]") -> int:
    """Returns nanoseconds."""
    threads = Path(f"/proc/{process.pid}/task").glob("*/schedstat")
    return sum(int(thread.read_text().split()[0]) for thread in threads)


def measure(uri: str) -> list[float]:
    """The contenders run side by side. Returns the milliseconds that each uses in a second."""
    processes = [
        subprocess.Popen(["gst-launch-1.0", "-q", *line.format(uri).split(), "!", "fakesink"])
        for line in CONTENDERS.values()
    ]
    try:
        time.sleep(3.5 * GROUP_SECONDS)
        before = [read_cpu(process) for process in processes]
        time.sleep(seconds := MEASURED_GROUPS * GROUP_SECONDS)
        assert all(process.poll() is None for process in processes)
        return [(read_cpu(p) - b) / 1e6 / seconds for p, b in zip(processes, before, strict=True)]
    finally:
        for process in processes:
            process.kill()
            process.wait()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    rounds = parser.parse_args().rounds
    os.environ["GST_PLUGIN_PATH"] = str(Path(os.environ["TPU_BENCH_BUILD"], "gst"))
    with tempfile.TemporaryDirectory() as folder:
        words = [sys.executable, "-B", str(SERVER), f"--play={film(Path(folder))}"]
        with subprocess.Popen(words, stdout=subprocess.PIPE, text=True) as server:
            assert server.stdout
            uri = f"rtsp://127.0.0.1:{int(server.stdout.readline())}/live"
            try:
                samples = [measure(uri) for _ in range(rounds)]
            finally:
                server.kill()
    for index, name in enumerate(CONTENDERS):
        times = [sample[index] for sample in samples]
        figure = "A still 1080p camera: CPU a second"
        report(figure, name, "ms", times, at_most=0.25 if index else None)


if __name__ == "__main__":
    main()
