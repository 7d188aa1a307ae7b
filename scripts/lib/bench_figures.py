# SPDX-License-Identifier: LGPL-2.1-or-later
"""Turns the samples that a benchmark reports into figures: spread, ratios and verdicts."""

import math
from statistics import median, quantiles
from typing import Any

Row = dict[str, Any]


def spread(values: list[float]) -> dict[str, float]:
    q1, _, q3 = quantiles(values, n=4, method="inclusive") if len(values) > 1 else values * 3
    return {"median": median(values), "q1": q1, "q3": q3, "min": min(values), "max": max(values)}


def ratios(ours: list[float], theirs: list[float]) -> list[float]:
    """Round by round where the rounds pair up, so that the machine's drift cancels."""
    if ours and theirs and len(ours) != len(theirs):
        ours, theirs = [median(ours)], [median(theirs)]
    return (
        [a / b for a, b in zip(ours, theirs, strict=True)]
        if ours and theirs and all(theirs)
        else []
    )


def summarise(reported: list[Row]) -> list[Row]:
    """Gives a row for each one reported, with each figure's together and ours first."""
    figures: dict[str, list[Row]] = {}
    for row in reported:
        figures.setdefault(row["figure"], []).append(row)

    rows = []
    for ours, *peers in figures.values():
        for source in (ours, *peers):
            row = {key: value for key, value in source.items() if key != "samples"}
            samples = source["samples"]
            row["rounds"] = len(samples)
            if samples:
                row["value"] = spread(samples)
            if source is not ours and (paired := ratios(ours["samples"], samples)):
                row["ratio"] = spread(paired)
            judged = row.get("value" if source is ours else "ratio")
            if judged and ("at_most" in row or "at_least" in row):
                low, high = row.get("at_least", -math.inf), row.get("at_most", math.inf)
                row["met"] = low <= judged["median"] <= high
            rows.append(row)
    return rows


def number(value: float) -> str:
    return f"{value:.0f}" if abs(value) >= 1000 else f"{value:.4g}"


def with_quartiles(values: dict[str, float], unit: str = "") -> str:
    text = f"{number(values['median'])} {unit}".strip()
    if values["q1"] == values["q3"]:
        return text
    return f"{text} ({number(values['q1'])} to {number(values['q3'])})"


def verdict(row: Row) -> str:
    bounds = [
        f"{key.replace('_', ' ')} {row[key]:g}" for key in ("at_least", "at_most") if key in row
    ]
    outcome = {True: "met", False: "MISSED", None: "not measured"}[row.get("met")]
    return f"{', '.join(bounds)}: {outcome}" if bounds else ""


def table(rows: list[Row]) -> str:
    """In Markdown, with the columns lined up."""
    lines = [["Figure", "Contender", "Median (quartiles)", "Ours / theirs", "Target", "Note"]]
    for index, row in enumerate(rows):
        repeats = index > 0 and rows[index - 1]["figure"] == row["figure"]
        cells = [
            "" if repeats else row["figure"],
            row["contender"],
            with_quartiles(row["value"], row["unit"]) if "value" in row else "absent",
            with_quartiles(row["ratio"]) if "ratio" in row else "",
            verdict(row),
            row.get("note", ""),
        ]
        lines.append([" ".join(cell.split()).replace("|", "\\|") for cell in cells])
    columns = [column for column in zip(*lines, strict=True) if any(column[1:])]
    widths = [max(map(len, column)) for column in columns]
    text = [
        "| " + " | ".join(map(str.ljust, cells, widths)) + " |"
        for cells in zip(*columns, strict=True)
    ]
    text.insert(1, "|" + "|".join("-" * (width + 2) for width in widths) + "|")
    return "\n".join(text)
