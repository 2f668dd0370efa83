/* Looking keys up, and trusting no block before its checksum has been seen to hold. */
#include "schema/vocabulary.h"

#include "schema/key.h"

enum { STRETCH = 256, MAX_BLOCKS_CHECKED_AT_ONCE = 16 };

uint64_t checksum_of_block(struct span block)
{
    return default_hash->of(block, 0);
}

uint64_t checksum_chain(uint64_t before, uint64_t of_block)
{
    return default_hash->of(span_at((const char *)&of_block, sizeof of_block), before);
}

enum ctr_status vocabulary_fail_damaged(const char *path, struct ctr_error *error)
{
    error_set(error, CTR_BAD_DATA, 0, "%s is damaged, or was changed after the fit", path);
    return error_remedy(error, "copy the folder again, or fit again; amend its rules with -c");
}

static uint64_t data_nbytes(const struct vocabulary *vocabulary)
{
    return vocabulary->texts_nbytes + vocabulary->nslots * sizeof(struct vocabulary_slot);
}

static const struct vocabulary_slot *slots_of(const struct vocabulary *vocabulary)
{
    return (const void *)(vocabulary->bytes + vocabulary->texts_nbytes);
}

static bool check_block(const struct vocabulary *vocabulary, size_t block)
{
    size_t end = data_nbytes(vocabulary), start = block * CHECKED_BLOCK_NBYTES;
    struct span bytes = span_at(vocabulary->bytes + start, MIN(end - start, CHECKED_BLOCK_NBYTES));
    if (checksum_of_block(bytes) != load_u64(vocabulary->bytes + end + block * sizeof(uint64_t)))
        return false;
    if (!atomic_exchange(&vocabulary->is_checked[block], true))
        atomic_fetch_sub(vocabulary->nunchecked, 1);
    return true;
}

static inline bool is_sound(const struct vocabulary *vocabulary, const void *at, size_t nbytes)
{
    size_t start = (size_t)((const char *)at - vocabulary->bytes);
    for (size_t block = start / CHECKED_BLOCK_NBYTES;
         vocabulary->is_checked && block * CHECKED_BLOCK_NBYTES < start + nbytes; block++)
        if (!atomic_load_explicit(&vocabulary->is_checked[block], memory_order_relaxed) &&
            !check_block(vocabulary, block))
            return false;
    return true;
}

static bool has_sound_outline(const struct vocabulary *vocabulary, size_t nblocks)
{
    const struct vocabulary_slot *closing =
        slots_of(vocabulary) + vocabulary->nslots - NCLOSING_SLOTS;
    const char *sums = vocabulary->bytes + data_nbytes(vocabulary);
    uint64_t checksum = 0;
    for (size_t i = 0; i < nblocks; i++)
        checksum = checksum_chain(checksum, load_u64(sums + i * sizeof checksum));
    for (size_t i = 0; i < NCLOSING_SLOTS; i++)
        if (closing[i].hash != UINT64_MAX || closing[i].value)
            return false;
    return checksum == vocabulary->table.checksum &&
           (nblocks > MAX_BLOCKS_CHECKED_AT_ONCE ||
            is_sound(vocabulary, vocabulary->bytes, data_nbytes(vocabulary)));
}

enum ctr_status vocabulary_open(struct vocabulary *vocabulary, const char *bytes,
                                struct arena *arena, struct ctr_error *error)
{
    uint64_t nbytes = vocabulary->table.nbytes;
    size_t nblocks = (data_nbytes(vocabulary) + CHECKED_BLOCK_NBYTES - 1) / CHECKED_BLOCK_NBYTES;
    vocabulary->bytes = bytes;
    if (!vocabulary->path)
        return CTR_OK;
    if (vocabulary->texts_nbytes > nbytes || vocabulary->nslots > nbytes ||
        vocabulary->texts_nbytes % sizeof(struct vocabulary_slot) ||
        data_nbytes(vocabulary) + nblocks * sizeof(uint64_t) != nbytes ||
        vocabulary->nhomes > UINT32_MAX ||
        vocabulary->nhomes + NCLOSING_SLOTS > vocabulary->nslots ||
        vocabulary->size < FIRST_KNOWN_ID || vocabulary->size > vocabulary->nslots)
        return vocabulary_fail_damaged(vocabulary->path, error);
    vocabulary->is_checked = arena_zeroed(arena, nblocks, sizeof(atomic_bool));
    vocabulary->nunchecked = arena_zeroed(arena, 1, sizeof(atomic_size_t));
    if (!vocabulary->is_checked || !vocabulary->nunchecked)
        return FAIL_NO_MEMORY(error);
    atomic_store(vocabulary->nunchecked, nblocks);
    return has_sound_outline(vocabulary, nblocks)
               ? CTR_OK
               : vocabulary_fail_damaged(vocabulary->path, error);
}

/* For a table that is known to be sound. Most keys are at home or next to it, and need no branch.
 */
static inline uint64_t find_number(const struct vocabulary_slot *slot, uint64_t hash)
{
    slot += slot->hash < hash;
    slot += slot->hash < hash;
    while (UNLIKELY(slot->hash < hash))
        slot++;
    uint64_t value = slot->value & (0 - (uint64_t)(slot->hash == hash));
    return MAX(value, ID_UNKNOWN);
}

/* 0 if the table is damaged. */
static uint64_t match_text(const struct vocabulary *vocabulary, uint64_t place, struct span text)
{
    struct text_head head;
    if (place > vocabulary->texts_nbytes || vocabulary->texts_nbytes - place < sizeof head)
        return 0;
    const char *at = vocabulary->bytes + place;
    memcpy(&head, at, sizeof head);
    if (head.nbytes > vocabulary->texts_nbytes - place - sizeof head ||
        !is_sound(vocabulary, at, sizeof head + head.nbytes))
        return 0;
    return span_equal(span_at(at + sizeof head, head.nbytes), text) ? head.id : ID_UNKNOWN;
}

/* Likewise. */
static uint64_t find_with_care(const struct vocabulary *vocabulary,
                               const struct vocabulary_slot *slot, uint64_t hash, uint64_t key)
{
    for (; is_sound(vocabulary, slot, sizeof *slot); slot++) {
        if (slot->hash > hash || !slot->value)
            return ID_UNKNOWN;
        uint64_t id = slot->hash < hash ? ID_UNKNOWN
                      : vocabulary->options.keys == KEYS_TEXT
                          ? match_text(vocabulary, slot->value - 1, key_text(key))
                          : slot->value;
        if (id != ID_UNKNOWN)
            return id;
    }
    return 0;
}

/* The first loop asks for all the slots, so that their cache misses overlap. */
static ALWAYS_INLINE bool look_up_stretch(const struct lookup *lookup, const uint64_t *keys,
                                          size_t count, bool needs_care, uint64_t *ids)
{
    const struct vocabulary *vocabulary = lookup->vocabulary;
    const struct vocabulary_slot *slots = slots_of(vocabulary), *homes[STRETCH];
    uint64_t nhomes = vocabulary->nhomes, offset = lookup->offset, fill = lookup->fill;
    bool has_texts = needs_care && vocabulary->options.keys == KEYS_TEXT;
    for (size_t i = 0; i < count; i++) {
        ids[i] =
            has_texts && keys[i] != KEY_ABSENT ? key_open(keys[i])->hash : key_scatter(keys[i]);
        homes[i] = slots + vocabulary_home(ids[i], nhomes);
        __builtin_prefetch(homes[i]);
    }
    for (size_t i = 0; i < count; i++) {
        uint64_t is_absent = 0 - (uint64_t)(keys[i] == KEY_ABSENT);
        uint64_t id = !needs_care ? find_number(homes[i], ids[i])
                      : is_absent ? ID_UNKNOWN
                                  : find_with_care(vocabulary, homes[i], ids[i], keys[i]);
        if (!id)
            return false;
        ids[i] = ((id + offset) & ~is_absent) | (fill & is_absent);
    }
    return true;
}

enum ctr_status vocabulary_look_up(const struct lookup *lookup, void *keys, size_t count,
                                   struct ctr_error *error)
{
    const struct vocabulary *vocabulary = lookup->vocabulary;
    bool needs_care = vocabulary->options.keys == KEYS_TEXT ||
                      (vocabulary->nunchecked && atomic_load(vocabulary->nunchecked));
    for (size_t first = 0; first < count; first += STRETCH) {
        size_t nkeys = MIN(count - first, STRETCH);
        const uint64_t *stretch = (const uint64_t *)keys + first;
        uint64_t ids[STRETCH];
        if (!(needs_care ? look_up_stretch(lookup, stretch, nkeys, true, ids)
                         : look_up_stretch(lookup, stretch, nkeys, false, ids)))
            return vocabulary_fail_damaged(vocabulary->path, error);
        if (lookup->id_nbytes == sizeof *ids)
            memcpy((uint64_t *)keys + first, ids, nkeys * sizeof *ids);
        for (size_t i = 0; lookup->id_nbytes == sizeof(uint32_t) && i < nkeys; i++)
            memcpy((char *)keys + (first + i) * sizeof(uint32_t), &ids[i], sizeof(uint32_t));
    }
    return CTR_OK;
}
