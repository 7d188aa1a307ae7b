# SPDX-License-Identifier: LGPL-2.1-or-later
"""Seeds in the forms that the top of each target describes."""

import io
import json
import zipfile

import families
import numpy as np
from element_models import colour_tflite
from flatbuffers import flexbuffers
from onnx_graph import OnnxGraph

# Positions in fuzz_model_new_usual().
CLASSIFIER, ANY_SIZE, SSD, ANCHORS, YOLO, MASKS, DETR, MAP = range(8)
# Positions in the names of side-files.c.
TEXT, CSV, JSON, YAML, DESCRIPTION, MODELINFO, CONFIG, PREPROCESSOR = range(8)

POSE = {"task": "pose", "names": "{0: 'a'}", "kpt_shape": "[2, 3]", "kpt_names": "{0: ['h', 't']}"}
SEGMENT = {"task": "segment", "names": "{0: 'a', 1: \"it's\", 2: '\\u732b'}", "imgsz": "(32, 32)"}
FINAL = {"task": "detect", "names": "['a']", "args": "{'nms': True}", "end2end": "True"}


def parts(contents):
    return b"".join(
        f"\n=={name}\n".encode() + (text.encode() if isinstance(text, str) else text)
        for name, text in contents.items()
    )


def metadata():
    layers = {"detector": SSD, "post-process": SSD, "anchors": ANCHORS, "ultralytics": ANY_SIZE}
    for name, model in families.models().items():
        if name == "inflating.tflite":
            continue
        pick = bytes([next((layers[key] for key in layers if name.startswith(key)), CLASSIFIER)])
        yield pick + model
        with zipfile.ZipFile(io.BytesIO(model)) as archive:
            if files := {file: archive.read(file) for file in archive.namelist()}:
                yield pick + model[: archive.infolist()[0].header_offset] + parts(files)
    yield bytes([YOLO]) + parts(POSE)
    yield bytes([MASKS]) + parts(SEGMENT)
    yield bytes([YOLO]) + parts(FINAL | {"head": "RTDETRDecoder"})
    yield bytes([CLASSIFIER]) + flexbuffers.Dumps({"1": 0, "4": "package"})


def side_files():
    labels = [
        (TEXT, "\ufeffperson\r\n\r\n# A comment\r\n'traffic light',\r\nn/a\r\n"),
        (TEXT, "id name\n2: 猫\n0 background\n1. n01440764 tench, Tinca tinca\n"),
        (TEXT, "label\na\nb\nc\n\nThese last words are a note on the list, and name no class.\n"),
        (TEXT, 'a,"b ""c""",d'),
        (TEXT, "{0: 'a', 1: \"it's\", 2: ('n1', 'c')}"),
        (TEXT, "item { id: 1 name: '/m/1' display_name: \"\\347\\214\\253\" points { id: 7 } }"),
        (CSV, "sep=;\nTitle;\nID;Class Name\n0;a\n;\n1;b\n2;c\n"),
        (CSV, "/m/1,a,1,2,3\n/m/2,b,0,0,0\n/m/3,c,9,9,9\n"),
        (JSON, json.dumps({"categories": [{"id": 1, "name": "a"}, {"label": 2, "class": "🐈"}]})),
        (JSON, json.dumps({"a": 0, "b": 1, "c": 2})),
        (JSON, json.dumps([["n1", "a"], None, 1.5])),
        (YAML, "path: &p x # y\nnames:\n  0: a\n  1: *p\n  2: |\n    c\n"),
    ]
    for kind, text in labels:
        for pick in (CLASSIFIER, SSD):
            yield bytes([kind, pick]) + text.encode()

    detr = {"architectures": ["DetrForObjectDetection"], "model_type": "detr"}
    timm = {"input_size": [3, 8, 8], "crop_pct": 0.9, "crop_mode": "center", "std": [0.2] * 3}
    processor = {
        "image_processor_type": "ConvNextImageProcessor",
        "size": {"shortest_edge": 16},
        "crop_size": {"height": 8, "width": 8},
        "do_center_crop": True,
        "crop_pct": 0,
        "image_mean": [0.5] * 3,
        "image_std": 0.25,
        "rescale_factor": 0.004,
        "rescale_offset": True,
        "include_top": True,
    }
    start = "[description]\nversion=1\n"
    for kind, pick, text in [
        (
            DESCRIPTION,
            ANY_SIZE,
            start + "[input]\nwidth=32\nheight=16\nlayout=nhwc\nfit=crop\nalign=top-left\npad=7\n"
            "crop-fraction=0.5\nfilter=area\norder=bgr\nmean=1.5,-2,3\nstd=4\n",
        ),
        (
            DESCRIPTION,
            YOLO,
            start + "[output]\ndecoder=yolov8\nlabels=x\nlabel-offset=-1\nthreshold=0.1\ntop-k=2\n"
            "iou-threshold=0.5\nactivation=sigmoid\nbox-format=yxhw\nbox-units=ratio\n"
            "keypoints=head, tail\n",
        ),
        (DESCRIPTION, SSD, start + "[layers]\nboxes=a\nclasses=c\nscores=b\ncount=d\n"),
        (
            MODELINFO,
            ANY_SIZE,
            "[x]\ndir=input\ndims=1,8,16,3\nranges=-1.0,1.0;0,1;0,255;\n",
        ),
        (MODELINFO, CLASSIFIER, "[a]\nid=classification-generic-out\n"),
        (MODELINFO, SSD, "[a]\nid=ssd-out-boxes\n[b]\nid=ssd-out-scores\n"),
        (CONFIG, DETR, json.dumps(detr | {"id2label": {"0": "N/A", "1": "a", "2": "b"}})),
        (CONFIG, ANY_SIZE, json.dumps({"pretrained_cfg": timm, "label_names": list("abc")})),
        (PREPROCESSOR, ANY_SIZE, json.dumps(processor)),
        (PREPROCESSOR, MAP, json.dumps({"size": [8, 8], "do_rescale": False})),
    ]:
        yield bytes([kind, pick]) + text.encode()


def decoders():
    random = np.random.default_rng(1)
    plain = random.random(61).astype("<f4")
    odd = np.concatenate([plain * 40 - 5, [np.nan, np.inf, -np.inf, 3e38, 1e-40, 0]]).astype("<f4")
    # The input has 42 cells at strides 8 to 32.
    yunet = " ".join(f"1,{cells},{width}" for width in (1, 1, 4, 10) for cells in (32, 8, 2))
    models = [
        ("1,9", {"labels": "\n".join("abcdefghi")}),
        ("1,128", {}),
        ("1,1,9,7", {}),
        ("1,5,4 1,5 1,5 5,1,6,6", {}),
        ("1,64,4,8 1,3,4,8 1,64,2,4 1,3,2,4 1,64,1,2 1,3,1,2 1,1,42", {}),
        (
            "1,21,4,8 1,21,2,4 1,21,1,2",
            {"description": "[description]\nversion=1\n[output]\nanchors=yolov5\nactivation=none"},
        ),
        ("1,9,6", {"description": "[description]\nversion=1\n[output]\ncolumns=box,angle,score"}),
        ("1,11,42", POSE),
        ("1,56,42", {"settings": b"\0\xff\x05\0"}),
        ("1,42,9", {"description": "[description]\nversion=1\n[output]\nactivation=sigmoid"}),
        ("1,9,42 1,2,8,16", SEGMENT),
        ("1,126,11 1,4,8,16", {}),
        ("1,100,6", FINAL),
        ("1,30,10 1,8,16,4", {"settings": b"\x40\x40\0\1"}),
        ("?3,7", {}),
        ("1,1,17,3", {}),
        ("1,6,56", {}),
        ("1,9,2,4", {}),
        ("1,16,32", {}),
        ("1,16,32,21", {}),
        ("1,?5,4 1,?5 1,?5 1", {}),
        ("1,100,4 1,100,3", {}),
        ("1,112,16 1,112,1", {}),
        ("1,119,2 1,119,4", {}),
        ("1,5,300", {}),
        ("1,16,5", {"character": "blank\na\n,\n \n"}),
        ("1,16,32", {"description": "[description]\nversion=1\n[output]\ndecoder=text-map"}),
        (
            "1,195 1,1 1,8,16,1",
            {"description": "[description]\nversion=1\n[output]\ndecoder=landmarks"},
        ),
        ("1,17,8,16", {}),
        ("1,5,128 1,5,64", {}),
        ("1,1 1,3", {}),
        (yunet, {}),
    ]
    picture = "x float32 1,3,32,64"
    for shapes, more in models:
        for kind, values in [
            ("float32", plain),
            ("float32", odd),
            ("float16", plain.astype("<f2")),
            ("int8", odd),
        ]:
            layers = [f"y{i} {kind} {shape} 0.02 -9" for i, shape in enumerate(shapes.split())]
            yield "\n".join([picture, *layers]).encode() + parts(
                more | {"values": values.tobytes()}
            )
    yield (
        b"x uint8 ?1,?1,?1,3 0.004 0\n>pixel_mask int64 1,8,8\n>orig_target_sizes int32 1,2\n"
        b"boxes float64 1,2,4\nlabels int64 1,2\nscores uint8 1,2 0.004 0"
    ) + parts({"values": plain.astype("<f8").tobytes()})


def graphs():
    for place in ({}, {"offset": "4", "length": "8"}):
        g = OnnxGraph()
        conv = g.op("Conv", g.input("x", np.float32, [1]), g.constant(0, np.float32), pads=[1, 1])
        g.output("y", conv, np.float32, [1])
        g.proto.initializer[0].data_location = 1
        for key, value in {"location": "w", **place}.items():
            g.proto.initializer[0].external_data.add(key=key, value=value)
        yield g.serialize()
    yield colour_tflite()


def seeds():
    return {
        "decoders": list(decoders()),
        "graphs": list(graphs()),
        "metadata": list(metadata()),
        "side-files": list(side_files()),
    }
