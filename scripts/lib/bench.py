# SPDX-License-Identifier: LGPL-2.1-or-later
"""Runs the benchmarks that meson knows, and keeps their figures. scripts/bench calls it."""

import argparse
import json
import os
import platform
import re
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

from bench_figures import Row, summarise, table

FORMAT_VERSION = 1
PUBLISHED = Path("tests/benchmarks/performance.json")


def is_manual(benchmark: dict[str, Any]) -> bool:
    return any(suite.endswith(":manual") for suite in benchmark["suite"])


def describe_machine() -> dict[str, object]:
    name = re.search(
        r"^(?:model name|Model)\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE
    )
    return {
        "cpu": name[1] if name else platform.machine(),
        "cores": len(os.sched_getaffinity(0)),
        "system": platform.freedesktop_os_release()["PRETTY_NAME"],
    }


def run(benchmark: dict[str, Any], build: Path, arguments: list[str]) -> dict[str, Any]:
    """What was reported before a failure is kept."""
    variables = {
        "TPU_BENCH_BUILD": str(build.resolve()),
        "PYTHONPATH": str(Path("tests/benchmarks").resolve()),
        "PYTHONDONTWRITEBYTECODE": "1",
        "ORT_DISABLE_TELEMETRY": "1",
    }
    start = time.monotonic()
    result = subprocess.run(
        benchmark["cmd"] + arguments,
        env=os.environ | variables | benchmark["env"],
        stdout=subprocess.PIPE,
        text=True,
        check=False,
    )
    reported: list[Row] = []
    for line in result.stdout.splitlines():
        if line.startswith("{"):
            reported.append(json.loads(line))
        else:
            print(line)
    return {
        "date": time.strftime("%Y-%m-%d", time.gmtime()),
        "machine": describe_machine(),
        "arguments": arguments,
        "seconds": round(time.monotonic() - start),
        "failed": result.returncode != 0,
        "rows": summarise(reported),
    }


def write(path: Path, results: dict[str, Any]) -> None:
    path.write_text(json.dumps({"version": FORMAT_VERSION, "benchmarks": results}, indent=1) + "\n")


def publish(name: str, result: dict[str, Any]) -> None:
    """The other benchmarks keep their last figures."""
    results = json.loads(PUBLISHED.read_text())["benchmarks"] if PUBLISHED.exists() else {}
    write(PUBLISHED, results | {name: result})


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/bench", allow_abbrev=False)
    parser.add_argument("names", nargs="*", metavar="NAME")
    parser.add_argument("--rounds", type=int, metavar="N")
    parser.add_argument("--json", type=Path, default=Path("build/bench.json"), metavar="FILE")
    for flag in ("--list", "--publish", "--no-setup"):
        parser.add_argument(flag, action="store_true")
    parser.add_argument("--print-chosen", action="store_true", help=argparse.SUPPRESS)
    words = sys.argv[1:]
    end = words.index("--") if "--" in words else len(words)
    args, arguments = parser.parse_intermixed_args(words[:end]), words[end + 1 :]
    if args.rounds is not None:
        if args.rounds < 1:
            parser.error("--rounds must be at least 1")
        arguments = ["--rounds", str(args.rounds), *arguments]
    if not args.json.parent.is_dir():
        parser.error(f"there is no folder {args.json.parent} for --json")

    build = Path("build")
    listed = subprocess.check_output(["meson", "introspect", "--benchmarks", str(build)])
    known = {benchmark["name"]: benchmark for benchmark in json.loads(listed)}
    for name in args.names:
        if name not in known:
            parser.error(f"there is no benchmark '{name}'. Choose from: {' '.join(known)}")
    chosen = args.names or [name for name in known if not is_manual(known[name])]
    if args.print_chosen:
        print(*([] if args.list else chosen))
        return 0
    if args.list:
        print("\n".join(name + " (manual)" * is_manual(known[name]) for name in known))
        return 0

    results: dict[str, Any] = {}
    for name in chosen:
        print(f"\n## {name}\n", flush=True)
        result = results[name] = run(known[name], build, arguments)
        if result["rows"]:
            print(table(result["rows"]), flush=True)
        write(args.json, results)
        if args.publish and result["rows"] and not result["failed"]:
            publish(name, result)

    verdicts = [row["met"] for result in results.values() for row in result["rows"] if "met" in row]
    failed = [name for name in results if results[name]["failed"]]
    print(f"\n{sum(verdicts)} of {len(verdicts)} targets are met. The figures are in {args.json}.")
    if failed:
        print(f"These failed: {' '.join(failed)}", file=sys.stderr)
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
