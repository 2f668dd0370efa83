/* Builds the dictionary of a Parquet column chunk. Numbers go through an open-addressing hash
 * table, and are compared by their bits, so that -0 and each NaN are preserved. */
#include "format/parquet/write/dictionary.h"

#include "base/name_table.h"

enum { MAX_ENTRIES = 1 << 18 };
#define MAX_TEXT_NBYTES (4 * MIB)

/* How many values are indexed between checks of whether to give up. */
enum { STRIDE = 1024 };

/* The table starts small, to stay in the cache, and grows fourfold when a quarter full. */
enum { FIRST_SLOT_NBITS = 14 };
_Static_assert(STRIDE < 1 << (FIRST_SLOT_NBITS - 1), "a stride of new keys cannot fill the table");

/* Keys of up to this many bits index the slots directly. */
enum { MAX_SMALL_KEY_NBITS = 20 };

/* Past this the slots are wiped, long before serial numbers could wrap. */
enum { MAX_SERIAL = 1 << 24 };

/* Give up on keys that need more probes than this on average. */
enum { MAX_PROBES_PER_VALUE = 16 };

/* The hash table. A used slot holds `first_serial` plus the index of an entry. Each new table gets
 * a higher `first_serial`, which makes all older slots free without clearing them. */
struct numbering {
    uint32_t *slots;
    unsigned slot_nbits;
    uint32_t first_serial;
    char *entries;
    uint32_t nentries;
    size_t nprobes;
};

/* True if the cardinality is too high for a dictionary to pay: there are too many entries, or after
 * an eighth of the values more than 15 in 16 are distinct. */
static bool is_hopeless(size_t nentries, size_t nseen, size_t nvalues)
{
    return nentries > MAX_ENTRIES ||
           (nseen >= nvalues / 8 && nseen >= STRIDE && nentries > nseen - nseen / 16);
}

static ALWAYS_INLINE uint64_t load_key(const char *keys, size_t index, size_t key_nbytes)
{
    return key_nbytes == 4 ? load_u32(keys + index * 4) : load_u64(keys + index * 8);
}

static ALWAYS_INLINE size_t home_slot(const struct numbering *numbering, uint64_t key)
{
    const uint64_t golden = 0x9E3779B97F4A7C15U;
    return (size_t)(key * golden >> (64 - numbering->slot_nbits));
}

/* The index of the slot's entry, or `nentries` for a free slot, without a branch. With
 * `first_serial` 100 and 3 entries, a slot that holds 102 gives 2. A stale 57 wraps around to a
 * huge number, which MIN turns into 3. */
static ALWAYS_INLINE uint32_t index_in_slot(const struct numbering *numbering, size_t slot)
{
    return MIN(numbering->slots[slot] - numbering->first_serial, numbering->nentries);
}

/* Linear probing with a sentinel. The key is first stored after the last entry, so a free slot
 * looks like a match and the loop needs one test. */
static ALWAYS_INLINE uint32_t find_or_add(struct numbering *numbering, uint64_t key,
                                          size_t key_nbytes)
{
    memcpy(numbering->entries + numbering->nentries * key_nbytes, &key, key_nbytes);
    size_t slot = home_slot(numbering, key);
    uint32_t index = index_in_slot(numbering, slot);
    while (load_key(numbering->entries, index, key_nbytes) != key) {
        slot = (slot + 1) & (((size_t)1 << numbering->slot_nbits) - 1);
        index = index_in_slot(numbering, slot);
        numbering->nprobes++;
    }
    numbering->slots[slot] = numbering->first_serial + index;
    numbering->nentries += index == numbering->nentries;
    return index;
}

/* Finds each key's index, 64 keys at a time. Whether a key is new is unpredictable, so the first
 * loop has no branch, and its cache misses overlap. It settles the keys that are in their home
 * slots, and sets a bit for each other key. The second loop visits only those bits: if `unsettled`
 * is 0b1010, it probes for keys 1 and 3 of the group. */
static ALWAYS_INLINE void number_keys(struct numbering *shared, const char *keys, size_t count,
                                      size_t key_nbytes, uint32_t *indices)
{
    struct numbering numbering = *shared; /* a copy can stay in registers */
    for (size_t first = 0; first < count; first += 64) {
        /* Make the sentinel a copy of entry 0. That key is always in its home slot, so a key whose
         * home slot is free cannot match the sentinel. */
        memcpy(numbering.entries + numbering.nentries * key_nbytes, numbering.entries, key_nbytes);
        uint64_t unsettled = 0;
        for (size_t i = MIN(first + 64, count); i-- > first;) {
            uint64_t key = load_key(keys, i, key_nbytes);
            uint32_t index = index_in_slot(&numbering, home_slot(&numbering, key));
            indices[i] = index;
            unsettled = 2 * unsettled + (load_key(numbering.entries, index, key_nbytes) != key);
        }
        for (; unsettled; unsettled &= unsettled - 1) {
            size_t i = first + (size_t)__builtin_ctzll(unsettled);
            indices[i] = find_or_add(&numbering, load_key(keys, i, key_nbytes), key_nbytes);
        }
    }
    *shared = numbering;
}

/* For keys that are all below the number of slots, as a vocabulary's ids are: each key is its own
 * slot, so there is no hash, and no key to compare. */
static ALWAYS_INLINE void number_small_keys(struct numbering *shared, const char *keys,
                                            size_t count, size_t key_nbytes, uint32_t *indices)
{
    struct numbering numbering = *shared;
    for (size_t first = 0; first < count; first += 64) {
        uint64_t unsettled = 0;
        for (size_t i = MIN(first + 64, count); i-- > first;) {
            uint32_t serial = numbering.slots[load_key(keys, i, key_nbytes)];
            indices[i] = serial - numbering.first_serial;
            unsettled = 2 * unsettled + (serial < numbering.first_serial);
        }
        for (; unsettled; unsettled &= unsettled - 1) {
            size_t i = first + (size_t)__builtin_ctzll(unsettled);
            uint64_t key = load_key(keys, i, key_nbytes);
            indices[i] = index_in_slot(&numbering, key);
            memcpy(numbering.entries + numbering.nentries * key_nbytes, &key, key_nbytes);
            numbering.slots[key] = numbering.first_serial + indices[i];
            numbering.nentries += indices[i] == numbering.nentries;
        }
    }
    *shared = numbering;
}

/* The bits of the greatest key; or, as soon as it is clear that they are too many, 0. */
static unsigned small_key_nbits(const struct parquet_values *values, size_t key_nbytes)
{
    enum { NWORDS = 32 };
    size_t nbytes = values->count * key_nbytes, at = 0;
    uint64_t bits = 1;
    for (; at + NWORDS * sizeof bits <= nbytes && !(bits >> MAX_SMALL_KEY_NBITS);) {
        for (size_t i = 0; i < NWORDS; i++)
            bits |= load_u64(values->bytes + at + i * sizeof bits);
        bits = key_nbytes == 4 ? (uint32_t)(bits | bits >> 32) : bits;
        at += NWORDS * sizeof bits;
    }
    for (; at < nbytes && !(bits >> MAX_SMALL_KEY_NBITS); at += key_nbytes)
        bits |= load_key(values->bytes + at, 0, key_nbytes);
    return bits >> MAX_SMALL_KEY_NBITS ? 0 : 64 - (unsigned)__builtin_clzll(bits);
}

/* Starts a table of 2^slot_nbits slots, and inserts the existing entries. */
static bool resize_table(struct parquet_dictionary *dictionary, struct numbering *numbering,
                         unsigned slot_nbits, size_t key_nbytes)
{
    struct buffer *slots = &dictionary->slots;
    if (slots->failed || dictionary->last_serial > MAX_SERIAL) {
        buffer_clear(slots);
        dictionary->last_serial = 0;
    }
    size_t nslots = (size_t)1 << slot_nbits, nbytes = nslots * sizeof(uint32_t);
    if (!buffer_pad_to(slots, nbytes))
        return false;
    numbering->slots = BUFFER_ITEMS(slots, uint32_t);
    numbering->slot_nbits = slot_nbits;
    numbering->first_serial = dictionary->last_serial + 1;
    dictionary->last_serial += (uint32_t)nslots;
    for (uint32_t index = 0; index < numbering->nentries; index++) {
        size_t slot = home_slot(numbering, load_key(numbering->entries, index, key_nbytes));
        while (numbering->slots[slot] >= numbering->first_serial)
            slot = (slot + 1) & (nslots - 1);
        numbering->slots[slot] = numbering->first_serial + index;
    }
    return true;
}

/* This and index_text leave no entries if they give up, and are false without memory. */
static bool index_numbers(struct parquet_dictionary *dictionary,
                          const struct parquet_values *values, uint32_t *indices)
{
    size_t key_nbytes = type_nbytes(values->type);
    size_t max_entries = MIN(values->count, MAX_ENTRIES + STRIDE);
    char *entries = buffer_extend(&dictionary->entry_bytes, (max_entries + 1) * key_nbytes);
    if (!entries)
        return false;
    memcpy(entries, values->bytes, key_nbytes);
    unsigned small_nbits = small_key_nbits(values, key_nbytes);
    struct numbering numbering = {.entries = entries, .nentries = !small_nbits};
    if (!resize_table(dictionary, &numbering, small_nbits ? small_nbits : FIRST_SLOT_NBITS,
                      key_nbytes))
        return false;
    bool gave_up = false;
    for (size_t nseen = 0; nseen < values->count && !gave_up;) {
        if (!small_nbits && numbering.nentries > 1U << (numbering.slot_nbits - 2) &&
            !resize_table(dictionary, &numbering, numbering.slot_nbits + 2, key_nbytes))
            return false;
        size_t count = MIN(values->count - nseen, STRIDE);
        if (small_nbits && key_nbytes == 4)
            number_small_keys(&numbering, values->bytes + nseen * 4, count, 4, indices + nseen);
        else if (small_nbits)
            number_small_keys(&numbering, values->bytes + nseen * 8, count, 8, indices + nseen);
        else if (key_nbytes == 4)
            number_keys(&numbering, values->bytes + nseen * 4, count, 4, indices + nseen);
        else
            number_keys(&numbering, values->bytes + nseen * 8, count, 8, indices + nseen);
        nseen += count;
        gave_up = is_hopeless(numbering.nentries, nseen, values->count) ||
                  numbering.nprobes / MAX_PROBES_PER_VALUE > values->count;
    }
    dictionary->entries.count = gave_up ? 0 : numbering.nentries;
    return true;
}

static bool index_text(struct parquet_dictionary *dictionary, const struct parquet_values *values,
                       uint32_t *indices)
{
    struct buffer *bytes = &dictionary->entry_bytes, *offsets = &dictionary->entry_offsets;
    struct name_table seen = {0};
    size_t nentries = 0;
    bool has_memory = true, gave_up = false;
    buffer_append(offsets, &(int32_t){0}, sizeof(int32_t));
    for (size_t i = 0; i < values->count && has_memory && !gave_up; i++) {
        struct span text = parquet_text_at(values, i);
        indices[i] = name_table_add(&seen, text);
        has_memory = indices[i] != NO_NAME;
        if (indices[i] != nentries)
            continue;
        buffer_append_span(bytes, text);
        buffer_append(offsets, &(int32_t){(int32_t)bytes->nbytes}, sizeof(int32_t));
        gave_up = is_hopeless(++nentries, i + 1, values->count) || bytes->nbytes > MAX_TEXT_NBYTES;
    }
    name_table_free(&seen);
    dictionary->entries.offsets = BUFFER_ITEMS(offsets, const int32_t);
    dictionary->entries.count = gave_up ? 0 : nentries;
    return has_memory && !bytes->failed && !offsets->failed;
}

enum ctr_status parquet_dictionary_build(struct parquet_dictionary *dictionary,
                                         const struct parquet_values *values, bool *pays,
                                         struct ctr_error *error)
{
    /* Roughly the size of the dictionary page's header and its entry in the footer. */
    enum { OVERHEAD_NBYTES = 32 };
    struct parquet_values *entries = &dictionary->entries;
    *entries = (struct parquet_values){.type = values->type};
    *pays = false;
    if (!values->count)
        return CTR_OK;
    buffer_clear(&dictionary->indices);
    buffer_clear(&dictionary->entry_bytes);
    buffer_clear(&dictionary->entry_offsets);
    uint32_t *indices = buffer_extend(&dictionary->indices, values->count * sizeof *indices);
    if (!indices ||
        !(values->type == CTR_TYPE_UTF8 ? index_text : index_numbers)(dictionary, values, indices))
        return FAIL_NO_MEMORY(error);
    if (!entries->count)
        return CTR_OK;

    entries->bytes = dictionary->entry_bytes.bytes;
    dictionary->index_nbits = 1;
    while ((entries->count - 1) >> dictionary->index_nbits)
        dictionary->index_nbits++;
    size_t nbytes = OVERHEAD_NBYTES + parquet_plain_nbytes(entries, 0, entries->count) +
                    values->count * dictionary->index_nbits / 8;
    *pays = nbytes < parquet_plain_nbytes(values, 0, values->count);
    return CTR_OK;
}

/* The bucket of `entry`, when the entries' range is cut into buckets 2^shift wide. */
static inline size_t bucket_of(uint64_t entry, uint64_t min, unsigned shift)
{
    return (size_t)((entry - min) >> shift);
}

enum ctr_status parquet_dictionary_cluster(struct parquet_dictionary *dictionary,
                                           struct ctr_error *error)
{
    enum { NBUCKETS = 1 << 16, MIN_ENTRIES = 4096 };
    size_t nentries = dictionary->entries.count;
    if (nentries < MIN_ENTRIES || type_nbytes(dictionary->entries.type) != sizeof(uint64_t))
        return CTR_OK;
    const uint64_t *entries = BUFFER_ITEMS(&dictionary->entry_bytes, const uint64_t);
    uint64_t min = UINT64_MAX, max = 0;
    for (size_t i = 0; i < nentries; i++) {
        min = MIN(min, entries[i]);
        max = MAX(max, entries[i]);
    }
    if (max - min > UINT32_MAX)
        return CTR_OK;
    unsigned shift = 0;
    while (bucket_of(max, min, shift) >= NBUCKETS)
        shift++;

    buffer_clear(&dictionary->clustered);
    uint64_t *clustered =
        buffer_reserve(&dictionary->clustered,
                       nentries * sizeof(uint64_t) + (nentries + NBUCKETS) * sizeof(uint32_t));
    if (!clustered)
        return FAIL_NO_MEMORY(error);
    uint32_t *new_indices = (uint32_t *)(clustered + nentries), *ends = new_indices + nentries;
    /* A counting sort by bucket. */
    memset(ends, 0, NBUCKETS * sizeof *ends);
    for (size_t i = 0; i < nentries; i++)
        ends[bucket_of(entries[i], min, shift)]++;
    for (uint32_t bucket = 0, end = 0; bucket < NBUCKETS; bucket++)
        ends[bucket] = end += ends[bucket];
    for (size_t i = 0; i < nentries; i++)
        new_indices[i] = --ends[bucket_of(entries[i], min, shift)];
    for (size_t i = 0; i < nentries; i++)
        clustered[new_indices[i]] = entries[i];

    uint32_t *indices = BUFFER_ITEMS(&dictionary->indices, uint32_t);
    for (size_t i = 0, count = BUFFER_COUNT(&dictionary->indices, uint32_t); i < count; i++)
        indices[i] = new_indices[indices[i]];
    dictionary->entries.bytes = dictionary->clustered.bytes;
    return CTR_OK;
}

void parquet_dictionary_free(struct parquet_dictionary *dictionary)
{
    buffer_free(&dictionary->indices);
    buffer_free(&dictionary->entry_bytes);
    buffer_free(&dictionary->entry_offsets);
    buffer_free(&dictionary->clustered);
    buffer_free(&dictionary->slots);
}
