"""Small line charts as SVG, with a dark variant for readers who prefer it."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from html import escape

from report import Figure

WIDTH, HEIGHT = 520, 320
LEFT, RIGHT, TOP, BOTTOM = 60, 496, 62, 270
# The chart has its own background, since a page's theme may differ from the reader's preference.
STYLE = """<style>
svg{--paper:#fff;--ink:#1f2328;--grid:#d8dee4;font:13px sans-serif}
@media(prefers-color-scheme:dark){svg{--paper:#0d1117;--ink:#e6edf3;--grid:#30363d}}
.paper{fill:var(--paper)}text{fill:var(--ink)}.grid{stroke:var(--grid)}.axis{stroke:var(--ink)}
</style>"""
# A colour and dashes for each series, so that neither has to tell them apart alone.
PENS = (("#2f81f7", "7 4"), ("#d9730d", "2 3"), ("#1a9e77", "none"))


def text(x: float, y: float, words: str, anchor: str = "middle", more: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}"{more}>{escape(words)}</text>'


def line(points: Sequence[tuple[float, float]], how: str) -> str:
    return f'<path d="M{"L".join(f"{x:.1f} {y:.1f}" for x, y in points)}" fill="none" {how}/>'


def ticks_to(most: float) -> list[float]:
    """Round numbers from 0 to `most` or just past it."""
    power = 10.0 ** math.floor(math.log10(most / 5))
    step = next(power * each for each in (1, 2, 5, 10) if power * each * 6 >= most)
    return [step * n for n in range(math.ceil(most / step) + 1)]


@dataclass(frozen=True)
class Chart:
    """At each x, a figure of each series. Lines join the medians, and bars span the runs."""

    title: str
    x_label: str
    y_label: str
    points: Mapping[int, Sequence[Figure]]

    @property
    def y_ticks(self) -> list[float]:
        return ticks_to(max(max(each.values) for at in self.points.values() for each in at))

    def place(self, x: float, y: float) -> tuple[float, float]:
        return (
            LEFT + (RIGHT - LEFT) * x / max(self.points),
            BOTTOM - (BOTTOM - TOP) * max(y, 0) / self.y_ticks[-1],
        )

    def axes(self) -> Iterator[str]:
        for tick in self.y_ticks:
            _, y = self.place(0, tick)
            yield line([(LEFT, y), (RIGHT, y)], 'class="grid"')
            yield text(LEFT - 10, y + 4, f"{tick:g}", "end")
        for tick in self.points:
            x, _ = self.place(tick, 0)
            yield line([(x, BOTTOM), (x, BOTTOM + 4)], 'class="axis"')
            yield text(x, BOTTOM + 18, str(tick))
        yield line([(LEFT, TOP), (LEFT, BOTTOM), (RIGHT, BOTTOM)], 'class="axis"')
        yield text((LEFT + RIGHT) / 2, HEIGHT - 10, self.x_label)
        yield text(-(TOP + BOTTOM) / 2, 18, self.y_label, more=' transform="rotate(-90)"')

    def series(self, number: int, figures: Sequence[Figure]) -> Iterator[str]:
        colour, dashes = PENS[number]
        pen = f'stroke="{colour}" stroke-width="2" stroke-dasharray="{dashes}"'
        key = LEFT + 100 * number
        yield line([(key, 43), (key + 28, 43)], pen)
        yield text(key + 34, 47, figures[0].name, "start")
        medians = []
        for at, figure in zip(self.points, figures, strict=True):
            x, y = self.place(at, figure.median)
            x += 4 * (number - 1)  # so that the bars do not hide one another
            medians.append((x, y))
            ends = [(x, self.place(at, end(figure.values))[1]) for end in (min, max)]
            yield line(ends, f'stroke="{colour}"')
            yield f'<circle cx="{x:.1f}" cy="{y:.1f}" r="3" fill="{colour}"/>'
        yield line(medians, pen)

    def svg(self) -> str:
        parts = [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{HEIGHT}"'
            f' viewBox="0 0 {WIDTH} {HEIGHT}" role="img">',
            f"<title>{escape(self.title)}</title>",
            STYLE,
            '<rect class="paper" width="100%" height="100%" fill="#fff"/>',
            text(LEFT, 24, self.title, "start", ' font-weight="bold"'),
            *self.axes(),
        ]
        for number, figures in enumerate(zip(*self.points.values(), strict=True)):
            parts += self.series(number, figures)
        return "\n".join([*parts, "</svg>\n"])
