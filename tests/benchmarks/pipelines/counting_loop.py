# SPDX-License-Identifier: LGPL-2.1-or-later
"""The site's peer: OpenCV reads a camera, OpenVINO runs YOLOX on every third frame, and people are
followed by their nearest centre. It prints a line for each who crosses the middle."""

import importlib
import itertools
import json
import math
import os
import sys

import numpy as np
from yolox import SIDE, decode

# By name, since the linters run without the peers.
cv2 = importlib.import_module("cv2")
openvino = importlib.import_module("openvino")

FRAMES_FOR_EACH = 3
REACH = 150
MEMORY = 5 * FRAMES_FOR_EACH


def main() -> None:
    model, uri = sys.argv[1:]
    os.environ["OPENCV_FFMPEG_CAPTURE_OPTIONS"] = "rtsp_transport;tcp"
    cv2.setNumThreads(1)
    settings = {"INFERENCE_NUM_THREADS": 1, "ENABLE_CPU_PINNING": False}
    request = openvino.Core().compile_model(model, "CPU", settings).create_infer_request()
    tensor = request.get_input_tensor().data
    tensor[:] = 114
    camera = cv2.VideoCapture(uri, cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1])
    last_seen: dict[tuple[float, float], int] = {}

    for index in itertools.takewhile(lambda _: camera.grab(), itertools.count()):
        if index % FRAMES_FOR_EACH:
            continue
        frame = camera.retrieve()[1]
        scale, middle = SIDE / frame.shape[1], frame.shape[1] / 2
        small = cv2.resize(frame, None, fx=scale, fy=scale)
        tensor[0, :, : small.shape[0]] = small.transpose(2, 0, 1)
        request.infer()
        last_seen = {place: when for place, when in last_seen.items() if index - when <= MEMORY}
        for found in decode(np.asarray(request.get_output_tensor().data[0]), scale):
            if found["class"] != 0:
                continue
            box = found["box"]
            centre = (box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
            distance, before = min(
                ((math.dist(place, centre), place) for place in last_seen), default=(REACH, centre)
            )
            if distance < REACH:
                del last_seen[before]
                if (before[0] < middle) != (centre[0] < middle):
                    way = "in" if before[0] < middle else "out"
                    print(json.dumps({"events": [{"direction": way}]}), flush=True)
            last_seen[centre] = index


if __name__ == "__main__":
    main()
