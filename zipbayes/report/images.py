"""Figures as small PNG files."""

from io import BytesIO

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image


def png(figure: Figure) -> bytes:
    """In 256 colours, which makes the file a third of the size and is quicker to write."""
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    pixels = Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")
    image = pixels.quantize(256, Image.Quantize.FASTOCTREE)
    # Quantizing averages white with its neighbours, and off-white shows against the page.
    image.putpalette([255 if level > 251 else level for level in image.getpalette() or []])
    buffer = BytesIO()
    image.save(buffer, "png", compress_level=3)
    return buffer.getvalue()
