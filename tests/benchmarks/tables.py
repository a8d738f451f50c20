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


def number(value):
    """With two or three significant digits, which is all that timings have."""
    return f"{value:,.{0 if value >= 20 else 1 if value >= 2 else 2}f}"


def _text(cell):
    return number(cell) if isinstance(cell, float) else f"{cell:,}" if isinstance(cell, int) else cell
