/* Looking keys up in a fitted vocabulary. A large table is not read through when it is opened: each
 * block's checksum is verified when a search first touches it. Once all are verified, faster loops
 * without the checks take over. */
#include "transform/vocab/vocabulary.h"

#include "base/system/isa.h"
#include "transform/hash/hash.h"
#include "transform/vocab/bucket.h"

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
    return error_remedy(error, "copy the directory again, or fit again; amend its rules with -c");
}

static uint64_t data_nbytes(const struct vocabulary *vocabulary)
{
    return vocabulary->texts_nbytes +
           vocabulary->nslots *
               (vocabulary->is_u32 ? sizeof(struct bucket) : sizeof(struct vocabulary_slot));
}

static const struct bucket *buckets_of(const struct vocabulary *vocabulary)
{
    return (const void *)vocabulary->bytes;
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

/* Verifies the checksums of the blocks that these bytes lie in, unless that has been done. */
static inline bool is_intact(const struct vocabulary *vocabulary, const void *at, size_t nbytes)
{
    size_t start = (size_t)((const char *)at - vocabulary->bytes);
    for (size_t block = start / CHECKED_BLOCK_NBYTES;
         vocabulary->is_checked && block * CHECKED_BLOCK_NBYTES < start + nbytes; block++)
        if (!atomic_load_explicit(&vocabulary->is_checked[block], memory_order_relaxed) &&
            !check_block(vocabulary, block))
            return false;
    return true;
}

/* Whether every search begins and ends within the table, whatever else it holds. */
static bool has_valid_shape(const struct vocabulary *vocabulary)
{
    uint64_t nhomes = vocabulary->nhomes, nslots = vocabulary->nslots;
    if (vocabulary->is_u32)
        return vocabulary->options.keys != KEYS_TEXT && !vocabulary->texts_nbytes && nhomes &&
               nhomes <= MIN(nslots, UINT32_MAX / BUCKET_NLANES) &&
               vocabulary->size <= nslots * BUCKET_NLANES &&
               buckets_of(vocabulary)[nslots - 1].hashes[BUCKET_NLANES - 1] == UINT32_MAX;
    if (nhomes > UINT32_MAX || nhomes + NCLOSING_SLOTS > nslots || vocabulary->size > nslots)
        return false;
    for (size_t i = nslots - NCLOSING_SLOTS; i < nslots; i++)
        if (slots_of(vocabulary)[i].hash != UINT64_MAX || slots_of(vocabulary)[i].value)
            return false;
    return true;
}

/* The last block is checked now, since it may be one that no search would ever reach. */
static bool has_valid_checksums(const struct vocabulary *vocabulary, size_t nblocks)
{
    const char *sums = vocabulary->bytes + data_nbytes(vocabulary);
    uint64_t checksum = 0;
    for (size_t i = 0; i < nblocks; i++)
        checksum = checksum_chain(checksum, load_u64(sums + i * sizeof checksum));
    return checksum == vocabulary->table.checksum &&
           (nblocks > MAX_BLOCKS_CHECKED_AT_ONCE
                ? check_block(vocabulary, nblocks - 1)
                : is_intact(vocabulary, vocabulary->bytes, data_nbytes(vocabulary)));
}

enum ctr_status vocabulary_open(struct vocabulary *vocabulary, const char *bytes,
                                struct arena *arena, struct ctr_error *error)
{
    uint64_t nbytes = vocabulary->table.nbytes;
    size_t nblocks = (data_nbytes(vocabulary) + CHECKED_BLOCK_NBYTES - 1) / CHECKED_BLOCK_NBYTES;
    vocabulary->bytes = bytes;
    vocabulary->uses_avx2 = isa_chosen() >= ISA_AVX2;
    if (!vocabulary->path)
        return CTR_OK;
    if (vocabulary->texts_nbytes > nbytes || vocabulary->nslots > nbytes ||
        vocabulary->texts_nbytes % sizeof(struct vocabulary_slot) ||
        data_nbytes(vocabulary) + nblocks * sizeof(uint64_t) != nbytes ||
        vocabulary->size < FIRST_KNOWN_ID || !has_valid_shape(vocabulary))
        return vocabulary_fail_damaged(vocabulary->path, error);
    vocabulary->is_checked = arena_zeroed(arena, nblocks, sizeof(atomic_bool));
    vocabulary->nunchecked = arena_zeroed(arena, 1, sizeof(atomic_size_t));
    if (!vocabulary->is_checked || !vocabulary->nunchecked)
        return FAIL_NO_MEMORY(error);
    atomic_store(vocabulary->nunchecked, nblocks);
    return has_valid_checksums(vocabulary, nblocks)
               ? CTR_OK
               : vocabulary_fail_damaged(vocabulary->path, error);
}

/* The first slot whose hash is not below `hash`, in a verified table. Most keys are within two
 * slots of home, and those steps are added with no branch: if the hashes there are 3, 8, 9, a
 * search for 8 adds 1 + 0. The closing slots, of the greatest hash, end every search. */
static inline const struct vocabulary_slot *find_slot(const struct vocabulary_slot *slot,
                                                      uint64_t hash)
{
    slot += (slot[0].hash < hash) + (slot[1].hash < hash);
    while (UNLIKELY(slot->hash < hash))
        slot++;
    return slot;
}

/* With no branch: 0 - 1 is a mask of all ones and 0 - 0 of none, so a miss makes the value 0.
 * Adding !value then turns 0 into 1, which is ID_UNKNOWN. */
static inline uint64_t find_number(const struct vocabulary_slot *slot, uint64_t hash)
{
    slot = find_slot(slot, hash);
    uint64_t value = slot->value & (0 - (uint64_t)(slot->hash == hash));
    return value + !value;
}

/* Hashes and prefetches AHEAD keys in front of the search, so that cache misses overlap. */
static void look_up_numbers(const struct lookup *lookup, uint64_t *keys, size_t count)
{
    enum { AHEAD = 32 };
    const struct vocabulary_slot *slots = slots_of(lookup->vocabulary);
    const uint64_t nhomes = lookup->vocabulary->nhomes, offset = lookup->offset;
    for (size_t i = 0; i < count + AHEAD; i++) {
        if (LIKELY(i < count)) {
            keys[i] = key_scatter(keys[i]);
            const struct vocabulary_slot *home = slots + vocabulary_home(keys[i], nhomes);
            __builtin_prefetch(home);
            __builtin_prefetch(home + 2);
        }
        if (LIKELY(i >= AHEAD)) {
            uint64_t hash = keys[i - AHEAD];
            keys[i - AHEAD] = offset + find_number(slots + vocabulary_home(hash, nhomes), hash);
        }
    }
}

/* The id of the text stored at `place` if it is the key's, else ID_UNKNOWN; 0 if the table is
 * damaged. */
static ALWAYS_INLINE uint64_t match_text(const struct vocabulary *vocabulary, uint64_t place,
                                         uint64_t key, bool must_check)
{
    struct text_head head;
    if (place > vocabulary->texts_nbytes || vocabulary->texts_nbytes - place < sizeof head)
        return 0;
    const char *at = vocabulary->bytes + place;
    memcpy(&head, at, sizeof head);
    if (head.nbytes > vocabulary->texts_nbytes - place - sizeof head ||
        (must_check && !is_intact(vocabulary, at, sizeof head + head.nbytes)))
        return 0;
    return key_has_text(key, span_at(at + sizeof head, head.nbytes)) ? head.id : ID_UNKNOWN;
}

/* Searches from `slot`, and verifies what it reads. Returns 0 if the table is damaged. */
static uint64_t find_and_check(const struct vocabulary *vocabulary,
                               const struct vocabulary_slot *slot, uint64_t hash, uint64_t key)
{
    for (; is_intact(vocabulary, slot, sizeof *slot); slot++) {
        if (slot->hash > hash || !slot->value)
            return ID_UNKNOWN;
        uint64_t id = slot->hash < hash ? ID_UNKNOWN
                      : vocabulary->options.keys == KEYS_TEXT
                          ? match_text(vocabulary, slot->value - 1, key, true)
                          : slot->value;
        if (id != ID_UNKNOWN)
            return id;
    }
    return 0;
}

/* Searches a table of buckets. Returns 0 if the table is damaged. */
static inline uint64_t find_u32(const struct vocabulary *vocabulary, uint32_t hash, bool must_check)
{
    const struct bucket *bucket = buckets_of(vocabulary) + bucket_home(hash, vocabulary->nhomes);
    for (; !must_check || is_intact(vocabulary, bucket, sizeof *bucket); bucket++) {
        uint32_t id = 0;
        if (UNLIKELY(bucket->hashes[BUCKET_NLANES - 1] < hash))
            continue;
        for (size_t i = 0; i < BUCKET_NLANES; i++)
            id |= bucket->values[i] & (0 - (uint32_t)(bucket->hashes[i] == hash));
        return MAX(id, ID_UNKNOWN);
    }
    return 0;
}

static bool look_up_u32(const struct lookup *lookup, uint64_t *keys, size_t count, bool must_check)
{
    const struct vocabulary *vocabulary = lookup->vocabulary;
    uint32_t hashes[STRETCH];
    for (size_t i = 0; i < count; i++) {
        hashes[i] = key_mix((uint32_t)keys[i]);
        __builtin_prefetch(buckets_of(vocabulary) + bucket_home(hashes[i], vocabulary->nhomes));
    }
    for (size_t i = 0; i < count; i++) {
        uint64_t id = find_u32(vocabulary, hashes[i], must_check);
        if (!id)
            return false;
        /* A key of more than 32 bits is out of vocabulary, whatever its low half matched. */
        keys[i] = lookup->offset + ID_UNKNOWN + (id - ID_UNKNOWN) * (keys[i] <= UINT32_MAX);
    }
    return true;
}

/* The key of a null is no handle, so it is hashed as a number. */
static inline uint64_t hash_of_key(bool has_texts, uint64_t key)
{
    return has_texts && key ? key_open(key)->hash : key_scatter(key);
}

/* The first loop prefetches all the slots, so that their cache misses overlap. */
static bool look_up_and_check(const struct lookup *lookup, uint64_t *keys, size_t count)
{
    const struct vocabulary *vocabulary = lookup->vocabulary;
    const struct vocabulary_slot *slots = slots_of(vocabulary);
    bool has_texts = vocabulary->options.keys == KEYS_TEXT;
    uint64_t hashes[STRETCH];
    for (size_t i = 0; i < count; i++) {
        hashes[i] = hash_of_key(has_texts, keys[i]);
        __builtin_prefetch(slots + vocabulary_home(hashes[i], vocabulary->nhomes));
    }
    for (size_t i = 0; i < count; i++) {
        if (has_texts && !keys[i])
            continue;
        uint64_t id = find_and_check(
            vocabulary, slots + vocabulary_home(hashes[i], vocabulary->nhomes), hashes[i], keys[i]);
        if (!id)
            return false;
        keys[i] = lookup->offset + id;
    }
    return true;
}

/* For a verified table. Each loop prefetches what the next will read. The keys still in question
 * are listed with no branch: each is written to the list's end, which advances only if it stays. */
static bool look_up_texts(const struct lookup *lookup, uint64_t *keys, size_t count)
{
    const struct vocabulary *vocabulary = lookup->vocabulary;
    const struct vocabulary_slot *slots = slots_of(vocabulary);
    const uint64_t nhomes = vocabulary->nhomes, offset = lookup->offset;
    struct probe {
        uint64_t key, *id;
        const struct vocabulary_slot *slot;
    } probes[STRETCH];
    size_t npresent = 0, nfound = 0;
    for (size_t i = 0; i < count; i++) {
        probes[npresent] = (struct probe){keys[i], &keys[i], NULL};
        npresent += keys[i] != 0;
    }
    for (size_t i = 0; i < npresent; i++) {
        probes[i].slot = slots + vocabulary_home(key_open(probes[i].key)->hash, nhomes);
        __builtin_prefetch(probes[i].slot);
        __builtin_prefetch(probes[i].slot + 2);
    }
    for (size_t i = 0; i < npresent; i++) {
        uint64_t hash = key_open(probes[i].key)->hash;
        const struct vocabulary_slot *slot = find_slot(probes[i].slot, hash);
        __builtin_prefetch(vocabulary->bytes + MIN(slot->value, vocabulary->texts_nbytes));
        *probes[i].id = offset + ID_UNKNOWN;
        probes[nfound] = (struct probe){probes[i].key, probes[i].id, slot};
        nfound += (slot->hash == hash) & (slot->value != 0);
    }
    for (const struct probe *own = probes; own < probes + nfound; own++) {
        uint64_t id = match_text(vocabulary, own->slot->value - 1, own->key, false);
        if (UNLIKELY(id == ID_UNKNOWN))
            id = find_and_check(vocabulary, own->slot, own->slot->hash, own->key);
        if (!id)
            return false;
        *own->id = offset + id;
    }
    return true;
}

static bool look_up_stretch(const struct lookup *lookup, uint64_t *keys, size_t count,
                            bool must_check)
{
    if (lookup->vocabulary->is_u32)
        return look_up_u32(lookup, keys, count, must_check);
    if (must_check)
        return look_up_and_check(lookup, keys, count);
    if (lookup->vocabulary->options.keys == KEYS_TEXT)
        return look_up_texts(lookup, keys, count);
    look_up_numbers(lookup, keys, count);
    return true;
}

void vocabulary_prefetch(const struct vocabulary *vocabulary, uint64_t key)
{
    if (vocabulary->is_u32) {
        __builtin_prefetch(buckets_of(vocabulary) +
                           bucket_home(key_mix((uint32_t)key), vocabulary->nhomes));
        return;
    }
    uint64_t hash = hash_of_key(vocabulary->options.keys == KEYS_TEXT, key);
    __builtin_prefetch(slots_of(vocabulary) + vocabulary_home(hash, vocabulary->nhomes));
}

enum ctr_status vocabulary_look_up(const struct lookup *lookup, void *keys, size_t count,
                                   struct ctr_error *error)
{
    const struct vocabulary *vocabulary = lookup->vocabulary;
    bool must_check = vocabulary->nunchecked && atomic_load(vocabulary->nunchecked);
    size_t ntaken = 0;
    assert(vocabulary->bytes); /* it is open */
#ifdef __x86_64__
    if (vocabulary->is_u32 && vocabulary->uses_avx2 && !must_check && count >= BUCKET_NLANES)
        ntaken = vocabulary_look_up_avx2(lookup, keys, count);
#endif
    for (size_t first = ntaken; first < count; first += STRETCH)
        if (!look_up_stretch(lookup, (uint64_t *)keys + first, MIN(count - first, STRETCH),
                             must_check))
            return vocabulary_fail_damaged(vocabulary->path, error);
    for (size_t i = ntaken; lookup->id_nbytes == sizeof(uint32_t) && i < count; i++)
        memmove((char *)keys + i * sizeof(uint32_t), (const uint64_t *)keys + i, sizeof(uint32_t));
    return CTR_OK;
}
