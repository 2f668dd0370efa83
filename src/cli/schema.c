/* `ctrbatch schema`. */
#include "cli/commands.h"
#include "cli/files.h"
#include "cli/messages.h"
#include "cli/run.h"
#include "fit/folder.h"
#include "schema/presets.h"

static enum ctr_status print_schema(struct run *run, struct ctr_error *error)
{
    const struct output_options *output = &run->settings->output;
    TRY(run_open(run, error));
    TRY(sink_check(output->path, output->force, error));
    TRY(reader_scan(run->reader, &(struct scan_watcher){run_show_scan, run->reader}, error));
    const struct setup *setup = &run->reader->setup;

    struct buffer text = {0};
    messages_erase_progress();
    if (setup->census.nbad_rows)
        listener_tell(
            &messages, CTR_LEVEL_WARNING,
            "rows that could not be read, and so did not count: %s; ctrbatch check shows them",
            text_show_count(setup->census.nbad_rows).text);
    buffer_printf(&text, "# ");
    run_describe(run->reader, &text);
    buffer_append_byte(&text, '\n');
    setup_print_schema(setup, SCHEMA_TO_SHOW, &text);
    return files_write_text(output->path, output->force, &text, error);
}

static enum ctr_status read_fitted_schema(const char *path, struct buffer *text,
                                          struct ctr_error *error)
{
    struct fitted fitted = {0};
    enum ctr_status status = folder_load(&fitted, path, error);
    if (status == CTR_OK)
        status = folder_read_rules(&fitted, true, text, error);
    fitted_free(&fitted);
    return status;
}

static enum ctr_status print_given(const struct settings *settings, struct ctr_error *error)
{
    const struct ctr_reader_options *options = &settings->reader;
    struct buffer text = {0};
    if (options->nrules || options->modulus || options->slots || options->labels ||
        options->has_no_label || options->id_type || options->fill_empty || options->schema_path ||
        (options->preset && options->fitted_path)) {
        error_set(error, CTR_BAD_USAGE, 0, "with no input, a %s is printed as it is",
                  options->preset ? "preset" : "fitted schema");
        return error_remedy(error,
                            "to see it with other column options, name a file, or - for stdin");
    }
    enum ctr_status status = options->preset
                                 ? preset_text(options->preset, &text, error)
                                 : read_fitted_schema(options->fitted_path, &text, error);
    if (status == CTR_OK)
        return files_write_text(settings->output.path, settings->output.force, &text, error);
    buffer_free(&text);
    return status;
}

enum ctr_status command_schema(struct settings *settings, struct ctr_error *error)
{
    const struct ctr_reader_options *options = &settings->reader;
    if ((options->preset || options->fitted_path) && !options->npaths && !options->nlists)
        return print_given(settings, error);
    struct run run = {.settings = settings};
    enum ctr_status status = print_schema(&run, error);
    run_close(&run);
    return status;
}
