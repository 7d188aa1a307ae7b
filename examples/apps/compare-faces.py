#!/usr/bin/python3
# SPDX-License-Identifier: LGPL-2.1-or-later
"""Prints how alike the largest faces in two pictures are: the cosine of their embeddings.

It is near 1 for one person, and near 0 for two. Where to draw the line depends on the model.
"""

import argparse
import sys
from typing import Any

import gi
import numpy as np

gi.require_versions({"Gst": "1.0", "GstTpu": "1.0"})
from gi.repository import Gst, GstTpu


def find_results(picture: str, args: argparse.Namespace) -> GstTpu.Meta:
    pipeline = Gst.parse_launch(
        "filesrc name=source ! decodebin ! videoconvert ! tpuinfer name=detector ! "
        "tpuconvert regions=objects warp=face ! tpuinfer name=embedder decoder=embedding ! "
        "appsink name=sink"
    )
    pipeline.get_by_name("source").set_property("location", picture)
    pipeline.get_by_name("detector").set_property("model", args.detector)
    pipeline.get_by_name("embedder").set_property("model", args.embedder)
    Gst.util_set_object_arg(pipeline.get_by_name("embedder"), "preprocess", args.preprocess)

    sink, bus = pipeline.get_by_name("sink"), pipeline.get_bus()
    pipeline.set_state(Gst.State.PAUSED)
    try:
        while True:
            # A short wait, so that errors and Ctrl-C are noticed.
            sample = sink.emit("try-pull-preroll", 100 * Gst.MSECOND)
            while message := bus.pop_filtered(Gst.MessageType.ERROR | Gst.MessageType.WARNING):
                if message.type == Gst.MessageType.ERROR:
                    sys.exit(message.parse_error()[0].message)
                print("Warning:", message.parse_warning()[0].message, file=sys.stderr)
            if sample:
                return GstTpu.buffer_get_tpu_meta(sample.get_buffer())
    finally:
        pipeline.set_state(Gst.State.NULL)


def embed_largest_face(picture: str, args: argparse.Namespace) -> "np.ndarray[Any, Any]":
    """Returns an embedding of length 1."""
    meta = find_results(picture, args)
    objects = [meta.get_object(index) for index in range(meta.get_n_objects())]
    faces = [found for found in objects if found.get_embedding()]
    if not faces:
        sys.exit(f"No face was found in '{picture}'.")
    largest = max(faces, key=lambda face: face.get_box().width * face.get_box().height)
    embedding = np.array(largest.get_embedding())
    return np.asarray(embedding / np.linalg.norm(embedding))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("detector", help="a face detector with keypoints, such as YuNet or SCRFD")
    parser.add_argument("embedder", help="a model that makes an embedding of an aligned face")
    parser.add_argument("pictures", nargs=2, metavar="picture")
    parser.add_argument(
        "--preprocess",
        default="auto",
        choices=["auto", "unit", "signed", "raw", "raw-bgr", "imagenet"],
        help="the embedder's preprocessing, if its file does not tell; signed for ArcFace",
    )
    args = parser.parse_args()

    Gst.init(None)
    first, second = (embed_largest_face(picture, args) for picture in args.pictures)
    print(f"{first @ second:.3f}")


if __name__ == "__main__":
    main()
