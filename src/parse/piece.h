/* A piece is the text between two separators. The layer under fast_pieces.inc is two functions:
 *
 *   list_sparse_bits(out, bits, base)  as list_bits, and quickest where few are set
 *   read_short_pieces(text, at, count, has_fractions, out)
 *
 * The latter reads up to 64 pieces, between the separators whose offsets are `at`. It should read
 * those of up to 8 digits, with a point among them if `has_fractions`, and returns a bit for each
 * other piece that may yet be a number. It may round `count` up to PIECES_AT_ONCE. Two offsets may
 * be equal. */
#ifndef PARSE_PIECE_H
#define PARSE_PIECE_H

#include <stdint.h>

#include "schema/key_absent.h"

#define NOT_READ UINT64_MAX

enum { PIECES_AT_ONCE = 8, MAX_NUMBER_NBYTES = 21 };
enum { AS_ID, AS_FLOAT };

/* A piece read both ways, before its column is known: as digits alone, never KEY_ABSENT, and as the
 * bits of a finite float32. Either may be NOT_READ, even if it is valid. */
struct number {
    uint64_t as[2];
};

#endif
