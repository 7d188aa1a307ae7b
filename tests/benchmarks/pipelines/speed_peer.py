# SPDX-License-Identifier: LGPL-2.1-or-later
"""speed_peer.py PEER MODEL RUNS|VIDEO: prints a peer's CPU milliseconds a frame, on one thread."""

import importlib
import os
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np


def time_loop(run: Callable[[], object], runs: int) -> float:
    run()
    start = time.process_time()
    for _ in range(runs):
        run()
    return (time.process_time() - start) / runs


def make_input(shape: list[int]) -> object:
    return np.random.default_rng(0).random(shape, np.float32)


def onnxruntime(model: str, runs: str) -> float:
    library = importlib.import_module("onnxruntime")
    options = library.SessionOptions()
    options.intra_op_num_threads = 1
    session = library.InferenceSession(model, options, ["CPUExecutionProvider"])
    feed = {layer.name: make_input(layer.shape) for layer in session.get_inputs()}
    return time_loop(lambda: session.run(None, feed), int(runs))


def openvino(model: str, runs: str) -> float:
    core = importlib.import_module("openvino").Core()
    compiled = core.compile_model(model, "CPU", {"INFERENCE_NUM_THREADS": 1})
    request, picture = compiled.create_infer_request(), make_input(list(compiled.input().shape))
    return time_loop(lambda: request.infer(picture, share_outputs=True), int(runs))


def ultralytics(model: str, video: str) -> float:
    """Its exporter needs the PyTorch weights, so the folder is made from the ONNX export."""
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    vino, runtime = importlib.import_module("openvino"), importlib.import_module("onnxruntime")
    with tempfile.TemporaryDirectory(suffix="_openvino_model") as folder:
        os.environ |= {"YOLO_OFFLINE": "1", "YOLO_AUTOINSTALL": "0", "YOLO_CONFIG_DIR": folder}
        vino.save_model(vino.Core().read_model(model), f"{folder}/m.xml", compress_to_fp16=False)
        facts = runtime.InferenceSession(model).get_modelmeta().custom_metadata_map
        lines = [f"{key}: {facts[key]}\n" for key in ["stride", "task", "batch", "imgsz", "names"]]
        Path(folder, "metadata.yaml").write_text("".join(lines))
        yolo = importlib.import_module("ultralytics").YOLO(folder, task="detect")
        frames = len(yolo.predict(video, verbose=False))
        start = time.process_time()
        yolo.predict(video, verbose=False)
        return (time.process_time() - start) / frames


if __name__ == "__main__":
    peers = {peer.__name__: peer for peer in [onnxruntime, openvino, ultralytics]}
    print(1000 * peers[sys.argv[1]](sys.argv[2], sys.argv[3]))
