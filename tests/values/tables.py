"""Regular tables with a rare odd line: the input on which the vector parsers assume the most."""

import random

# Each parser's block starts afresh, so a block of this many lines meets its odd one unwarned.
BLOCK_LINES = 5
COLUMNS = {
    "label": "label",
    "count": "float",
    "filled": "float fill=2.5",
    "wide": "float type=float64 fill=-1.5",
    "signed": "id type=int64 fill=-3",
    "narrow": "id type=uint32",
    "bounded": "id size=5000",
    "unused": "skip",
    "hashed": "id hash=xxh3",
    "short_hex": "id hex type=int32 fill=9",
    "hex": "id hex",
}
RULES = [word for name, rule in COLUMNS.items() for word in ["-c", f"{name} {rule}"]]
ODD_CELLS = [
    *[b"", b"-", b"-0", b"--1", b"1-", b"+1", b" 1", b"1 ", b"1.5", b"4999", b"5000", b"ABCDEF01"],
    *[b"7fffffff", b"80000000", b"ffffffff", b'""', b'"7"', b'" 7"', b'"7" ', b' "7"'],
    *[b'"7"7', b'7"7', b'"7""7"', b'"1,2"', b'"1234567890123"', b'"0000abcd"'],
    *(sign + b"1234567890"[:size] for sign in [b"", b"-"] for size in range(1, 11)),
    *(b"0" * size + b"7" for size in [15, 16, 31, 32, 40, 41, 300]),
]


def usual_cells(rng):
    numbers = [b"%d" % rng.randrange(10 ** rng.randint(1, 3)) for _ in range(8)]
    ids = [b"%08x" % rng.getrandbits(31) for _ in range(2)]
    return [b"1", *(cell if rng.random() < 0.8 else b"" for cell in numbers + ids)]


def csv_log(replacements, delimiter=b",", line_end=b"\n"):
    """A block for each (field, cell), which takes its place in one of the block's rows."""
    rng = random.Random(0)
    rows = []
    for field, cell in replacements:
        block = [usual_cells(rng) for _ in range(BLOCK_LINES)]
        rng.choice(block)[field] = cell
        rows += block
    names = [name.encode() for name in COLUMNS]
    return b"".join(delimiter.join(row) + line_end for row in [names, *rows])


def odd_cells():
    """Each in every field."""
    return [(field, cell) for field in range(len(COLUMNS)) for cell in ODD_CELLS]


def odd_bytes():
    """Every byte but the quote, in each place of a number and an id, and just after them."""
    cells = [("count", b"1234"), ("signed", b"12345678"), ("short_hex", b"1b2c3d4e")]
    return [
        (list(COLUMNS).index(name), cell[:place] + bytes([byte]) + cell[place + 1 :])
        for name, cell in [*cells, ("hex", b"f0e1d2c3")]
        for place in range(len(cell) + 1)
        for byte in range(256)
        if byte != ord('"')
    ]
