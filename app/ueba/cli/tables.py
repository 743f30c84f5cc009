"""Tables for the terminal."""

from __future__ import annotations

import shutil
import sys
from collections.abc import Iterable, Sequence

from ueba.api.progress import printable

PIPED_WIDTH = 160
_LONGEST_UNFOLDED = 28


def print_table(headers: Sequence[str], rows: Iterable[Sequence[object]], title: str | None = None) -> None:
    """Cells are shown as they are, never as markup. Long ones wrap, and columns of numbers align to the right."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    cells = [["" if cell is None else printable(_text(cell)) for cell in row] for row in rows]
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True, padding=(0, 1, 0, 0))
    for place, header in enumerate(headers):
        column = [row[place] for row in cells]
        numeric = any(column) and not "".join(column).strip("0123456789.,%")
        short = max(map(len, column), default=0) <= _LONGEST_UNFOLDED
        table.add_column(Text(header), justify="right" if numeric else "left", overflow="fold", no_wrap=short)
    for row in cells:
        table.add_row(*map(Text, row))
    console = Console(width=shutil.get_terminal_size().columns if sys.stdout.isatty() else PIPED_WIDTH)
    with console.capture() as captured:
        if title:
            console.print(Text(printable(title), style="bold"))
        console.print(table)
    print("\n".join(line.rstrip() for line in captured.get().splitlines()))


def _text(cell: object) -> str:
    return f"{cell:,}" if isinstance(cell, int) else str(cell)
