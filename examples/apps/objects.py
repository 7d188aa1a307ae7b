#!/usr/bin/python3
# SPDX-License-Identifier: LGPL-2.1-or-later
"""Prints the objects in each frame of a video or a camera, and the model's outputs through NumPy."""

import argparse
import sys
from collections.abc import Iterator
from typing import Any

import gi
import numpy as np

gi.require_versions({"Gst": "1.0", "GstTpu": "1.0"})
from gi.repository import Gst, GstTpu


def samples(pipeline: Gst.Pipeline) -> Iterator[Gst.Sample]:
    """Runs the pipeline, and yields what reaches its appsink."""
    sink, bus = pipeline.get_by_name("sink"), pipeline.get_bus()
    pipeline.set_state(Gst.State.PLAYING)
    try:
        while True:
            # A short wait, so that errors and Ctrl-C are noticed.
            if sample := sink.emit("try-pull-sample", 100 * Gst.MSECOND):
                yield sample
            has_ended = not sample and sink.get_property("eos")
            while message := bus.pop_filtered(Gst.MessageType.ERROR | Gst.MessageType.WARNING):
                if message.type == Gst.MessageType.ERROR:
                    sys.exit(message.parse_error()[0].message)
                print("Warning:", message.parse_warning()[0].message, file=sys.stderr)
            if has_ended:
                return
    finally:
        pipeline.set_state(Gst.State.NULL)


def to_array(tensor: GstTpu.TensorMeta) -> "np.ndarray[Any, Any]":
    """Returns a tensor's real values. They stay valid after the buffer is gone."""
    values = np.frombuffer(tensor.get_data().get_data(), tensor.get_data_type())
    is_quantized, scale, zero_point = tensor.get_quantization()
    if is_quantized:
        values = (values.astype(np.float32) - zero_point) * scale
    return values.reshape(tensor.get_shape())


def print_frame(number: int, buffer: Gst.Buffer) -> None:
    """The meta, its objects and the tensors could also be kept: they outlive the buffer."""
    meta = GstTpu.buffer_get_tpu_meta(buffer)
    for index in range(meta.get_n_objects()):
        found = meta.get_object(index)
        what = found.get_class()
        name = what.get_label() or f"class {what.get_index()}"
        x, y, width, height = found.get_box()
        print(
            f"frame {number}: {name} ({what.get_score():.0%})"
            f" at {x:.0f},{y:.0f}, {width:.0f}x{height:.0f}"
        )

    index = 0
    while tensor := GstTpu.buffer_get_nth_tpu_tensor_meta(buffer, index):
        values = to_array(tensor)
        span = f"from {values.min():.3g} to {values.max():.3g}" if values.size else "empty"
        print(f"frame {number}: {tensor.get_name()} {values.shape} {span}")
        index += 1
    sys.stdout.flush()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("video", help="a file, or a URI such as rtsp://HOST/PATH")
    parser.add_argument("--labels", help="the names of the model's classes")
    parser.add_argument("--decoder", default="auto", help="none gives the tensors alone")
    args = parser.parse_args()

    Gst.init(None)
    pipeline = Gst.parse_launch(
        "uridecodebin name=source ! videoconvert ! tpuinfer name=infer attach-tensors=true ! "
        "appsink name=sink sync=false max-buffers=2"
    )
    uri = args.video if Gst.uri_is_valid(args.video) else Gst.filename_to_uri(args.video)
    pipeline.get_by_name("source").set_property("uri", uri)
    infer = pipeline.get_by_name("infer")
    infer.set_property("model", args.model)
    infer.set_property("labels", args.labels)
    Gst.util_set_object_arg(infer, "decoder", args.decoder)

    for number, sample in enumerate(samples(pipeline)):
        print_frame(number, sample.get_buffer())


if __name__ == "__main__":
    try:
        main()
    except KeyboardInterrupt:
        sys.exit(130)
