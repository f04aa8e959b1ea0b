"""A plot with its caption, drawn when a page or a folder asks for it."""

from __future__ import annotations

import io
import warnings
from base64 import b64encode
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from matplotlib import rc_context
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure

from robpca.plots.style import figure_size, settings

DPI = 150  # of a PNG and of the dots in an SVG, which stay sharp on a dense screen


@dataclass(frozen=True)
class Picture:
    """It never touches pyplot. It prints through a canvas, since `savefig` would draw everything twice."""

    name: str  # of its file
    caption: str
    draw: Callable[[Any], object]  # on the axes that it is given
    panels: int = 1

    @cached_property
    def uri(self) -> str:
        """As SVG. The reader's browser draws the text, so a character that no font here has is no matter."""
        output = io.BytesIO()
        with rc_context(settings()), warnings.catch_warnings(action="ignore", category=UserWarning):
            FigureCanvasSVG(self._figure()).print_svg(output, metadata={"Date": None, "Creator": None})
        return "data:image/svg+xml;base64," + b64encode(output.getvalue()).decode()

    def png(self) -> bytes:
        output = io.BytesIO()
        with rc_context(settings()), warnings.catch_warnings(record=True, action="always") as caught:
            FigureCanvasAgg(self._figure()).print_png(output)
        if any("missing from font" in str(warning.message) for warning in caught):
            message = "no installed font has some of the characters in the plots. Install Noto Sans CJK."
            warnings.warn(message, stacklevel=2)
        return output.getvalue()

    def _figure(self) -> Figure:
        figure = Figure(figure_size(self.panels), DPI, layout="constrained")
        self.draw(figure.subplots(self.panels, sharex=True))
        return figure
