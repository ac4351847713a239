"""How much a file may hold."""

from mailyard.sizes import MB

MAX_UPLOAD = 512 * MB
MAX_UNPACKED = 1024 * MB
MAX_RATIO = 200
"""Unpacked to packed size, past the first few megabytes. Real contact lists are at 3 to 30."""
MAX_ARCHIVE_MEMBERS = 1000
MAX_SHEETS = 50
MAX_ROWS = 10_000_000
MAX_COLUMNS = 500
MAX_ROW_LENGTH = MB
MAX_CELL_LENGTH = 128 * 1024
"""The limit of the `csv` module, to which workbooks are held too."""
MAX_WORKBOOK_TEXT = 256 * MB
"""A workbook's shared strings, all of which a preview may have to read."""
MAX_WORKBOOK_STYLES = 16 * MB
MAX_SAMPLES = 48 * MB
"""The memory for the first rows of all of an upload's sheets, which a preview holds at once."""
