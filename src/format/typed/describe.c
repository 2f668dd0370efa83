/* Describing typed input. Schemas change as a table ages, so they are read from files all along
 * the list. Rows are sampled, from the first files, only if the schemas do not settle the columns.
 */
#include "format/typed/source.h"

enum { SAMPLE_MAX_ROWS = 10000, SAMPLE_MAX_FILES = 1000, MAX_SCHEMAS = 256 };

struct sample {
    struct description *description;
    struct parse_setup setup;
    struct profiler profiler;

    /* The file that is open, and its newest segment. */
    struct file_range range;
    struct file_scan scan;
    struct segment segment;
    bool has_segment;
    bool is_whole; /* no row so far was passed over */
};

static const struct source_type *source_of(const struct sample *sample)
{
    return sample->setup.dialect->format->source;
}

static void drop_segment(struct segment *segment)
{
    shared_input_release(segment->shared);
    hold_release(segment->hold);
    segment->shared = NULL;
    segment->hold = NULL;
}

static enum ctr_status next_segment(struct sample *sample, struct ctr_error *error)
{
    struct segment *segment = &sample->segment;
    drop_segment(segment);
    *segment = (struct segment){sample->scan.file_name, sample->range.file_index,
                                .block.storage = segment->block.storage};
    enum ctr_status status = source_of(sample)->next_segment(&sample->scan, segment, error);
    sample->has_segment = status == CTR_OK;
    return status == CTR_CLOSED ? CTR_OK : status;
}

static enum ctr_status begin_file(struct sample *sample, size_t index, struct byte_reader *reader,
                                  struct ctr_error *error)
{
    sample->range = (struct file_range){.file_index = index, .has_middle = true};
    sample->scan = (struct file_scan){
        &sample->setup, sample->description->inputs->list.files[index].name, &sample->range,
        .reader.byte_reader = reader, .own = memory_zeroed(1, source_of(sample)->scan_nbytes)};
    sample->has_segment = false;
    if (!sample->scan.own)
        return FAIL_NO_MEMORY(error);
    if (byte_reader_binary_format(reader) != sample->setup.dialect->format)
        return FAIL(error, CTR_BAD_DATA, "it is of another format");
    return next_segment(sample, error);
}

/* Returns its byte reader. */
static struct byte_reader *end_file(struct sample *sample)
{
    struct byte_reader *reader = sample->scan.reader.byte_reader;
    drop_segment(&sample->segment);
    block_free(&sample->segment.block);
    if (sample->scan.own)
        source_of(sample)->end_scan(&sample->scan);
    memory_free(sample->scan.own);
    block_reader_free(&sample->scan.reader);
    sample->scan = (struct file_scan){0};
    sample->has_segment = false;
    return reader;
}

/* A broken file is left for the pass, which reports it in its place among the rows. */
static enum ctr_status unless_damage(enum ctr_status status)
{
    return status == CTR_BAD_DATA ? CTR_OK : status;
}

/* Only from files that cost little to open twice. */
static enum ctr_status read_schema(const struct sample *sample, size_t index,
                                   struct ctr_error *error)
{
    const struct inputs *inputs = sample->description->inputs;
    struct sample other = {sample->description, sample->setup, .is_whole = false};
    struct byte_reader *reader;
    struct plain_file plain;
    const struct input_file *file = &inputs->list.files[index];
    if (file->is_stream || file->archive_path || inputs->byte_reader_options.open_with)
        return CTR_OK;
    enum ctr_status status = byte_reader_open(file, &inputs->byte_reader_options, &reader, error);
    other.setup.needs_only_header = true;
    if (status == CTR_OK && byte_reader_as_plain_file(reader, &plain))
        status = begin_file(&other, index, reader, error);
    end_file(&other);
    byte_reader_close(reader);
    return unless_damage(status);
}

static enum ctr_status read_schemas(const struct sample *sample, struct ctr_error *error)
{
    size_t first = sample->description->file_index;
    size_t nothers = sample->description->inputs->list.nfiles - first - 1;
    size_t count = MIN(nothers, MAX_SCHEMAS);
    for (size_t i = 1; i <= count; i++)
        TRY(read_schema(sample, first + nothers * i / count, error));
    return CTR_OK;
}

static enum ctr_status enter_schemas(struct sample *sample, struct ctr_error *error)
{
    const struct buffer *headers = &sample->description->headers->headers;
    profiler_free(&sample->profiler);
    for (size_t i = 0; i < BUFFER_COUNT(headers, const struct header *); i++)
        TRY(profiler_begin(&sample->profiler, sample->setup.dialect,
                           BUFFER_ITEMS(headers, const struct header *)[i], error));
    return CTR_OK;
}

static enum ctr_status sample_file(struct sample *sample, struct ctr_error *error)
{
    while (sample->has_segment) {
        TRY(profiler_begin(&sample->profiler, sample->setup.dialect, sample->segment.header,
                           error));
        TRY(typed_sample(sample->setup.dialect->format->source, sample->description,
                         &sample->segment, SAMPLE_MAX_ROWS, &sample->profiler, error));
        if (sample->profiler.profile.nrows == SAMPLE_MAX_ROWS)
            break;
        TRY(next_segment(sample, error));
    }
    return CTR_OK;
}

static enum ctr_status sample_rows(struct sample *sample, struct ctr_error *error)
{
    struct inputs *inputs = sample->description->inputs;
    struct profile *profile = &sample->profiler.profile;
    size_t index = sample->description->file_index;
    size_t end = MIN(inputs->list.nfiles, index + SAMPLE_MAX_FILES);
    for (enum ctr_status status = CTR_OK;;) {
        if (status == CTR_OK)
            status = sample_file(sample, error);
        sample->is_whole &= status == CTR_OK && profile->nrows < SAMPLE_MAX_ROWS;
        TRY(unless_damage(status));
        if (profile->nrows == SAMPLE_MAX_ROWS || ++index == end)
            break;
        struct byte_reader *reader;
        inputs_end_sampling(inputs, end_file(sample));
        status = inputs_open_for_sample(inputs, index, &reader, error);
        if (status == CTR_OK)
            status = begin_file(sample, index, reader, error);
    }
    profile->is_complete = sample->is_whole && index == inputs->list.nfiles;
    return CTR_OK;
}

static enum ctr_status describe(struct sample *sample, struct byte_reader *first,
                                struct ctr_error *error)
{
    struct description *description = sample->description;
    bool is_enough = false;
    enum ctr_status status = begin_file(sample, description->file_index, first, error);
    sample->is_whole = status == CTR_OK;
    TRY(description->headers->first ? unless_damage(status) : status);
    TRY(read_schemas(sample, error));
    TRY(enter_schemas(sample, error));
    /* A rule may fail only because the kind of a string is not known yet. */
    status = description->use_profile(description->context, &sample->profiler.profile, &is_enough,
                                      error);
    if (status == CTR_OK ? is_enough : status != CTR_BAD_USAGE)
        return status;
    TRY(enter_schemas(sample, error));
    TRY(sample_rows(sample, error));
    return description->use_profile(description->context, &sample->profiler.profile, &is_enough,
                                    error);
}

enum ctr_status typed_describe(struct description *description, struct byte_reader *first,
                               struct ctr_error *error)
{
    struct sample sample = {description, .setup = {.dialect = description->dialect,
                                                   .headers = description->headers,
                                                   .block_nbytes = 256 * KIB,
                                                   .temp_dir = description->options->temp_dir}};
    enum ctr_status status = describe(&sample, first, error);
    inputs_end_sampling(description->inputs, end_file(&sample));
    profiler_free(&sample.profiler);
    return status;
}
