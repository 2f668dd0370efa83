/* The vector parsers are one template, fast.inc, compiled once for each instruction set over a thin
 * layer. An isa_*.c file defines that layer, then includes the template:
 *
 *   match_byte(at, byte)      a bit for each of 64 bytes that equals `byte`
 *   match_blanks(at)          the same for bytes up to 0x20
 *   list_bits(out, bits, base)  stores base + n for each set bit n, and up to 8 values of junk
 * after them; returns the end of the good ones read_digits(text, &value) 1 to 20 digits, or false
 *   read_fraction(text, &digits, &nplaces)  1 to 19 digits around at most one point, or false
 *   transpose(in, stride, out, ncolumns)    8 rows of positions to TILE_ROWS-strided columns
 *   read_cells(cells, out)    8 table cells at once, or false; see struct cell_group
 *   fill_cells(out, nbytes, rows, fill)     makes the fill of those of 8 zeros that `rows` marks
 *   narrow_cells(wide, out)   8 values of 64 bits to 32
 *
 * Any of the readers may refuse what is valid. None may accept what convert.c would not. */
#ifndef PARSE_ISA_H
#define PARSE_ISA_H

#include "parse/parser.h"

enum { TILE_ROWS = 32, GROUP_ROWS = 8 };

enum cell_reading { CELLS_OF_HEX, CELLS_OF_IDS, CELLS_OF_FLOATS, CELLS_OF_DOUBLES };

/* One field of GROUP_ROWS rows. Each cell is to be empty, or at most 8 bytes: hex digits, or
 * decimal ones after an optional minus. Floats come out as 32 bits and the rest as 64; an empty
 * cell is 0. */
struct cell_group {
    const char *text;
    const uint32_t *before; /* the offset of the separator on each side */
    const uint32_t *after;
    enum cell_reading reading;
    unsigned empty;    /* set on return: a bit for each row */
    unsigned negative; /* likewise */
};

extern const struct isa avx2_isa, portable_isa;

#endif
