"""A table of data as a pipe table."""

from dataclasses import replace

from crawlmgr.engine.extractors.native.outline import Block, Cell, Kind
from crawlmgr.engine.extractors.native.writing.inline import backticks_around, code_span, inline

# Empty cells that spans and short rows may add for each real cell. Past it, the output would outgrow the page.
_PADDING_PER_CELL = 8


def pipe_table(rows: list[list[Cell]]) -> str:
    """A spanning cell is written once, at its top left. Markdown needs a header, so the first row serves as one.

    A cell cannot hold a listing of several lines, so that follows the table, and the cell names it.
    """
    listings: list[str] = []
    rows = [
        [
            replace(cell, blocks=[_set_aside(block, listings) for block in cell.blocks])
            if any(map(_is_long, cell.blocks))
            else cell
            for cell in row
        ]
        for row in rows
    ]
    return "\n\n".join([_table(rows), *listings])


def table_of(rows: list[list[str]]) -> str:
    """From the marked text of each cell. It is empty if they all are."""
    grid = [[inline(text).replace("\n", " ").replace("|", r"\|") if text else "" for text in row] for row in rows]
    return _written(grid, _PADDING_PER_CELL * sum(map(len, rows))) if any(map(any, grid)) else ""


def _is_long(block: Block) -> bool:
    return block.kind == Kind.CODE and "\n" in block.text


def _set_aside(block: Block, listings: list[str]) -> Block:
    if not _is_long(block):
        return block
    name, fence = f"listing {len(listings) + 1}", backticks_around(block.text, 3)
    listings.append(f"{name.capitalize()}:\n\n{fence}{block.language}\n{block.text}\n{fence}")
    return Block(block.box, f"({name})", f"({name})")


def _table(rows: list[list[Cell]]) -> str:
    budget = _PADDING_PER_CELL * sum(map(len, rows))
    grid = _aligned(rows, budget) or [[_cell_text(cell) for cell in row] for row in rows]
    return _written(grid, budget)


def _written(grid: list[list[str]], budget: int) -> str:
    grid = [row for row in grid if any(row)]
    used = sorted({column for row in grid for column, text in enumerate(row) if text})
    if len(used) * len(grid) <= budget:
        grid = [[row[column] if column < len(row) else "" for column in used] for row in grid]
    width = max(map(len, grid))
    header = grid[0] + [""] * (width - len(grid[0]))
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * width, *grid[1:]])


def _aligned(rows: list[list[Cell]], budget: int) -> list[list[str]] | None:
    grid: list[list[str]] = []
    taken_until: dict[int, int] = {}  # for a column, the first row that a cell above no longer covers
    for number, row in enumerate(rows):
        line: list[str] = []
        for cell in row:
            while taken_until.get(len(line), 0) > number:
                line.append("")
            # A cell that ends its row pushes nothing aside, and is often given a huge span to mean "the rest".
            columns = 1 if cell is row[-1] and cell.rows == 1 else cell.columns
            if cell.rows > 1:
                taken_until.update(dict.fromkeys(range(len(line), len(line) + columns), number + cell.rows))
            line += [_cell_text(cell), *[""] * (columns - 1)]
            if len(line) > budget:
                return None
        budget -= len(line)
        grid.append(line)
    return grid


def _cell_text(cell: Cell) -> str:
    return " ".join(map(_on_one_line, cell.blocks)).replace("|", r"\|")


def _on_one_line(block: Block) -> str:
    return code_span(block.text) if block.kind == Kind.CODE else inline(block.text).replace("\n", " ")
