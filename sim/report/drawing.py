"""The style of every figure, and how one becomes a picture."""

import io
import warnings
from collections.abc import Callable, Iterable
from typing import Any

import matplotlib.style
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator
from PIL import Image

from sim.report.page import Picture
from sim.report.text import label

LegendEntries = list[tuple[str, Artist]]

BLUE, ORANGE, GREEN, PINK, SKY, RED = "#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00"
INK, QUIET, GREY = "#1c2430", "#5a6573", "#b4bcc6"
COLOURS = (BLUE, ORANGE, GREEN, PINK, SKY, RED)
"""Okabe and Ito's, which readers with any common colour blindness can tell apart."""

_DASHES = ("-", (0, (4, 2)), (0, (1, 1.5)), (0, (6, 2, 1, 2)), (0, (2, 2)), (0, (8, 3)))
_WIDTH_INCHES = 10
_DPI = 150
_MOST_ON_A_LINEAR_SCALE = 200
_LETTERS_AN_INCH = 16
_STYLE: dict[str, Any] = {
    "text.parse_math": False,  # a $ in a name is a dollar sign
    "font.size": 9,
    "text.color": INK,
    "axes.titlesize": 9.5,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "axes.labelcolor": QUIET,
    "axes.edgecolor": GREY,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.grid.axis": "y",
    "axes.axisbelow": True,
    "grid.color": "#e8ebef",
    "xtick.color": GREY,
    "ytick.color": GREY,
    "xtick.labelcolor": QUIET,
    "ytick.labelcolor": QUIET,
    "lines.linewidth": 1.6,
    "legend.frameon": False,
    "legend.fontsize": 8.5,
}


def picture(
    name: str,
    title: str,
    height_inches: float,
    draw: Callable[[Figure], None],
    caption: str = "",
    width_inches: float = _WIDTH_INCHES,
) -> Picture:
    """What `draw` puts on a figure, by default as wide as the page. The user's own matplotlib settings play no part."""
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not support")
        figure = Figure((width_inches, height_inches), _DPI, layout="constrained")
        draw(figure)
        return Picture(name, title, caption, _png(figure))


def _png(figure: Figure) -> bytes:
    """With a palette it is under half the size, and looks the same."""
    pixels, png = io.BytesIO(), io.BytesIO()
    figure.savefig(pixels, format="png", pil_kwargs={"compress_level": 0})
    Image.open(pixels).convert("RGB").quantize(128, Image.Quantize.MEDIANCUT).save(png, "png")
    return png.getvalue()


def line_style(index: int) -> dict[str, Any]:
    """Each line has its own dashes too, so that one which lies on another still shows, in grey print as well."""
    return {"color": COLOURS[index % len(COLOURS)], "linestyle": _DASHES[index % len(_DASHES)]}


def legend(figure: Figure, entries: Iterable[tuple[str, Artist]]) -> None:
    """Under the figure, where it hides no data. A name that repeats is shown once."""
    named = dict(entries)
    names = [label(name, 48) for name in named]
    if names:
        columns = max(1, min(len(names), round(_LETTERS_AN_INCH * figure.get_figwidth()) // (max(map(len, names)) + 7)))
        figure.legend(list(named.values()), names, loc="outside lower center", ncols=columns, handlelength=2.6)


def amounts(axis: Axis, *, whole: bool = True) -> None:
    """A few round ticks, with thousands marked."""
    axis.set_major_locator(MaxNLocator(5, integer=whole, steps=[1, 2, 5, 10]))
    mark_thousands(axis)


def mark_thousands(axis: Axis) -> None:
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,.10g}"))


def from_zero(axes: Axes, title: str, unit: str, *, whole: bool = True) -> None:
    """Finish a panel, once all is drawn. A line at 0 sits just clear of the frame."""
    top = max(axes.dataLim.y1, 1 if whole else 0) or 1
    axes.set_ylim(-0.03 * top, 1.2 * top)
    axes.set_title(title)
    axes.set_ylabel(unit)
    amounts(axes.yaxis, whole=whole)


def pending_panel(axes: Axes, title: str, peak: int) -> None:
    """Finish a panel of pending pods. The thousands that wait for the first nodes must not hide a few stuck later."""
    from_zero(axes, title, "pods")
    if peak > _MOST_ON_A_LINEAR_SCALE:
        axes.set_yscale("symlog", linthresh=1, linscale=0.6)
        ticks = [0, *(10**power for power in range(1, len(str(peak))))]
        axes.set_yticks(ticks, [f"{tick:,}" for tick in ticks])
        axes.set(ylim=(-0.2, 3 * peak), title=f"{title} (log scale)")
