"""Results as a table, as JSON and as a chart."""

import statistics
from dataclasses import dataclass, field
from typing import Any

from contenders import Sample


@dataclass
class Comparison:
    """One measure of donelog beside a peer's. The two lists hold a sample for each round."""

    work: str
    measure: str  # The key in a sample. Of `rate` more is better, and of any other less.
    ours: list[Sample]
    peer: str = ""
    theirs: list[Sample] = field(default_factory=list)
    target: float | None = None  # The least advantage, or with no peer the worst that the measure may be.

    def advantages(self) -> list[float]:
        """How many times better donelog did in each round."""
        pairs = [(a[self.measure], b[self.measure]) for a, b in zip(self.ours, self.theirs)]
        return [a / b if self.measure == "rate" else b / a for a, b in pairs]

    def holds(self) -> bool | None:
        if self.target is None:
            return None
        if self.theirs:
            return statistics.median(self.advantages()) >= self.target
        value = medians(self.ours)[self.measure]
        return value >= self.target if self.measure == "rate" else value <= self.target

    def as_json(self) -> dict[str, Any]:
        return {"work": self.work, "measure": self.measure, "donelog": medians(self.ours), "peer": self.peer or None,
                "theirs": medians(self.theirs), "advantages": self.advantages(), "target": self.target,
                "holds": self.holds()}


def medians(samples: list[Sample]) -> Sample:
    return {key: statistics.median(sample[key] for sample in samples) for key in samples[0]} if samples else {}


def spell(measure: str, value: float) -> str:
    if measure == "rate":
        return f"{value:,.0f}/s"
    if measure == "bytes":
        return f"{value / 1e6:,.0f} MB" if value >= 1e6 else f"{value:,.0f} B"
    return f"{value * 1000:,.0f} ms" if value >= 0.1 else f"{value * 1000:.2f} ms"


def cell(measure: str, samples: list[Sample]) -> str:
    sample = medians(samples)
    laps = [f"{key} {spell(key, sample[key])}" for key in ("p50", "p99") if key in sample and key != measure]
    return spell(measure, sample[measure]) + (f" ({', '.join(laps)})" if laps else "")


def table(comparisons: list[Comparison]) -> str:
    lines = ["| Work | donelog | Beside | Advantage (range) | Target |", "| --- | --- | --- | --- | --- |"]
    for row in comparisons:
        ratios = row.advantages()
        advantage = f"{statistics.median(ratios):.2f}× ({min(ratios):.2f}–{max(ratios):.2f})" if ratios else ""
        beside = f"{row.peer}: {cell(row.measure, row.theirs)}" if ratios else ""
        target = "" if row.target is None else f"{row.target:.2g}×" if ratios else spell(row.measure, row.target)
        verdict = {None: "", True: ", met", False: ", **missed**"}[row.holds()]
        lines.append(f"| {row.work} | {cell(row.measure, row.ours)} | {beside} | {advantage} | {target}{verdict} |")
    return "\n".join(lines)


def chart(comparisons: list[Comparison]) -> str:
    """A bar for each advantage that has a target, with a tick at the target."""
    rows = [row for row in comparisons if row.theirs and row.target]
    left, step, height = 400, 24, 24 * len(rows) + 44
    scale = 400 / max(max(statistics.median(row.advantages()), row.target or 0) for row in rows)
    parts = [f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 860 {height}" font-family="sans-serif" font-size="13">',
             f'<rect width="860" height="{height}" fill="#fff"/>',
             f'<text x="{left}" y="18">Times better than the peer. A tick marks the target.</text>']
    for index, row in enumerate(rows):
        y, ratio = 32 + index * step, statistics.median(row.advantages())
        bar, tick = ratio * scale, (row.target or 0) * scale
        label = f"{row.work}, beside {row.peer}".replace("`", "")
        colour = "#2f7d5b" if row.holds() else "#c2502f"
        parts += [f'<text x="{left - 8}" y="{y + 13}" text-anchor="end">{label}</text>',
                  f'<rect x="{left}" y="{y}" width="{bar:.0f}" height="17" fill="{colour}"/>',
                  f'<rect x="{left + tick:.0f}" y="{y - 2}" width="2" height="21"/>',
                  f'<text x="{left + max(bar, tick) + 8:.0f}" y="{y + 13}">{ratio:.2f}×</text>']
    return "\n".join(parts) + "\n</svg>\n"
