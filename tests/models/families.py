# SPDX-License-Identifier: LGPL-2.1-or-later
"""Writes TFLite files that are read for their metadata, and never run."""

import argparse
import io
import json
import zipfile
from pathlib import Path

import numpy as np
from flatbuffer_tables import Table, serialize
from flatbuffers import flexbuffers

LABELS = "labels.txt"


def blob(data: bytes) -> object:
    return np.frombuffer(data, np.uint8)


def floats(*values: float, first: int = 0) -> Table:
    """Consecutive float fields."""
    return {first + i: np.float32(value) for i, value in enumerate(values)}


def union(kind: int, value: Table) -> Table:
    return {0: np.uint8(kind), 1: value}


def picture(mean: list[float], std: list[float]) -> Table:
    normalisation = {0: np.array(mean, np.float32), 1: np.array(std, np.float32)}
    return {3: union(2, {0: np.uint8(1)}), 4: [union(1, normalisation)]}


def labelled(name: str, file: str = LABELS) -> Table:
    return {0: name, 6: [{0: "notes.txt", 2: np.uint8(1)}, {0: file, 2: np.uint8(2)}]}


def model(
    about: Table | None, files: dict[str, str], operators: list[Table] | None = None
) -> bytes:
    """A graph whose outputs are a, b, c and d, with metadata and packed files."""
    tensors = [{3: name} for name in "abcd"]
    root: Table = {
        0: np.uint32(3),
        1: [{1: "TFLite_Detection_PostProcess"}],
        2: [{0: tensors, 2: np.arange(4, dtype=np.int32), 3: operators or []}],
    }
    if about is not None:
        root[4] = [{}, {0: blob(serialize({3: [about]}, b"M001"))}]
        root[6] = [{0: "TFLITE_METADATA", 1: np.uint32(1)}]
    content = io.BytesIO(serialize(root, b"TFL3"))
    with zipfile.ZipFile(content, "a", zipfile.ZIP_DEFLATED) as archive:
        for name, text in files.items():
            archive.writestr(zipfile.ZipInfo(name), text, zipfile.ZIP_DEFLATED)
    return content.getvalue()


def classifier() -> bytes:
    """Its label file's name is not ASCII, and its metadata.json is not Ultralytics'."""
    scores = labelled("probability", "étiquettes.txt") | {4: [union(3, floats(0.2))]}
    about = {2: [picture([124, 116, 104], [58])], 3: [scores]}
    files = {
        "notes.txt": "Not labels.",
        "metadata.json": json.dumps({"task": "birds"}),
        "étiquettes.txt": "bird\r\ncat\r\ndog\r\n",
    }
    return model(about, files)


def flawed() -> bytes:
    """Divides by zero, has a threshold for calibrated scores, and lacks its label file."""
    outputs = [labelled("p") | {4: [union(2, {}), union(3, {0: np.float32(0.9)})]}, labelled("q")]
    return model({2: [picture([0], [0])], 3: outputs}, {})


def detector() -> bytes:
    corner_and_size = {0: np.arange(4, dtype=np.uint32), 1: np.uint8(2)}
    outputs = [
        {0: "location", 3: union(3, corner_and_size)},
        {0: "score"},
        labelled("category"),
        {0: "number of detections"},
    ]
    return model({3: outputs}, {LABELS: "cat\ndog\n"})


def post_process() -> bytes:
    """The operator writes scores to b and classes to c. The metadata says the opposite."""
    options = flexbuffers.Dumps({"max_detections": 4, "num_classes": 90, "y_scale": 10.0})
    operator = {2: np.array([0, 2, 1, 3], np.int32), 5: blob(bytes(options))}
    names = ["location", "category", "score", "number of detections"]
    return model({3: [{0: name} for name in names]}, {}, [operator])


def anchors(keypoints: int = 0) -> bytes:
    fixed = [floats(0.1, 0.1, 0.1, 0.1), floats(0.5, 0.25, 0.1, 0.2)]
    decoding = floats(10, 20, 5, 4, first=6) | {10: np.uint8(1), 11: np.uint8(1)}
    decoding |= {3: np.int32(4), 4: np.int32(keypoints)}
    custom = serialize({1: {0: {0: fixed}}, 2: decoding}, b"V001")
    about = {
        3: [labelled("score"), {0: "location"}],
        9: [{0: "DETECTOR_METADATA", 1: blob(custom)}],
    }
    return model(about, {LABELS: "background\ncat\ndog\nbird\n"})


def models() -> dict[str, bytes]:
    names = {0: 'it\'s "so"', 1: "back\\slash", 2: "猫"}
    ultralytics = {"task": "classify", "imgsz": [48, 96], "names": names, "args": {"nms": None}}
    return {
        "classifier.tflite": classifier(),
        "flawed.tflite": flawed(),
        "embedder.tflite": model({3: [{0: "feature"}]}, {}),
        "detector.tflite": detector(),
        "post-process.tflite": post_process(),
        "anchors.tflite": anchors(),
        "anchors-keypoints.tflite": anchors(keypoints=2),
        "ultralytics-json.tflite": model(None, {"metadata.json": json.dumps(ultralytics)}),
        "ultralytics-long-name.tflite": model(
            None, {"TFLITE_ULTRALYTICS_METADATA.json": json.dumps(ultralytics)}
        ),
        "ultralytics-short-name.tflite": model(None, {"meta.txt": repr(ultralytics)}),
        "ultralytics-literal.tflite": model(
            {3: [labelled("output", "temp_meta.txt")]}, {"temp_meta.txt": repr(ultralytics)}
        ),
        "inflating.tflite": model({3: [labelled("p")]}, {LABELS: "a" * (17 << 20)}),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("stamp", type=Path, help="the file to touch, beside which the models go")
    stamp = parser.parse_args().stamp
    for name, content in models().items():
        stamp.with_name(name).write_bytes(content)
    stamp.touch()


if __name__ == "__main__":
    main()
