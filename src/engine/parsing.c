/* Decoding a segment, which gives a list of chunks. */
#include "engine/parsing.h"
#include "engine/events/grouping.h"

static void empty_chunk(void *chunk)
{
    chunk_free(chunk);
}

struct chunk *parsing_new_chunk(void *parsing)
{
    return free_list_take(&((struct parsing *)parsing)->free_chunks);
}

static void recycle_chunk(void *parsing, struct chunk *chunk)
{
    chunk_release_holds(chunk);
    free_list_give(&((struct parsing *)parsing)->free_chunks, chunk);
}

struct releaser parsing_releaser(struct parsing *parsing)
{
    return (struct releaser){recycle_chunk, parsing};
}

enum ctr_status parsing_open(struct parsing *parsing, struct ctr_error *error)
{
    return free_list_open(&parsing->free_chunks, sizeof(struct chunk), empty_chunk, error);
}

enum ctr_status parsing_prepare(struct parsing *parsing, const struct pass_spec *spec,
                                struct ctr_error *error)
{
    TRY(selection_open(&parsing->selection, &spec->options, &spec->partitioning,
                       &spec->dataset->plan, error));
    parsing->selection.is_fitting = spec->is_fitting;
    parsing->spec = spec;
    parsing->parse = dataset_for_parsing(spec->dataset);
    parsing->parse.kept = spec->dataset->kept;
    parsing->parse.keeps_validity = spec->keeps_validity;
    parsing->parse.is_fitting = spec->is_fitting;
    parsing->parse.locates_rows = selection_draws(&parsing->selection);
    parsing->groups = grouping_is_needed(spec);
    parsing->parse.takes_single_lines = spec->options.nslices && !parsing->groups;
    /* Histories see every row, and a check is to look at all. */
    parsing->parse.prunes = spec->dataset->plan.where_marks && !parsing->groups &&
                            !spec->options.goes_past_broken_files;
    narrow_layout_free(&parsing->narrow);
    if (!parsing->groups)
        return CTR_OK;
    TRY(grouping_check(&spec->dataset->plan, error));
    return narrow_layout_open(&parsing->narrow, &parsing->selection, spec->keeps_validity, error);
}

static void append_chunk(struct decode_task *task, struct chunk *chunk)
{
    atomic_store(&chunk->nrefs, 1);
    chunk->next = NULL;
    *(task->last ? &task->last->next : &task->first) = chunk;
    task->last = chunk;
}

struct chunk *parsing_add_chunk(struct parsing *parsing, struct decode_task *task)
{
    struct chunk *chunk = parsing_new_chunk(parsing);
    if (chunk)
        append_chunk(task, chunk);
    return chunk;
}

static enum ctr_status select_rows(const struct parsing *parsing, struct worker *worker,
                                   size_t file_index, struct chunk *chunk, struct ctr_error *error)
{
    if (parsing->groups)
        return narrow_chunk(&parsing->narrow, file_index, worker->parser.offset, chunk, error);
    return selection_apply(&parsing->selection, file_index, worker->parser.offset, chunk,
                           &worker->reusable, error);
}

static enum ctr_status decode_segment(void *context, struct worker *worker,
                                      struct decode_task *task, struct ctr_error *error)
{
    struct parsing *parsing = context;
    struct segment *segment = &task->segment;
    do {
        struct chunk *chunk = parsing_new_chunk(parsing);
        if (!chunk)
            return FAIL_NO_MEMORY(error);
        chunk_take_scratch(chunk, &worker->reusable);
        if (parser_decode(&worker->parser, &parsing->parse, segment, chunk, error) != CTR_OK ||
            (chunk->has_values &&
             select_rows(parsing, worker, segment->file_index, chunk, error) != CTR_OK)) {
            recycle_chunk(parsing, chunk);
            return error->status;
        }
        append_chunk(task, chunk);
    } while (!segment->is_used_up && !worker->parser.has_stopped);
    /* Nothing after a fault that stops matters, so the scan need not go back. */
    segment->unfinished_offset = worker->parser.has_stopped ? 0 : segment->unfinished_offset;
    return CTR_OK;
}

void parsing_release_chunks(void *parsing, struct decode_task *task)
{
    struct releaser releaser = parsing_releaser(parsing);
    while (task->first) {
        struct chunk *chunk = task->first;
        task->first = chunk->next;
        chunk_release(chunk, &releaser);
    }
}

struct block_work parsing_work(struct parsing *parsing)
{
    return (struct block_work){decode_segment, parsing_release_chunks, parsing,
                               parsing->spec->options.goes_past_broken_files};
}

void parsing_close(struct parsing *parsing)
{
    narrow_layout_free(&parsing->narrow);
    free_list_close(&parsing->free_chunks);
}
