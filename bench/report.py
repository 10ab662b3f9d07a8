"""Figures, the targets that they are held to, and how both are printed."""

import statistics
from collections.abc import Iterable, Sequence
from dataclasses import dataclass


def digits(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 99.95 else f"{value:#.3g}"


@dataclass(frozen=True)
class Figure:
    """What one side gave in each of its runs."""

    name: str
    values: Sequence[float]
    unit: str

    @property
    def median(self) -> float:
        return statistics.median(self.values)

    def __str__(self) -> str:
        spread = f" ({digits(min(self.values))} to {digits(max(self.values))})"
        return f"{digits(self.median)} {self.unit}{spread if len(self.values) > 1 else ''}"


@dataclass(frozen=True)
class Target:
    bound: float
    is_floor: bool

    def is_met_by(self, value: float) -> bool:
        return value >= self.bound if self.is_floor else value <= self.bound

    def __str__(self) -> str:
        return f"{'≥' if self.is_floor else '≤'} {self.bound:.3g}"


def at_least(bound: float) -> Target:
    return Target(bound, is_floor=True)


def at_most(bound: float) -> Target:
    return Target(bound, is_floor=False)


@dataclass(frozen=True)
class Row:
    """The target is for the subject's median over the peer's, or with no peer for the median."""

    work: str
    record_bytes: int | None
    subject: Figure
    peer: Figure | None
    target: Target | None  # None for a figure that is only reported
    is_paired: bool = False  # for the median of each turn's ratio instead, which cancels drift

    @property
    def score(self) -> float:
        if self.peer and self.is_paired:
            turns = zip(self.subject.values, self.peer.values, strict=True)
            return statistics.median(ours / theirs for ours, theirs in turns)
        return self.subject.median / (self.peer.median if self.peer else 1)

    @property
    def missed(self) -> bool:
        return self.target is not None and not self.target.is_met_by(self.score)

    @property
    def verdict(self) -> str:
        return "" if self.target is None else "MISSED" if self.missed else "met"

    @property
    def size(self) -> str:
        return "" if self.record_bytes is None else f"{self.record_bytes:,} B"


def describe(row: Row) -> str:
    lines = [f"{row.work}{f'; {row.size}' if row.size else ''}"]
    lines += [f"  {side.name:<32} {side}" for side in (row.subject, row.peer) if side]
    outcome = [f"ratio {digits(row.score)}"] if row.peer else []
    outcome += [f"target {row.target}: {row.verdict}"] if row.target else []
    return "\n".join([*lines, f"  {'; '.join(outcome)}"] if outcome else lines)


def cells(row: Row) -> list[str]:
    named = "" if row.subject.name == "etlctl" else f"{row.subject.name}: "
    return [
        row.work,
        row.size,
        f"{named}{row.subject}",
        f"{row.peer.name}: {row.peer}" if row.peer else "",
        digits(row.score) if row.peer else "",
        str(row.target or ""),
        row.verdict,
    ]


def markdown(rows: Iterable[Row]) -> str:
    lines = ["| Work | Record | etlctl | Peer | Ratio | Target | Result |"]
    lines += ["|---|---:|---|---|---:|---|---|"]
    return "\n".join(lines + [f"| {' | '.join(cells(row))} |" for row in rows])
