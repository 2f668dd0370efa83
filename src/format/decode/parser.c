/* The steps that every chunk goes through, before and after its source has decoded it. */
#include "format/decode/parser.h"

#include "format/decode/failures.h"
#include "format/decode/kept_columns.h"
#include "format/decode/path_columns.h"
#include "format/decode/row.h"

void parser_locate_rows(struct parser *parser, uint64_t offset)
{
    struct chunk *chunk = parser->builder.chunk;
    for (size_t row = BUFFER_COUNT(&chunk->row_offsets, uint64_t);
         parser->locates_rows && row < chunk->nrows; row++, offset++)
        buffer_append(&chunk->row_offsets, &offset, sizeof offset);
}

enum ctr_status parser_begin(struct parser *parser, size_t max_rows, struct ctr_error *error)
{
    TRY(builder_begin(&parser->builder, parser->setup->plan, parser->builder.chunk, max_rows,
                      error));
    parser->line = parser->plain_until = 0;
    parser->record = span_at(parser->text.at, 0);
    parser->kept_record = (struct word){0};
    name_table_free(&parser->unknown_fields);
    if (parser->setup->dialect->format->has_keys)
        TRY(keyed_begin(&parser->keyed, parser->setup->plan, error));
    if (parser->header && !parser->keeps_match && !row_match_header(parser))
        row_add_fault(parser, FAULT_LATE_FIELD);
    TRY(buffer_check(&parser->field_columns, error));
    return buffer_check(&parser->absent_columns, error);
}

void *parser_room(struct parser *parser, size_t nbytes)
{
    if (parser->nrooms == BUFFER_COUNT(&parser->rooms, struct buffer) &&
        !buffer_append_zeros(&parser->rooms, sizeof(struct buffer)))
        return NULL;
    char *room = buffer_reserve(BUFFER_ITEMS(&parser->rooms, struct buffer) + parser->nrooms++,
                                nbytes + 2 * BLOCK_PADDING);
    if (!room)
        return NULL;
    memset(room, 0, BLOCK_PADDING);
    memset(room + BLOCK_PADDING + nbytes, 0, BLOCK_PADDING);
    return room + BLOCK_PADDING;
}

static enum ctr_status finish(struct parser *parser, struct ctr_error *error)
{
    struct chunk *chunk = parser->builder.chunk;
    path_columns_fill(parser);
    TRY(buffer_check(&parser->splitter.cells, error));
    TRY(buffer_check(&parser->splitter.scratch, error));
    TRY(buffer_check(&parser->hashed, error));
    TRY(buffer_check(&parser->unescaped, error));
    TRY(buffer_check(&chunk->row_offsets, error));
    TRY(builder_finish(&parser->builder, error));
    parser->run.is_for_fit = parser->setup->is_fitting;
    TRY(parser->setup->run_program ? parser->setup->run_program(parser, error)
                                   : program_run(parser->setup->plan, chunk, &parser->run, error));
    if (!parser->setup->keeps_validity)
        chunk->absent_rows = chunk->null_values = NULL;
    return failures_settle(parser, error);
}

enum ctr_status parser_decode(struct parser *parser, const struct parse_setup *setup,
                              struct segment *segment, struct chunk *chunk, struct ctr_error *error)
{
    parser->setup = setup;
    parser->file_name = segment->file_name;
    parser->header = parser->splitter.header = segment->header;
    parser->splitter.dialect = setup->dialect;
    parser->builder.chunk = chunk;
    parser->text = SPAN("");
    parser->nrooms = 0;
    parser->has_stopped = false;
    parser->failed_rows = NULL;
    /* A row that fails in the program is found again by its place. */
    parser->locates_rows = setup->locates_rows || segment->to_keep || setup->plan->program.nbytes ||
                           setup->plan->npath_columns;
    buffer_clear(&parser->splitter.cells);
    buffer_clear(&parser->splitter.scratch);
    buffer_clear(&parser->positions);
    buffer_clear(&parser->hashed);
    buffer_clear(&parser->staged);
    buffer_clear(&parser->run.has_ids);
    buffer_clear(&parser->unescaped);
    chunk_clear(chunk);
    TRY(setup->dialect->format->source->decode(parser, segment, error));
    if (segment->to_keep)
        kept_columns_store(parser, segment->to_keep);
    if (chunk->has_values && finish(parser, error) != CTR_OK)
        return error_prefix(error, "%s: ", segment->file_name);
    /* The next pass will meet the same faults, and its messages quote the text. */
    if (segment->to_keep && (!segment->to_keep->has_columns || chunk->faults.nbytes))
        kept_block_keep_text(segment->to_keep, segment->block.text);
    return CTR_OK;
}

void parser_free(struct parser *parser)
{
    builder_free(&parser->builder);
    splitter_free(&parser->splitter);
    buffer_free(&parser->line_ends);
    buffer_free(&parser->field_columns);
    buffer_free(&parser->absent_columns);
    name_table_free(&parser->unknown_fields);
    keyed_free(&parser->keyed);
    buffer_free(&parser->positions);
    buffer_free(&parser->hashed);
    buffer_free(&parser->staged);
    buffer_free(&parser->unescaped);
    block_free(&parser->block);
    program_run_free(&parser->run);
    for (size_t i = 0; i < BUFFER_COUNT(&parser->rooms, struct buffer); i++)
        buffer_free(BUFFER_ITEMS(&parser->rooms, struct buffer) + i);
    buffer_free(&parser->rooms);
}
