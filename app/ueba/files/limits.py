"""Bounds on input, set well above real use, so that a damaged or hostile file is refused before it fills memory."""

from ueba.errors import InputError

MEGABYTE = 2**20

MAX_LINE = 16 * MEGABYTE
MAX_COLUMNS = 10_000
# In one batch of a few megabytes, where each row has a cell for every field of every other.
MAX_CELLS = 100_000_000
MAX_DEPTH = 64
# A JSON file that is not one object a line is parsed whole.
MAX_DOCUMENT = 512 * MEGABYTE
# Logs shrink 10 to 100 times. The ratio applies only past the free amount.
MAX_EXPANSION = 500
FREE_EXPANSION = 256 * MEGABYTE


def check_size(source: str, columns: int, rows: int = 0) -> None:
    if columns > MAX_COLUMNS or columns * rows > MAX_CELLS:
        limit = min(MAX_COLUMNS, MAX_CELLS // max(rows, 1))
        raise InputError(f"{source} has over {limit:,} columns; export only the fields that you need.")


def check_expansion(source: str, unpacked: int, packed: int) -> None:
    if unpacked > max(FREE_EXPANSION, MAX_EXPANSION * packed):
        raise InputError(f"{source} unpacks to over {MAX_EXPANSION} times its size; if it is sound, unpack it first.")
