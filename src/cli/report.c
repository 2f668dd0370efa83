/* The report holds nothing that varies between runs, such as times, so that reports can be
 * compared. */
#include "cli/report.h"

#include "base/json.h"
#include "cli/commands.h"
#include "cli/files.h"
#include "cli/messages.h"
#include "pipeline/shares.h"

static void append_count(struct buffer *json, const char *name, uint64_t count)
{
    buffer_printf(json, "  \"%s\": %llu,\n", name, (unsigned long long)count);
}

enum ctr_status report_watch(struct run *run, struct ctr_error *error)
{
    if (!run->settings->report_path)
        return CTR_OK;
    report_unwatch(run);
    return shares_create(&run->reader->setup, &run->writer.tally, error);
}

void report_unwatch(struct run *run)
{
    shares_free(shares_of(run->writer.tally));
    run->writer.tally = (struct tally){0};
}

/* With 15 digits, one row in a trillion still shows. */
static void append_share(struct buffer *json, const char *name, struct share share)
{
    if (share.whole)
        buffer_printf(json, ", \"%s\": %.15g", name, (double)share.part / (double)share.whole);
    else
        buffer_printf(json, ", \"%s\": null", name);
}

static void append_columns(struct buffer *json, const struct table *table,
                           const struct shares *shares)
{
    buffer_printf(json, "  \"columns\": [");
    for (size_t i = 0; i < table->ncolumns; i++) {
        const struct ctr_column *column = &table->columns[i];
        buffer_printf(json, "%s\n    {\"name\": ", i ? "," : "");
        json_append_string(json, span_of(column->name));
        buffer_printf(json, ", \"kind\": \"%s\", \"type\": \"%s\", ", kind_name(column->kind),
                      type_name(column->type));
        if (column->dim)
            buffer_printf(json, "\"dim\": %u, ", column->dim);
        if (column->id_offset)
            buffer_printf(json, "\"offset\": %llu, ", (unsigned long long)column->id_offset);
        if (column->table_size)
            buffer_printf(json, "\"table_size\": %llu", (unsigned long long)column->table_size);
        else
            buffer_printf(json, "\"table_size\": null");
        if (shares) {
            append_share(json, "missing_share", shares_missing(shares, i));
            append_share(json, "unknown_share", shares_unknown(shares, i));
        }
        buffer_append_byte(json, '}');
    }
    buffer_printf(json, "\n  ],\n");
}

static void append_inputs(struct buffer *json, const struct file_list *list)
{
    buffer_printf(json, "  \"inputs\": [");
    for (size_t i = 0; i < list->nfiles; i++) {
        buffer_printf(json, "%s\n    {\"path\": ", i ? "," : "");
        json_append_string(json, span_of(list->files[i].path));
        buffer_printf(json, "}");
    }
    buffer_printf(json, "\n  ],\n");
}

enum ctr_status report_write(const struct run *run, const struct output *output,
                             struct ctr_error *error)
{
    const struct settings *settings = run->settings;
    const struct setup *setup = &run->reader->setup;
    struct ctr_reader_counts counts = ctr_reader_counts(run->reader);
    struct buffer json = {0};
    if (!settings->report_path)
        return CTR_OK;
    buffer_printf(&json, "{\n  \"version\": \"" CTRBATCH_VERSION "\",\n  \"format\": \"%s\",\n",
                  ctr_reader_format(run->reader));
    append_count(&json, "rows_read", counts.rows_read);
    append_count(&json, "rows_written", output ? counts.rows_batched : 0);
    append_count(&json, "rows_rejected", counts.rows_rejected);
    append_count(&json, "rows_left_out", counts.rows_left_out + (output ? 0 : counts.rows_batched));
    append_count(&json, "rows_padded", 0);
    append_count(&json, "values_dropped", counts.values_dropped);
    append_count(&json, "batches", output ? counts.batches : 0);
    append_columns(&json, &setup->plan.table, shares_of(run->writer.tally));
    append_inputs(&json, &setup->inputs.list);
    buffer_printf(&json, "  \"outputs\": [");
    const char *path;
    uint64_t nbytes;
    for (size_t i = 0; output && (path = output_path_at(output, i, &nbytes)); i++) {
        buffer_printf(&json, "%s\n    {\"path\": ", i ? "," : "");
        json_append_string(&json, span_of(path));
        buffer_printf(&json, ", \"rows\": %llu, \"batches\": %llu, \"bytes\": %llu}",
                      (unsigned long long)counts.rows_batched, (unsigned long long)counts.batches,
                      (unsigned long long)nbytes);
    }
    buffer_printf(&json, "\n  ]\n}\n");
    return files_write_text(settings->report_path, settings->output.force, &json, error);
}

/* Of the three stages that can hold the others up, the one that was busy for most of the time. */
static void tell_limit(const struct run *run, double seconds)
{
    const struct ctr_reader *reader = run->reader;
    size_t nworkers = ctr_pool_nthreads(reader->pool);
    double parsing = 0, input = reader->feeder.reading_seconds,
           consumer = run->writer.writing_seconds;
    for (size_t i = 0; i < nworkers; i++)
        parsing += ctr_pool_thread_status(reader->pool, i).busy_seconds / (double)nworkers;
    const char *limit = consumer > MAX(input, parsing) ? "the consumer"
                        : input > parsing              ? "input"
                                                       : "parsing";
    listener_tell(&messages, CTR_LEVEL_NOTE,
                  "the limit was %s (busy: input %.0f%%, parsing %.0f%% of %zu thread%s with %s, "
                  "consumer %.0f%%)",
                  limit, 100 * input / seconds, 100 * parsing / seconds, nworkers,
                  text_plural(nworkers), reader->setup.parse.isa->name, 100 * consumer / seconds);
}

void report_summary(const struct run *run)
{
    struct ctr_reader_counts counts = ctr_reader_counts(run->reader);
    double seconds = MAX(messages_seconds(), 1e-6), megabytes = (double)counts.text_nbytes / 1e6;
    struct buffer line = {0};
    run_describe(run->reader, &line);
    buffer_printf(&line, ": %s row%s in %s batch%s", text_show_count(counts.rows_batched).text,
                  text_plural(counts.rows_batched), text_show_count(counts.batches).text,
                  counts.batches == 1 ? "" : "es");
    if (counts.rows_rejected)
        buffer_printf(&line, ", %s rejected", text_show_count(counts.rows_rejected).text);
    if (counts.rows_left_out)
        buffer_printf(&line, ", %s left out", text_show_count(counts.rows_left_out).text);
    if (run->settings->reader.nreplays)
        buffer_printf(&line, "; %.2f s, %.0f batches/s", seconds, (double)counts.batches / seconds);
    else
        buffer_printf(&line, "; %.2f s, %.0f MB/s", seconds, megabytes / seconds);
    listener_tell(&messages, CTR_LEVEL_NOTE, "%s", buffer_string(&line));
    buffer_free(&line);
    if (run->settings->is_verbose)
        tell_limit(run, seconds);
}
