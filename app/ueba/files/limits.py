"""Bounds on input, set well above real use, so that a damaged or hostile file is refused before it fills memory."""

MEGABYTE = 2**20

MAX_LINE = 16 * MEGABYTE
MAX_COLUMNS = 10_000
MAX_DEPTH = 64
# A JSON file that is not one object a line is parsed whole.
MAX_DOCUMENT = 512 * MEGABYTE
# Logs shrink 10 to 100 times. The ratio applies only past the free amount.
MAX_EXPANSION = 500
FREE_EXPANSION = 256 * MEGABYTE
