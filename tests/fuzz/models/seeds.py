# SPDX-License-Identifier: LGPL-2.1-or-later
"""Seeds in the forms that the top of each target describes."""

import io
import json
import zipfile

import families
import numpy as np
import onnx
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
    """A list gives several parts of one name."""
    return b"".join(
        f"\n=={name}\n".encode() + (text.encode() if isinstance(text, str) else text)
        for name, texts in contents.items()
        for text in (texts if isinstance(texts, list) else [texts])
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


def described(text):
    return {"description": "[description]\nversion=1\n[output]\n" + text.replace(" ", "\n")}


def made_up(outputs, values, more, size="32,64"):
    """`outputs` has a shape or a NAME:SHAPE for each, and `values` what each repeats in turn."""
    layers = [f"x float32 1,3,{size}"]
    for i, output in enumerate(outputs.split()):
        name, _, shape = output.rpartition(":")
        layers.append(f"{name or f'y{i}'} {'int32' if name == 'ids' else 'float32'} {shape}")
    numbers = [np.array(run, "<f4").tobytes() for run in values]
    return "\n".join(layers).encode() + parts(more | {"values": numbers})


def recognised():
    """Models whose values must fit their shapes before a family takes them."""
    free, logits, shares = [3, -2, 0.5, 7, -4], [-5] * 10 + [3], [0.01] * 10 + [0.9]
    box, other = [2, 3, 20, 14], [30, 8, 60, 30]
    filters = {"classes": "0,1", "class-thresholds": "1: 0.1", "min-size": "2; 0: 5%x2"}
    filters |= {"max-size": "90%", "ignore-areas": "0,0,9,9", "settings": b"\x20\x80\2\2"}

    def maps(*widths):
        return " ".join(f"1,{width},{cells}" for cells in ("4,8", "2,4", "1,2") for width in widths)

    yield made_up(maps(64, 3), [free, logits], filters)
    yield made_up(maps(64, 1, 1), [free, shares, shares], {"task": "obb"})
    yield made_up(maps(64, 1, 6), [free, logits, free], {})
    yield made_up(maps(4, 3, 1), [free, [0.25], [0.75]], {})
    yield made_up(maps(4, 1, 3), [free, logits, logits], {})
    yield made_up(maps(32, 2), [free, shares], {})
    yield made_up(maps(2, 8, 20), [shares, free, free], {})
    yield made_up(maps(64, 2, 3) + " 1,3,8,16", [free, logits, free], {})
    yield made_up(maps(65) + " 1,1,42", [free], described("columns=box,scores,angle bins=16"))
    yield made_up(maps(21), [shares], described("anchors=yolov7 box-coding=exponential"))
    yield made_up(maps(21), [shares], {})
    yield made_up(maps(30), [logits], described("anchors=yolov5 keypoints=2"))
    yield made_up(maps(4, 2), [free, logits], described("box-units=pixels cell-offset=0"))
    yield made_up("1,42,34", [[0.9, 0.1, *[3, -2] * 16]], {})
    yield made_up("1,42,65", [[*[3, -2] * 32, -3]], {})
    yield made_up("1,42,4 1,42,3", [box + other, shares], filters)
    yield made_up("1,?4,6", [[*box, 0.9, 1, *other, 0.6, 0]], {"later": "1,2,6"})
    yield made_up("?3,7", [[0, *box, 2, 0.9, 0, *other, 1, 0.5]], {"later": "0,7"})
    yield made_up("?3,6 num:1", [[1, 0.9, *box], [2]], {"later": "5,6 1"})
    yield made_up("1,1,4,7", [[0, 1, 0.9, 0.1, 0.1, 0.5, 0.5, *[-1] * 7]], {})
    yield made_up("1,3,5 ids:1,3", [[*box, 0.9], [0]], {})
    yield made_up("1,3,6 ids:1,3", [[*box, 0.5, 0.9, *box, 0.6, 0.8], [0]], {})
    yield made_up("1,3,12", [[*box, 0.9, 0, 4, 5, 1, 6, 7, 0.5]], POSE)
    yield made_up("1,3,8 1,2,8,16", [[*box, 0.9, 0, 1, -1], free], SEGMENT)
    rcnn = "boxes:?2,4 labels:?2 scores:?2 masks:?2,1,6,6"
    yield made_up(rcnn, [box + other, [1], [0.9], shares], {"later": "3,4 3 3 3,1,6,6"})
    yield made_up("1,1,16,32", [[0.9] * 7 + [0] * 26], described("decoder=text-map"))
    yield made_up("1,16,4", [logits], {"labels": "a\nb\nc"} | described("blank=last repeats=keep"))
    yield made_up("ids:1,9 1,9", [[0], [0.9]], {"labels": "alphabet: abc"})
    yield made_up("1,4,16", [shares], {"character": "['a', 'b', 'c']"})
    yield made_up("1,195 1,1 1,16,16,1 1,4,4,39 1,117", [free, [0.9], free], {}, "16,16")
    yield made_up("1,1404 1,1", [free, [3]], {}, "16,16")
    yield made_up("1,63 1,1 1,1 1,63", [free, [0.9]], {}, "16,16")
    yield made_up("1,17,4,3", [[0, 0.2, 0.9, 0.3, 0]], {}, "16,12")
    yield made_up("depth:1,32,64 1,1", [free], {})


def plain_models():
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
        ("1,21,4,8 1,21,2,4 1,21,1,2", described("anchors=yolov5 activation=none")),
        ("1,9,6", described("columns=box,angle,score")),
        ("1,11,42", POSE),
        ("1,56,42", {"settings": b"\0\xff\x05\0"}),
        ("1,42,9", described("activation=sigmoid")),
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
        ("1,16,32", described("decoder=text-map")),
        ("1,195 1,1 1,8,16,1", described("decoder=landmarks")),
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


def decoders():
    for seed in (*recognised(), *plain_models()):
        if b"float16" not in seed:
            yield seed + parts({"auto": ""})
        if b"int8" not in seed or b"uint8" in seed:
            yield seed


def external(location, **place):
    tensor = onnx.TensorProto(name="w", data_type=1, dims=[2], data_location=1, raw_data=b"old")
    for key, value in {"location": location, **place}.items():
        tensor.external_data.add(key=key, value=str(value))
    return tensor


def graphs():
    tensors = [external("w", offset=4, length=8), external("./w", offset=16, length=0)]
    tensors += [external("w", offset=9, length=2**64 - 1), external("empty", length=0)]
    tensors += map(external, ["w", "sub/w", "in", "out", "../folder-secret", "sub", "/w"])
    for tensor in tensors:
        g = OnnxGraph("g")
        conv = g.op("Conv", g.input("x", np.float32, [1]), "w", pads=[1, 1], auto_pad="NOTSET")
        g.output("y", conv, np.float32, [1])
        g.proto.initializer.extend([tensors[0], tensor])
        yield g.serialize()

    # Every other place in which a file may have a tensor.
    g, tensor = OnnxGraph("g"), tensors[0]
    sparse = onnx.SparseTensorProto(values=tensor, indices=tensor)
    inner = onnx.GraphProto(initializer=[tensor], sparse_initializer=[sparse])
    g.op("If", a=tensor, b=[tensor], c=inner, d=[inner], e=sparse, f=[sparse])
    model = onnx.load_from_string(g.serialize())
    model.functions.add().node.extend(g.proto.node)
    yield model.SerializeToString()

    g = OnnxGraph("g")
    cast = g.op("Cast", g.input("x", np.float32, [1]))
    g.op("MaxPool", g.op("Conv", cast, "conv1.weight"), "layer4.0")
    yield g.serialize()
    yield colour_tflite()


def seeds():
    return {
        "decoders": list(decoders()),
        "graphs": list(graphs()),
        "metadata": list(metadata()),
        "side-files": list(side_files()),
    }
