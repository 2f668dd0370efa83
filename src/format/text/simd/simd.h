/* SIMD parsers for the text formats. They are a fast path only: each takes lines for as long as it
 * is sure of them, and declines the first odd one with nothing of it left behind. That line goes to
 * the plain path, the scalar code that defines the format and reports its errors (see lines.c). So
 * any reader here may refuse a valid number, but none may accept one that convert.c would not.
 *
 * The parsers are one template, parsers.inc, compiled once for each instruction set. A set's
 * directory defines the primitives below, called its layer, and then includes the template. A bit
 * mask has bit n for byte n. Examples show bytes, and the bits of masks, in the order of the text,
 * so the least significant is on the left.
 *
 * For all formats:
 *
 *   match_byte(at, byte)        a mask of those of 64 bytes that equal `byte`
 *   match_blanks(at)            the same for bytes up to 0x20
 *   list_bits(out, bits, base)  stores base + n for each set bit n, and up to 32 values of junk
 *                               after them; returns the end of the good ones
 *   read_digits(text, &value)   reads 1 to 20 digits, or returns false
 *   read_fraction(text, &digits, &nplaces)  the same for 1 to 19 digits and at most one point
 *
 * For tables, the layer's cells.inc defines `lanes`, an int32_t for each of GROUP_ROWS rows, and:
 *
 *   find_byte(at, byte)         the first index of `byte` in FIND_NBYTES bytes, or FIND_NBYTES
 *   least(a, b)                 the minimum in each lane
 *   row_bits(mask)              a bit for each lane that is all ones
 *   store_halves(out, low, high)            interleaves two vectors into 64-bit values
 *   halves_of_doubles(values, &low, &high)  converts to doubles, as such halves
 *   measure_cells(&cells, before, delimiter)  loads a cell of each row; its length, 9 at most
 *   heads_of(&cells)            the first 4 bytes of each cell
 *   read_hex_cells(&cells, &refused)  the values of cells whose `nbytes` is up to 8; 0 if empty
 *   read_decimal_cells(&cells, &negative, &refused)  the same, without their minus
 *
 * It may also define ISA_READS_USUAL_CELLS, with the functions that walk_usual_cells calls.
 *
 * JSON uses those too. A layer may define ISA_MATCHES_JSON, with quicker forms of the two masks
 * that json.inc otherwise makes of match_byte.
 *
 * For the formats of tokens, a piece is the text between two separators: "7:0.5" has the pieces "7"
 * and "0.5". The layer's pieces.inc defines:
 *
 *   list_spaced_bits(out, bits, base)     as list_bits, but may give junk for adjacent set bits
 *   list_sparse_bits(out, bits, base)     as list_bits, and quickest where few are set
 *   copy_few_ids(out, ids, count, bound)  copies FEW_IDS; true if `count` are below `bound`
 *   read_usual_pieces(pieces, count, ways)
 *
 * The last reads up to 64 pieces in those `ways`, and returns a bit for each piece that it did not
 * read and that may yet be a number, for its caller to retry. It should read those of up to 8
 * bytes, and may round `count` up to PIECES_AT_ONCE. Two offsets may be equal. The layer may also
 * define ISA_NUMBERS_NAMES, with a number_names that takes more names at once than that of
 * pairs.inc. */
#ifndef FORMAT_TEXT_SIMD_SIMD_H
#define FORMAT_TEXT_SIMD_SIMD_H

#include "format/decode/parser.h"
#include "format/decode/profiler.h"

enum { TILE_ROWS = 32, SHORT_CELL_NBYTES = 8 };

/* These stand for a piece that was not read as an id, or as a float or name. It may still be
 * valid. */
#define NO_ID UINT64_MAX
#define NO_WORD UINT32_MAX

enum { PIECES_AT_ONCE = 16, FEW_IDS = 4, MAX_NUMBER_NBYTES = 21 };

/* How to read pieces: one of these, or the first two at once. */
enum piece_way {
    AS_ID = 1,      /* digits alone */
    AS_FLOAT = 2,   /* the bits of a finite float32 */
    AS_LONG_ID = 4, /* as an id, where most have over 8 digits */
    AS_NAME = 8,    /* a field's name that is a number: up to 8 digits, with no leading zero */
};

/* Piece n lies between the offsets at[n * stride] and at[n * stride + 1]. */
struct pieces {
    const char *text;
    const uint32_t *at;
    size_t stride;
    uint64_t *ids;
    uint32_t *words; /* floats or names */
};

struct simd_parsers {
    /* Appends the offset of each line feed, as uint32_t. */
    void (*find_lines)(struct span text, struct buffer *ends);
    /* Each parses from `line` on, and returns the first line that it declines, or the count of
     * lines. NULL where there is none. */
    size_t (*parse[NSIMD_KINDS])(struct parser *parser, size_t line);
    /* As `profile_lines` of struct input_format. May be NULL. */
    size_t (*profile_lines)(struct profiler *profiler, struct span text, struct place place,
                            uint64_t max_rows);
};

extern const struct simd_parsers avx2_parsers, avx512_parsers, neon_parsers, portable_parsers;
const struct simd_parsers *simd_parsers_for(enum isa isa);

/* The `profile_lines` of the chosen instruction set. */
size_t simd_profile_lines(struct profiler *profiler, struct span text, struct place place,
                          uint64_t max_rows);

#endif
