"""A table that holds each distinct cell once, so that each is put into a file's format once."""

from array import array
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, compress, count
from typing import Any

ROWS_A_PIECE = 1024
Cells = Sequence[object]


@dataclass(frozen=True)
class Block:
    """Neighbouring columns. Row i has the cells `values[codes[i]]`."""

    columns: Sequence[str]
    values: Sequence[Cells]
    codes: Sequence[int]


class CodedColumn:
    """Each cell is coded as it comes, so a million rows of text are never in memory at once."""

    def __init__(self) -> None:
        self.codes = array("i")
        self._code_of: dict[object, int] = defaultdict(count().__next__)

    def extend(self, cells: Iterable[object]) -> None:
        self.codes.extend(map(self._code_of.__getitem__, cells))

    @property
    def values(self) -> list[Any]:
        return list(self._code_of)

    def block(self, column: str, values: Iterable[object] | None = None) -> Block:
        """With its own values, or with others in their place."""
        return Block([column], list(zip(self.values if values is None else values)), self.codes)


@dataclass(frozen=True)
class Table:
    blocks: Sequence[Block]

    @classmethod
    def of_rows(cls, columns: Iterable[str], rows: Iterable[Cells]) -> Table:
        values = list(rows)
        return cls([Block(list(columns), values, range(len(values)))])

    def __len__(self) -> int:
        return len(self.blocks[0].codes)

    @property
    def columns(self) -> list[str]:
        return [column for block in self.blocks for column in block.columns]

    def column(self, name: str) -> tuple[Sequence[int], list[object]]:
        """Each row's code, and the cell that each code stands for."""
        [block] = [block for block in self.blocks if name in block.columns]
        place = block.columns.index(name)
        return block.codes, [cells[place] for cells in block.values]

    def without(self, columns: Collection[str]) -> Table:
        blocks = []
        for block in self.blocks:
            is_kept = [column not in columns for column in block.columns]
            if any(is_kept):
                values = [tuple(compress(cells, is_kept)) for cells in block.values]
                blocks.append(Block(list(compress(block.columns, is_kept)), values, block.codes))
        return Table(blocks)

    def pieces(
        self,
        format_cells: Callable[[Sequence[str], Cells], bytes],
        around: tuple[bytes, bytes, bytes],
        rows: range | None = None,
    ) -> Iterator[bytes]:
        """Its rows in a format. `around` is what goes before a row, between blocks, and after."""
        rows = range(len(self)) if rows is None else rows
        before, between, after = around
        starts = [before] + [between] * (len(self.blocks) - 1)
        ends = [b""] * (len(self.blocks) - 1) + [after]
        formatted = [
            [start + format_cells(block.columns, cells) + end for cells in block.values]
            for block, start, end in zip(self.blocks, starts, ends, strict=True)
        ]
        for first in rows[::ROWS_A_PIECE]:
            piece = slice(first, min(first + ROWS_A_PIECE, rows.stop))
            parts = [
                map(texts.__getitem__, block.codes[piece])
                for block, texts in zip(self.blocks, formatted, strict=True)
            ]
            yield b"".join(chain.from_iterable(zip(*parts, strict=True)))
