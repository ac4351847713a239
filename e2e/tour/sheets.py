"""Screenshots, kept one by one and on contact sheets of six pages."""

import io
import re
import shutil
from pathlib import Path

from PIL import Image, ImageDraw

FOLDER = Path(__file__).parents[2] / "screenshots"
_ACROSS, _DOWN = 2, 3
_CELL, _CAPTION = (1700, 1100), 40


class Sheets:
    def __init__(self, name):
        self._name, self._cells, self._saved = name, [], 0
        shutil.rmtree(FOLDER / name, ignore_errors=True)
        (FOLDER / name).mkdir(parents=True)

    def add(self, label, width, jpeg):
        """A page's wide view, and then its narrow one."""
        label = re.sub(r"[\w.~-]{24,}", "ID", label)
        if is_wide := width > _CELL[0] / 2:
            if len(self._cells) == _ACROSS * _DOWN:
                self.save()
            self._cells.append(Image.new("RGB", _CELL, "gray"))
            ImageDraw.Draw(self._cells[-1]).text((8, 4), label, "yellow", font_size=28)
        self._cells[-1].paste(
            Image.open(io.BytesIO(jpeg)), (0 if is_wide else _CELL[0] - width - 20, _CAPTION)
        )
        words = "-".join(re.findall(r"\w+", label)) or "home"
        (FOLDER / self._name / f"{self._saved + 1:02}.{len(self._cells)}-{words}-{width}.jpg").write_bytes(
            jpeg
        )

    def save(self):
        if not self._cells:
            return
        sheet = Image.new("RGB", (_CELL[0] * _ACROSS, _CELL[1] * _DOWN), "gray")
        for number, cell in enumerate(self._cells):
            sheet.paste(cell, (number % _ACROSS * _CELL[0], number // _ACROSS * _CELL[1]))
        self._cells, self._saved = [], self._saved + 1
        sheet.reduce(2).save(FOLDER / self._name / f"sheet-{self._saved:02}.png")
