# SPDX-License-Identifier: LGPL-2.1-or-later
"""The peer that people write: OpenCV reads and scales, ONNX Runtime runs YOLOX, NumPy decodes."""

import argparse
import importlib
import json
import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import numpy as np
from yolox import SIDE, decode

# By name, since the linters run without the peers.
cv2 = importlib.import_module("cv2")
onnxruntime = importlib.import_module("onnxruntime")


def read_frames(path: str) -> Iterator[Any]:
    video = cv2.VideoCapture(path)
    while (frame := video.read()[1]) is not None:
        yield frame


def in_threads(work: Callable[[Any], Any], items: Iterator[Any], count: int) -> Iterator[Any]:
    """Keeps the order, and lets the caller's thread read a few items ahead."""
    with ThreadPoolExecutor(count) as pool:
        pending: deque[Future[Any]] = deque()
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > 2 * count:
                yield pending.popleft().result()
        yield from (future.result() for future in pending)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("model", "video", "output"):
        parser.add_argument(name)
    parser.add_argument("--threads", type=int, default=1, help="of ONNX Runtime")
    parser.add_argument("--spinning", choices="01", default="0")
    parser.add_argument("--workers", type=int, default=0, help="threads beside the one that reads")
    args = parser.parse_args()

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = args.threads
    options.add_session_config_entry("session.intra_op.allow_spinning", args.spinning)
    session = onnxruntime.InferenceSession(args.model, options)
    name = session.get_inputs()[0].name
    cv2.setNumThreads(1)

    def detect(frame: Any) -> str:
        scale = SIDE / max(frame.shape[:2])
        small = cv2.resize(frame, None, fx=scale, fy=scale, interpolation=cv2.INTER_LINEAR)
        tensor = np.full((1, 3, SIDE, SIDE), 114, np.float32)
        tensor[0, :, : small.shape[0], : small.shape[1]] = small.transpose(2, 0, 1)
        return json.dumps({"objects": decode(session.run(None, {name: tensor})[0][0], scale)})

    for _ in range(3):
        detect(np.zeros((SIDE, SIDE, 3), np.uint8))
    start, cpu, count = time.monotonic(), time.process_time(), 0
    frames = read_frames(args.video)
    with open(args.output, "w", encoding="utf-8") as output:
        for line in (
            in_threads(detect, frames, args.workers) if args.workers else map(detect, frames)
        ):
            print(line, file=output)
            count += 1
    times = {"seconds": time.monotonic() - start, "cpu_seconds": time.process_time() - cpu}
    print(json.dumps({"runtime": onnxruntime.__version__, "frames": count} | times))


if __name__ == "__main__":
    main()
