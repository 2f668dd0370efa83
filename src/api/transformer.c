/* Implements ctrbatch/transformer.h. Opening settles a dataset as a conversion would, and then ends
 * the engine's threads. Requests go through serve/. */
#include "ctrbatch/transformer.h"

#include <stdlib.h>

#include "api/arrow/export.h"
#include "engine/engine.h"
#include "engine/events/sides.h"
#include "format/encode/output_format.h"
#include "options/options.h"
#include "serve/server.h"

struct ctr_transformer {
    struct hold hold; /* by its owner, and by each scratch */
    struct arena words;
    struct settings settings;
    struct engine engine;
    struct service service;
    struct output_options output;
    struct encoder *encoder;
};

struct ctr_scratch {
    struct server server;
    struct ctr_transformer *transformer;
    struct ctr_result result; /* the last; zeroed if there is none */

    /* For the packed layout, and for export. */
    struct encoder_scratch *encoder_scratch;
    struct encoded encoded;
    struct buffer tensors, copy;
    struct free_buffers *exported;
};

/* ---- The transformer ---- */

static void destroy(struct hold *hold)
{
    struct ctr_transformer *transformer = (struct ctr_transformer *)hold;
    encoder_free(transformer->encoder);
    service_close(&transformer->service);
    engine_close(&transformer->engine);
    settings_free(&transformer->settings);
    arena_free(&transformer->words);
    memory_free(transformer);
}

static enum ctr_status refuse_row_options(const struct settings *settings, struct ctr_error *error)
{
    const char *name = settings->events.wheres.nbytes ? "where" : NULL;
    const struct cli_option *option;
    for (size_t i = 0; (option = cli_option_at(i)); i++)
        for (size_t at = 0; (option->flags & SELECTS_ROWS) && at < option->type->nbytes; at++)
            if (((const char *)settings)[option->member_offset + at])
                name = option->name;
    if (!name)
        return CTR_OK;
    error_set(error, CTR_BAD_USAGE, 0, "--%s is not for a transformer", name);
    return error_remedy(error, "it answers each request with one batch, of all its rows in order");
}

static enum ctr_status settle_dataset(struct ctr_transformer *transformer, struct ctr_error *error)
{
    static const char *const no_input[] = {"/dev/null"};
    struct ctr_reader_options *options = &transformer->settings.reader;
    struct engine *engine = &transformer->engine;
    TRY(engine_create(engine, error));
    if (!options->npaths && !options->nlists) {
        if (!options->fitted_path && !options->schema_path && !options->preset)
            return FAIL(error, CTR_BAD_USAGE, "a transformer needs --fitted, --schema or --preset");
        engine->dataset.has_no_input = true;
        options->paths = no_input;
        options->npaths = 1;
    }
    TRY(engine_open(engine, options, &transformer->settings.events, error));
    unsigned fixed = output_fixed_lists(&arrow_format, &transformer->output);
    struct column_needs needs = {.fixes_float_lists = fixed & FIXES_FLOATS,
                                 .may_lack_groups = true};
    TRY(engine_sample(engine, needs, &(struct partitioning){0}, error));
    if (engine->dataset.schema.needs_fitting) {
        error_set(error, CTR_BAD_USAGE, 0, "the rules need a fit, and a transformer makes none");
        return error_remedy(error, "run ctrbatch fit, and give its directory with --fitted");
    }
    TRY(sides_load(engine, error));
    engine_retire(engine);
    return CTR_OK;
}

static enum ctr_status load(struct ctr_transformer *transformer, const char *const *words,
                            size_t nwords, struct ctr_error *error)
{
    struct settings *settings = &transformer->settings;
    const struct dataset *dataset = &transformer->engine.dataset;
    settings->takers = FOR_READER;
    TRY(settings_parse_words(settings, words, nwords, &transformer->words, error));
    TRY(refuse_row_options(settings, error));
    transformer->output =
        (struct output_options){.layout = settings->output.layout, .never_borrows = true};
    TRY(settle_dataset(transformer, error));
    TRY(service_open(&transformer->service, dataset, error));
    return encoder_create(&arrow_format, &dataset->plan.table, &transformer->output,
                          &transformer->encoder, error);
}

enum ctr_status ctr_transformer_open(const char *const *words, size_t nwords,
                                     struct ctr_transformer **transformer, struct ctr_error *error)
{
    struct ctr_transformer *own = memory_zeroed(1, sizeof *own);
    *transformer = NULL;
    if (!own)
        return FAIL_NO_MEMORY(error);
    hold_begin(&own->hold, destroy);
    enum ctr_status status = load(own, words, nwords, error);
    if (status == CTR_OK)
        *transformer = own;
    else
        ctr_transformer_close(own);
    return status;
}

void ctr_transformer_close(struct ctr_transformer *transformer)
{
    hold_release(transformer ? &transformer->hold : NULL);
}

const struct ctr_column *ctr_transformer_columns(const struct ctr_transformer *transformer,
                                                 size_t *ncolumns)
{
    *ncolumns = transformer->engine.dataset.plan.table.ncolumns;
    return transformer->engine.dataset.plan.table.columns;
}

/* ---- A scratch ---- */

enum ctr_status ctr_scratch_create(struct ctr_transformer *transformer,
                                   struct ctr_scratch **scratch, struct ctr_error *error)
{
    struct ctr_scratch *own = memory_zeroed(1, sizeof *own);
    *scratch = NULL;
    if (!own || !(own->encoder_scratch = encoder_scratch_create())) {
        memory_free(own);
        return FAIL_NO_MEMORY(error);
    }
    hold_share(&transformer->hold);
    own->transformer = transformer;
    server_open(&own->server, &transformer->service);
    *scratch = own;
    return CTR_OK;
}

void ctr_scratch_destroy(struct ctr_scratch *scratch)
{
    if (!scratch)
        return;
    server_close(&scratch->server);
    encoder_scratch_free(scratch->encoder_scratch);
    encoded_release(&scratch->encoded);
    buffer_free(&scratch->tensors);
    buffer_free(&scratch->copy);
    free_buffers_close(scratch->exported);
    ctr_transformer_close(scratch->transformer);
    memory_free(scratch);
}

static bool is_packed(const struct ctr_scratch *scratch)
{
    return scratch->transformer->output.layout == OUTPUT_LAYOUT_PACKED;
}

static enum ctr_status encode(struct ctr_scratch *scratch, const struct ctr_batch *batch,
                              struct ctr_error *error)
{
    struct slice slice = {batch->arrays, 0, (uint32_t)batch->nrows};
    encoded_clear(&scratch->encoded);
    return encoder_encode(scratch->transformer->encoder, scratch->encoder_scratch,
                          &(struct batch){&slice, 1, batch->nrows}, &scratch->encoded, error);
}

/* The Arrow writer packs the batch. In its message each list has two nodes, and as buffers its
 * validity and offsets, and then the validity, any offsets and the values of its items. */
static enum ctr_status pack(struct ctr_scratch *scratch, struct ctr_result *result,
                            struct ctr_error *error)
{
    const struct arrow_plan *plan = encoder_plan(scratch->transformer->encoder);
    TRY(encode(scratch, &result->batch, error));
    buffer_clear(&scratch->tensors);
    struct ctr_tensor *tensors =
        buffer_reserve(&scratch->tensors, plan->layout.nlists * sizeof *tensors);
    if (!tensors)
        return FAIL_NO_MEMORY(error);
    const char *message = scratch->encoded.own.bytes, *body = message + plan->template.bytes.nbytes;
    const struct arrow_node *nodes = (const void *)(message + plan->template.nodes_place);
    const struct arrow_buffer *buffer = (const void *)(message + plan->template.buffers_place);
    for (size_t i = 0; i < plan->layout.nlists; i++) {
        const struct arrow_list *list = &plan->layout.lists[i];
        tensors[i] = (struct ctr_tensor){list->name, list->type, .count = nodes[2 * i + 1].length};
        buffer += 3;
        if (list->type == CTR_TYPE_UTF8)
            tensors[i].offsets = (const void *)(body + buffer++->offset);
        tensors[i].values = body + buffer++->offset;
    }
    result->tensors = tensors;
    result->ntensors = plan->layout.nlists;
    return CTR_OK;
}

enum ctr_status ctr_scratch_transform(struct ctr_scratch *scratch,
                                      const struct ctr_request *request, struct ctr_result *result,
                                      struct ctr_error *error)
{
    enum ctr_status status = server_answer(&scratch->server, request, result, error);
    if (status == CTR_OK && is_packed(scratch))
        status = pack(scratch, result, error);
    if (status != CTR_OK)
        *result = (struct ctr_result){0};
    scratch->result = *result;
    /* A buffer that has run out of memory may remember that, so the next request starts afresh. */
    if (status == CTR_SYSTEM) {
        server_close(&scratch->server);
        server_open(&scratch->server, &scratch->transformer->service);
    }
    return status;
}

static int compare_rows(const void *left, const void *right)
{
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    return (a > b) - (a < b);
}

enum ctr_status ctr_scratch_explain(const struct ctr_scratch *scratch, uint32_t row,
                                    struct ctr_error *error)
{
    const struct ctr_result *result = &scratch->result;
    if (!result->nfailed ||
        !bsearch(&row, result->failed, result->nfailed, sizeof row, compare_rows))
        return FAIL(error, CTR_BAD_USAGE, "row %u of the last request did not fail", row);
    return intake_explain(&scratch->server.rows, row, error);
}

static enum ctr_status export_array(struct ctr_scratch *scratch, struct ArrowArray *array,
                                    struct ctr_error *error)
{
    if (!scratch->result.batch.arrays)
        return FAIL(error, CTR_BAD_USAGE, "there is no result to export");
    if (!is_packed(scratch))
        TRY(encode(scratch, &scratch->result.batch, error));
    if (!scratch->exported)
        TRY(free_buffers_create(&scratch->exported, error));
    /* A copy, since the result's tensors point into the message. */
    struct refcounted_buffer *shared = NULL;
    buffer_clear(&scratch->copy);
    buffer_append_span(&scratch->copy, buffer_span(&scratch->encoded.own));
    if (scratch->copy.failed || !(shared = free_buffers_wrap(scratch->exported, &scratch->copy)))
        return FAIL_NO_MEMORY(error);
    enum ctr_status status = export_batch(encoder_plan(scratch->transformer->encoder), shared,
                                          &(size_t){0}, array, error);
    refcounted_buffer_release(shared);
    return status;
}

enum ctr_status ctr_scratch_export(struct ctr_scratch *scratch, struct ArrowSchema *schema,
                                   struct ArrowArray *array, struct ctr_error *error)
{
    if (schema)
        TRY(export_schema(encoder_plan(scratch->transformer->encoder), schema, error));
    enum ctr_status status = array ? export_array(scratch, array, error) : CTR_OK;
    if (status != CTR_OK && schema)
        schema->release(schema);
    return status;
}
