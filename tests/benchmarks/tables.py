"""Markdown tables."""


def print_table(heading, rows):
    """Each row is printed as soon as it has been measured. All columns but the first hold numbers."""
    _print_row(heading)
    print(f"|---|{'--:|' * (len(heading) - 1)}")
    for row in rows:
        _print_row(row)
    print()


def _print_row(cells):
    print("|", " | ".join(map(_text, cells)), "|", flush=True)


def _text(cell):
    """Floats get two or three significant digits, which is all that timings have."""
    if isinstance(cell, float):
        return f"{cell:,.{0 if cell >= 20 else 1 if cell >= 2 else 2}f}"
    return f"{cell:,}" if isinstance(cell, int) else cell
