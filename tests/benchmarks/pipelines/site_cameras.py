# SPDX-License-Identifier: LGPL-2.1-or-later
"""How many 1080p cameras one core holds, when people are in view for a tenth of the time.

The contenders watch the same camera side by side, each through a connection of its own.
"""

import argparse
import importlib
import json
import os
import re
import subprocess
import sys
import tempfile
import time
import urllib.request
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
from bench_report import report

cv2 = importlib.import_module("cv2")

BUILD = Path(os.environ["TPU_BENCH_BUILD"])
MODEL = Path(os.environ["TPU_BENCH_MODEL"]).resolve()
SERVER = Path("tests/check/support/camera_server.py")
STREET = ".deps/demo/vtest.avi"
WIDTH, HEIGHT, RATE = 1920, 1080, 15
# The camera's film is made of parts of this length. People cross in one part of every ten.
PART_SECONDS = 6
WARM_UP_SECONDS, MEASURED_SECONDS = 2 * PART_SECONDS, 10 * PART_SECONDS
SCRAPE_SECONDS = 15
GATE = "gate: 50%,100% 50%,0"


def read_street() -> tuple[Any, Any, Any]:
    """Returns the empty street, the largest lone person in it, and that person's mask."""
    video = cv2.VideoCapture(STREET)
    frames = [video.read()[1] for _ in range(600)][::20]
    street = np.median(frames, axis=0).astype(np.uint8)
    people = []
    for frame in frames:
        changed = (cv2.absdiff(frame, street).max(axis=2) > 30).astype(np.uint8)
        _, numbers, blobs, _ = cv2.connectedComponentsWithStats(changed)
        for number, (x, y, width, height, area) in enumerate(blobs):
            cut = np.s_[y : y + height, x : x + width]
            if 2.3 < height / width < 3 and y + height < 500:
                people.append((area, frame[cut], (numbers[cut] == number).astype(np.uint8)))
    _, person, mask = max(people, key=lambda found: found[0])
    size = (round(360 * mask.shape[1] / mask.shape[0]), 360)
    wide = cv2.resize(street[144:], (WIDTH, HEIGHT))
    return wide, cv2.resize(person, size), cv2.resize(mask, size) > 0


def film(folder: Path) -> Path:
    """H.264 at a constant 4 Mbit/s, under a sensor's noise, with a key frame every 2 s."""
    street, person, mask = read_street()
    source = f"-f rawvideo -pix_fmt bgr24 -s {WIDTH}x{HEIGHT} -r {RATE} -i - -vf format=yuv420p"
    rate = "-b:v 4M -minrate 4M -maxrate 4M -bufsize 4M -x264-params nal-hrd=cbr:scenecut=0"
    codec = f"-c:v libx264 -preset superfast -bf 0 -g {2 * RATE} {rate}"
    count = PART_SECONDS * RATE
    for part in ("still", "busy"):
        line = f"ffmpeg -v error {source},noise=alls=4:allf=t {codec} {folder / part}.mp4"
        with subprocess.Popen(line.split(), stdin=subprocess.PIPE) as encoder:
            assert encoder.stdin
            for index in range(count):
                frame, way = street.copy(), 1400 * index // count
                for x, y in ((100 + way, 680), (1800 - way - mask.shape[1], 250)):
                    if part == "busy":
                        frame[y : y + mask.shape[0], x : x + mask.shape[1]][mask] = person[mask]
                encoder.stdin.write(frame.data)
    parts = 5 * ["still"] + ["busy"] + 9 * ["still"]
    (folder / "parts").write_text("".join(f"file {part}.mp4\n" for part in parts))
    line = f"ffmpeg -v error -f concat -i {folder}/parts -c copy {folder}/film.mp4"
    subprocess.run(line.split(), check=True)
    return folder / "film.mp4"


def write_site(folder: Path, uri: str, idle: str) -> list[str]:
    camera = {"uri": uri, "classes": 0, "max-rate": 5, "idle": idle, "lines": GATE}
    site = {"listen": 0, "storage": idle, "model": str(MODEL), "cameras": {"door": camera}}
    (folder / f"{idle}.yaml").write_text(json.dumps(site))
    return [str(BUILD / "tools/gst-tpu-site/gst-tpu-site"), str(folder / f"{idle}.yaml")]


def list_contenders(folder: Path, uri: str) -> dict[str, list[str]]:
    pipeline = (
        f"tpucamerasrc uri={uri} idle=keyframes ! tpuinfer model={MODEL} classes=0 max-rate=5 ! "
        f"tputrack @ ! tpurecord location={folder}/bare ! tpumeta location=- events-only=true ! "
        "fakesink"
    )
    words = [f"lines={GATE}" if word == "@" else word for word in pipeline.split()]
    loop = Path(__file__).with_name("counting_loop.py")
    return {
        "gst-tpu-site": write_site(folder, uri, "keyframes"),
        "Python, OpenCV and OpenVINO": [sys.executable, str(loop), str(MODEL), uri],
        "gst-tpu-site, idle=decode": write_site(folder, uri, "decode"),
        "its pipeline alone": ["gst-launch-1.0", "-q", *words],
    }


def read_cpu(process: "subprocess.Popen[str]") -> float:
    """Returns seconds. This is the process's CPU clock, which counts threads that have ended."""
    return time.clock_gettime((~process.pid << 3) | 2)


def get(address: str, path: str) -> bytes:
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(address + path) as reply:
        return bytes(reply.read())


def measure(folder: Path, uri: str) -> dict[str, float]:
    """Returns the share of a core that each contender uses."""
    with ExitStack() as stack:
        processes: dict[str, subprocess.Popen[str]] = {}
        addresses = {}
        for name, words in list_contenders(folder, uri).items():
            started = subprocess.Popen(
                words, text=True, stdout=subprocess.PIPE, stderr=subprocess.PIPE
            )
            processes[name] = stack.enter_context(started)
            stack.callback(processes[name].kill)
        for name, process in processes.items():
            if name.startswith("gst-tpu-site") and process.stderr:
                addresses[name] = re.findall(r"http://\S+(?=/)", process.stderr.readline())[0]
        time.sleep(WARM_UP_SECONDS)
        before = {name: read_cpu(process) for name, process in processes.items()}
        for _ in range(MEASURED_SECONDS // SCRAPE_SECONDS):
            time.sleep(SCRAPE_SECONDS)
            for address in addresses.values():
                get(address, "/metrics")
        used = {name: read_cpu(process) - before[name] for name, process in processes.items()}

        for name, process in processes.items():
            events = json.loads(get(addresses[name], "/api/events")) if name in addresses else []
            process.kill()
            for line in process.communicate()[0].splitlines():
                events += json.loads(line).get("events", [])
            crossings = sorted(event["direction"] for event in events if "direction" in event)
            assert crossings == ["in", "out"], f"{name} counted {crossings}"
        return {name: seconds / MEASURED_SECONDS for name, seconds in used.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=1)
    rounds = parser.parse_args().rounds
    assert "yolox" in MODEL.name, "The peer decodes YOLOX only."
    os.environ["GST_PLUGIN_PATH"] = str(BUILD / "gst")
    with tempfile.TemporaryDirectory() as folder:
        words = ["/usr/bin/python3", str(SERVER), f"--play={film(Path(folder))}"]
        with subprocess.Popen(words, stdout=subprocess.PIPE, text=True) as server:
            assert server.stdout
            uri = f"rtsp://127.0.0.1:{int(server.stdout.readline())}/live"
            try:
                shares = [measure(Path(tempfile.mkdtemp(dir=folder)), uri) for _ in range(rounds)]
            finally:
                server.kill()

    *counted, bare = shares[0]
    for name in counted:
        target = 3 if name.startswith("Python") else None
        cameras = [1 / share[name] for share in shares]
        report("1080p cameras on one core", name, "cameras", cameras, at_least=target)
    for name in (counted[0], bare):
        times = [1000 * share[name] for share in shares]
        report("A camera: CPU a second", name, "ms", times, at_most=1.03 if name == bare else None)


if __name__ == "__main__":
    main()
