/* Holds on fragments. */
#include "order/cuts.h"

void fragment_release(struct fragment *fragment, const struct releaser *releaser)
{
    if (atomic_fetch_sub(&fragment->nholders, 1) == 1)
        releaser->last_holder(releaser->context, fragment);
}

enum ctr_status cuts_add(struct cuts *cuts, struct fragment *fragment, uint32_t first_row,
                         uint32_t nrows, struct ctr_error *error)
{
    struct slice slice = {fragment->arrays, first_row, nrows};
    if (!buffer_reserve(&cuts->slices, sizeof slice) ||
        !buffer_reserve(&cuts->fragments, sizeof(void *)))
        return FAIL_NO_MEMORY(error);
    buffer_append(&cuts->slices, &slice, sizeof slice);
    buffer_append(&cuts->fragments, (const void *)&fragment, sizeof(void *));
    atomic_fetch_add(&fragment->nholders, 1);
    return CTR_OK;
}

const struct batch *cuts_seal(struct cuts *cuts)
{
    struct batch *batches = BUFFER_ITEMS(&cuts->batches, struct batch);
    for (size_t i = 0, first = 0; i < cuts_count(cuts); first += batches[i++].nslices)
        batches[i].slices = cuts_slice(cuts, first);
    return batches;
}

void cuts_forget(struct cuts *cuts, size_t nslices)
{
    size_t nleft = cuts_nslices(cuts) - nslices;
    if (!nslices)
        return;
    memmove(cuts->slices.bytes, cuts_slice(cuts, nslices), nleft * sizeof(struct slice));
    memmove(cuts->fragments.bytes, cuts->fragments.bytes + nslices * sizeof(void *),
            nleft * sizeof(void *));
    cuts->slices.nbytes = nleft * sizeof(struct slice);
    cuts->fragments.nbytes = nleft * sizeof(void *);
}

void cuts_release(struct cuts *cuts, const struct releaser *releaser)
{
    for (size_t i = 0; i < cuts_nslices(cuts); i++)
        fragment_release(cuts_fragment(cuts, i), releaser);
    buffer_clear(&cuts->fragments);
    buffer_clear(&cuts->slices);
}

void cuts_free(struct cuts *cuts)
{
    buffer_free(&cuts->slices);
    buffer_free(&cuts->fragments);
    buffer_free(&cuts->batches);
}
