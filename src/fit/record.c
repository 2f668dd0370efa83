/* A radix sort in place, from the highest bits in which the records differ. */
#include "fit/record.h"

#include <stdlib.h>

#include "base/compiler.h"

enum { NBUCKETS = 256, MAX_INSERTED = 32 };

int record_compare_texts(struct span a, struct span b, enum record_order order)
{
    size_t shorter = MIN(a.nbytes, b.nbytes);
    int by_length = (a.nbytes > b.nbytes) - (a.nbytes < b.nbytes);
    int by_bytes = shorter ? memcmp(a.at, b.at, shorter) : 0;
    if (order != BY_NUMBERS || !shorter)
        return by_bytes ? by_bytes : by_length;
    if ((a.at[0] == '-') != (b.at[0] == '-'))
        return a.at[0] == '-' ? -1 : 1;
    int by_size = by_length ? by_length : (by_bytes > 0) - (by_bytes < 0);
    return a.at[0] == '-' ? -by_size : by_size;
}

void records_sort_nearby(struct record *records, size_t count, enum record_order order)
{
    for (size_t i = 1; i < count; i++) {
        struct record moved = records[i];
        size_t place = i;
        for (; place && record_precedes(&moved, &records[place - 1], order); place--)
            records[place] = records[place - 1];
        records[place] = moved;
    }
}

static int compare_texts(const void *a, const void *b, void *order)
{
    return record_compare_texts(((const struct record *)a)->text, ((const struct record *)b)->text,
                                *(enum record_order *)order);
}

static size_t bucket_of(const struct record *record, bool is_by_minor, int shift)
{
    return (is_by_minor ? record->minor : record->major) >> shift & (NBUCKETS - 1);
}

/* NOLINTNEXTLINE(misc-no-recursion): each level settles 8 of at most 128 bits. */
void records_sort(struct record *records, size_t count, enum record_order order)
{
    uint64_t majors = 0, minors = 0;
    if (count <= MAX_INSERTED) {
        records_sort_nearby(records, count, order);
        return;
    }
    for (size_t i = 1; i < count; i++) {
        majors |= records[i].major ^ records[0].major;
        minors |= records[i].minor ^ records[0].minor;
    }
    if (!majors && (!minors || order == BY_IDENTITY)) {
        qsort_r(records, count, sizeof *records, compare_texts, &order);
        return;
    }
    int shift = MAX(56 - __builtin_clzll(majors ? majors : minors), 0);
    size_t next[NBUCKETS], ends[NBUCKETS] = {0};
    for (size_t i = 0; i < count; i++)
        ends[bucket_of(&records[i], !majors, shift)]++;
    for (size_t bucket = 0, sum = 0; bucket < NBUCKETS; bucket++) {
        next[bucket] = sum;
        ends[bucket] = sum += ends[bucket];
    }
    for (size_t bucket = 0, start = 0; bucket < NBUCKETS; start = ends[bucket++]) {
        while (next[bucket] < ends[bucket]) {
            struct record *here = &records[next[bucket]], moved = *here;
            struct record *place = &records[next[bucket_of(here, !majors, shift)]++];
            *here = *place;
            *place = moved;
        }
        if (ends[bucket] - start > 1)
            records_sort(records + start, ends[bucket] - start, order);
    }
}
