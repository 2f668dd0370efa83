/* Opens a run's input files, for the sample and for each pass. It also adapts the thread pool to
 * the executor interface that the decoders use. */
#include "io/inputs.h"

#include "base/text/text.h"
#include "io/archive/expand.h"
#include "io/sniff.h"

/* A file that the sample opened and that cannot, or should not, be opened again. */
struct kept_reader {
    struct byte_reader *byte_reader;
    struct ctr_error *failure; /* instead, if it could not be opened */
};

struct input_copy {
    struct byte_reader *spooler; /* of a pipe, which it has copied to `spooled`; else NULL */
    struct plain_file spooled;
};

struct ticket {
    void (*work)(void *);
    void *argument;
    struct ctr_future *future;
};

static enum ctr_status run_ticket(void *thread_context, void *argument, struct ctr_error *error)
{
    (void)thread_context, (void)error;
    const struct ticket *ticket = argument;
    ticket->work(ticket->argument);
    return CTR_OK;
}

static void *start_work(void *pool, void (*work)(void *), void *argument)
{
    struct ctr_error unused;
    struct ticket *ticket = memory_zeroed(1, sizeof *ticket);
    if (ticket) {
        *ticket = (struct ticket){work, argument, NULL};
        if (ctr_pool_submit(pool, run_ticket, ticket, &ticket->future, &unused) == CTR_OK)
            return ticket;
    }
    memory_free(ticket);
    work(argument);
    return NULL;
}

static void wait_for_work(void *pool, void *context)
{
    (void)pool;
    struct ticket *ticket = context;
    if (ctr_future_wait(ticket->future, NULL) == CTR_CANCELLED)
        ticket->work(ticket->argument);
    ctr_future_release(ticket->future);
    memory_free(ticket);
}

/* Even empty text compresses to some bytes, so a compressed file of 0 bytes has lost its rows. The
 * exception is Hadoop's lz4, which has no header. */
static bool must_have_bytes(const char *path)
{
    return sniff_is_archive_name(path) ||
           (sniff_is_compressed_name(path) && !span_ends_with(span_of(path), SPAN(".lz4")));
}

static enum ctr_status refuse_zero_byte_archives(const struct file_list *list,
                                                 struct ctr_error *error)
{
    const struct input_file *first = NULL;
    size_t count = 0;
    for (const struct input_file *file = list->files; file < list->files + list->nfiles; file++) {
        if (!file->is_stream && !file->nbytes && must_have_bytes(file->path) && !count++)
            first = file;
    }
    if (!first)
        return CTR_OK;
    error_set(error, CTR_BAD_DATA, 0,
              "%s: a compressed file of 0 bytes was cut or never written (%s such file%s in all)",
              first->name, text_show_count(count).text, text_plural(count));
    return error_remedy(error, "copy it again; or, if it is meant to hold no row, leave it out");
}

enum ctr_status inputs_open(struct inputs *inputs, const struct ctr_reader_options *options,
                            struct ctr_pool *pool,
                            const struct input_format *(*find_binary_format)(struct span head),
                            struct ctr_error *error)
{
    struct file_list_options names = {options->paths,
                                      options->npaths,
                                      options->lists,
                                      options->nlists,
                                      options->lists_are_nul_separated,
                                      options->open_with != NULL};
    bool is_in_memory = inputs->list.hold != NULL;
    if (!is_in_memory)
        TRY(file_list_build(&inputs->list, &names, &options->listener, error));
    inputs->executor = (struct executor){start_work, wait_for_work, pool, ctr_pool_nthreads(pool)};
    inputs->byte_reader_options =
        (struct byte_reader_options){options->open_with, options->timeout_seconds,
                                     inputs->wakeup.read_fd, &inputs->executor, find_binary_format};
    if (options->open_with || is_in_memory)
        return CTR_OK;
    TRY(archives_expand(&inputs->archives, &inputs->list, options, &inputs->byte_reader_options,
                        error));
    return refuse_zero_byte_archives(&inputs->list, error);
}

bool inputs_can_be_read_again(const struct inputs *inputs)
{
    for (size_t i = 0; i < inputs->list.nfiles; i++)
        if (inputs->list.files[i].is_stream)
            return false;
    return true;
}

enum ctr_status inputs_fail_no_rows(const struct inputs *inputs, struct ctr_error *error)
{
    const struct file_list *list = &inputs->list;
    if (list->nfiles == 1)
        error_set(error, CTR_BAD_DATA, 0, "%s: there is no row", list->files[0].name);
    else
        error_set(error, CTR_BAD_DATA, 0, "there is no row in any of the %zu files", list->nfiles);
    return error_remedy(error, "check the job that wrote the input");
}

enum ctr_status inputs_open_for_sample(struct inputs *inputs, size_t index,
                                       struct byte_reader **byte_reader, struct ctr_error *error)
{
    assert(index < inputs->list.nfiles);
    const struct input_file *file = &inputs->list.files[index];
    /* A command could be run again, but it may be slow, or cost money. */
    bool is_kept = file->is_stream || inputs->byte_reader_options.open_with;
    /* To open the first file again would mean decompressing all that lies before it once more. */
    bool is_far = !index && file->member && file->member->catalog->kind == ARCHIVE_COMPRESSED_TAR;
    if (!is_kept && !is_far)
        return byte_reader_open(file, &inputs->byte_reader_options, byte_reader, error);
    if (!inputs->kept && !(inputs->kept = memory_zeroed(inputs->list.nfiles, sizeof *inputs->kept)))
        return FAIL_NO_MEMORY(error);
    struct kept_reader *kept = inputs->last_kept = &inputs->kept[index];
    assert(!kept->byte_reader);
    enum ctr_status status =
        byte_reader_open(file, &inputs->byte_reader_options, byte_reader, error);
    /* But a binary format may read all of the file to describe it, which is too much to record. */
    if (is_far && (status != CTR_OK || byte_reader_binary_format(*byte_reader)))
        return status;
    kept->byte_reader = *byte_reader;
    if (status == CTR_OK)
        byte_reader_record(*byte_reader);
    else if (!(kept->failure = arena_copy(&inputs->list.arena, error, sizeof *error)))
        return FAIL_NO_MEMORY(error);
    return status;
}

void inputs_end_sampling(struct inputs *inputs, struct byte_reader *byte_reader)
{
    if (byte_reader && inputs->last_kept && inputs->last_kept->byte_reader == byte_reader)
        byte_reader_replay(byte_reader);
    else
        byte_reader_close(byte_reader);
}

static enum ctr_status open_original(struct inputs *inputs, size_t index,
                                     struct byte_reader **byte_reader, struct ctr_error *error)
{
    struct kept_reader *kept = inputs->kept ? &inputs->kept[index] : NULL;
    if (kept && kept->failure) {
        *error = *kept->failure;
        return error->status;
    }
    if (!kept || !kept->byte_reader)
        return byte_reader_open(&inputs->list.files[index], &inputs->byte_reader_options,
                                byte_reader, error);
    *byte_reader = kept->byte_reader;
    kept->byte_reader = NULL;
    return CTR_OK;
}

enum ctr_status inputs_open_file(struct inputs *inputs, size_t index,
                                 struct byte_reader **byte_reader, struct ctr_error *error)
{
    const struct input_copy *copy = inputs->copies ? &inputs->copies[index] : NULL;
    if (copy && copy->spooler)
        return byte_reader_open_spooled(copy->spooler, &copy->spooled, byte_reader, error);
    return open_original(inputs, index, byte_reader, error);
}

enum ctr_status inputs_copy_pipes(struct inputs *inputs, const char *temp_dir,
                                  struct ctr_error *error)
{
    if (inputs->copies)
        return CTR_OK;
    if (!(inputs->copies = memory_zeroed(inputs->list.nfiles, sizeof *inputs->copies)))
        return FAIL_NO_MEMORY(error);
    for (size_t i = 0; i < inputs->list.nfiles; i++) {
        struct input_copy *copy = &inputs->copies[i];
        if (!inputs->list.files[i].is_stream || inputs->list.files[i].memory)
            continue;
        TRY(open_original(inputs, i, &copy->spooler, error));
        TRY(byte_reader_spool(copy->spooler, temp_dir, &copy->spooled, error));
    }
    return CTR_OK;
}

bool inputs_can_start_over(const struct inputs *inputs)
{
    for (size_t i = 0; i < inputs->list.nfiles; i++)
        if (inputs->list.files[i].is_stream && !(inputs->copies && inputs->copies[i].spooler))
            return false;
    return true;
}

void inputs_cancel(const struct inputs *inputs)
{
    if (inputs->has_begun)
        wakeup_signal(&inputs->wakeup);
}

static void close_kept(struct inputs *inputs)
{
    for (size_t i = 0; inputs->kept && i < inputs->list.nfiles; i++)
        byte_reader_close(inputs->kept[i].byte_reader);
    memory_free(inputs->kept);
    inputs->kept = inputs->last_kept = NULL;
}

enum ctr_status inputs_begin_pass(struct inputs *inputs, struct ctr_error *error)
{
    if (inputs->has_begun) {
        close_kept(inputs);
        TRY(wakeup_reset(&inputs->wakeup, error));
    }
    inputs->has_begun = true;
    return CTR_OK;
}

void inputs_free(struct inputs *inputs)
{
    close_kept(inputs);
    for (size_t i = 0; inputs->copies && i < inputs->list.nfiles; i++)
        byte_reader_close(inputs->copies[i].spooler);
    memory_free(inputs->copies);
    archives_free(&inputs->archives);
    wakeup_close(&inputs->wakeup);
    file_list_free(&inputs->list);
}
