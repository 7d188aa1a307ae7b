# SPDX-License-Identifier: LGPL-2.1-or-later
"""How closely each filter's results agree with those of the publishers' own pre-processing.

Takes a zoo: a folder with a cases.json that lists models, pictures and the results to expect.
"""

import argparse
import json
import subprocess
import sys
from collections import defaultdict
from pathlib import Path
from statistics import mean
from typing import Any

from bench_report import report

Json = dict[str, Any]
FILTERS = ("auto", "bilinear", "area")


def infer(zoo: Path, case: Json, filter_name: str) -> Json:
    convert = case["convert"] | {"filter": filter_name}
    # The references were made at each file's own size, and another size moves scores by itself.
    settings = case["infer"] | {"model": zoo / case["model"], "threads": 1, "input-size": "model"}
    if case["labels"]:
        settings["labels"] = zoo / case["labels"]
    words = ["filesrc", f"location={zoo / case['image']}", "!", "pngdec", "!"]
    words += ["tpuconvert", *(f"{key}={value}" for key, value in convert.items()), "!"]
    words += ["tpuinfer", *(f"{key}={value}" for key, value in settings.items()), "!"]
    words += ["tpumeta", "location=-", "!", "fakesink"]
    frame: Json = json.loads(subprocess.check_output(["gst-launch-1.0", "-q", *words]))
    return frame


def overlap(a: Json, b: Json) -> float:
    width = min(a["x"] + a["width"], b["x"] + b["width"]) - max(a["x"], b["x"])
    height = min(a["y"] + a["height"], b["y"] + b["height"]) - max(a["y"], b["y"])
    shared = max(width, 0) * max(height, 0)
    return float(shared / (a["width"] * a["height"] + b["width"] * b["height"] - shared))


def errors(case: Json, frame: Json) -> list[float]:
    """How far each listed result's score, or a segment's share, is out. A miss counts in full."""
    ((kind, wanted),) = case["expect"].items()
    key = "share" if kind == "segments" else "score"
    found = []
    for want in (want for want in wanted if key in want):
        same = [got for got in frame.get(kind, []) if got["class"] == want["class"]]
        if "box" in want:
            overlaps = [overlap(want["box"], got["box"]) for got in same]
            same = [got for got, share in zip(same, overlaps) if share >= max(*overlaps, 0.5)]
        found.append(abs((same[0][key] if same else 0) - want[key]))
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--zoo", type=Path, default=Path("../shared/zoo"))
    parser.add_argument("--rounds", type=int, help="ignored: every run gives the same results")
    zoo = parser.parse_args().zoo
    if not (zoo / "cases.json").exists():
        report("Mean error of scores", "filter=auto", "points", [], note=f"there is no {zoo}")
        return

    found: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for case in json.loads((zoo / "cases.json").read_text()):
        (kind,) = case["expect"]
        for name in FILTERS:
            wrong = errors(case, infer(zoo, case, name))
            found[kind][name] += wrong
            print(case["name"], name, *(f"{error:.3f}" for error in wrong), file=sys.stderr)
    for kind, by_filter in found.items():
        for name, wrong in by_filter.items():
            figure = f"Mean error of the scores of {kind}"
            report(figure, f"filter={name}", "points", [100 * mean(wrong)], note=f"of {len(wrong)}")


if __name__ == "__main__":
    main()
