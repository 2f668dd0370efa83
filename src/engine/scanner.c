/* A scanner's thread, and the collecting end of its channel. */
#include "engine/scanner.h"

#include "base/system/clock.h"
#include "format/kept_blocks.h"

static void empty_task(void *task)
{
    block_free(&((struct decode_task *)task)->segment.block);
    buffer_free(&((struct decode_task *)task)->segment.parts);
}

void scanner_release(struct decode_task *task)
{
    struct scanner *scanner = task->scanner;
    task_join(task->future);
    ctr_future_release(task->future);
    if (scanner->scan_spec.work.release)
        scanner->scan_spec.work.release(scanner->scan_spec.work.context, task);
    shared_input_release(task->segment.shared);
    hold_release(task->segment.hold);
    free_list_give(&scanner->free_tasks, task);
}

static void discard_task(void *context, void *task)
{
    (void)context;
    scanner_release(task);
}

static struct decode_task *new_task(struct scanner *scanner, const struct file_scan *scan)
{
    struct decode_task *task = free_list_take(&scanner->free_tasks);
    if (!task)
        return NULL;
    task->scanner = scanner;
    task->file_range = scan->file_range;
    task->segment = (struct segment){scan->file_name, scan->file_range->file_index,
                                     .block.storage = task->segment.block.storage,
                                     .parts = task->segment.parts};
    buffer_clear(&task->segment.parts);
    task->first = task->last = NULL;
    task->future = NULL;
    return task;
}

static enum ctr_status run_task(void *worker, void *argument, struct ctr_error *error)
{
    struct decode_task *task = argument;
    const struct block_work *work = &task->scanner->scan_spec.work;
    return work->run(work->context, worker, task, error);
}

/* On failure too, the decode task is gone. */
static enum ctr_status put_task(struct decode_task *task, struct ctr_error *error)
{
    struct ctr_channel *tasks = task->scanner->tasks;
    enum ctr_status status = ctr_channel_put(tasks, task);
    if (status == CTR_OK)
        return CTR_OK;
    scanner_release(task);
    return ctr_channel_explain(tasks, status, error);
}

/* Sets `*to_keep` if the pass after this one should be spared reading the file. */
static enum ctr_status open_file(struct scanner *scanner, struct file_scan *scan,
                                 struct kept_file **to_keep, struct ctr_error *error)
{
    const struct input_format *format = scan->setup->dialect->format;
    size_t index = scan->file_range->file_index;
    const struct input_file *file = &scanner->inputs->list.files[index];
    if ((scan->kept = kept_file_take(scan->setup->kept, index)))
        return CTR_OK;
    TRY(inputs_open_file(scanner->inputs, index, &scan->reader.byte_reader, error));
    const struct input_format *found = byte_reader_binary_format(scan->reader.byte_reader);
    if (found && found != format) {
        error_set(error, CTR_BAD_DATA, 0, "%s: this is %s, and the first file is %s",
                  scan->file_name, found->title, format->name);
        return error_remedy(error, "convert each format in a run of its own");
    }
    /* A plain file, or the copy of a pipe, is quick to read again. */
    if (format->source->can_keep_blocks && !file->is_stream && !scan->resume_offset &&
        !byte_reader_as_plain_file(scan->reader.byte_reader, &(struct plain_file){0}))
        *to_keep = kept_file_begin(scan->setup->kept, index, file->nbytes);
    return CTR_OK;
}

/* CTR_CLOSED at the end of the file, or of the pass. */
static enum ctr_status send_segments(struct scanner *scanner, struct file_scan *scan,
                                     struct ctr_error *error)
{
    const struct input_format *format = scan->setup->dialect->format;
    struct kept_file *to_keep = NULL;
    TRY(open_file(scanner, scan, &to_keep, error));
    for (;;) {
        struct decode_task *task = new_task(scanner, scan);
        if (!task)
            return FAIL_NO_MEMORY(error);
        double start = clock_seconds();
        enum ctr_status status = format->source->next_segment(scan, &task->segment, error);
        scanner->reading_seconds = scanner->reading_seconds + (clock_seconds() - start);
        if (to_keep && status == CTR_CLOSED)
            kept_file_end(to_keep);
        if (to_keep && status == CTR_OK)
            status = kept_file_add(to_keep, &task->segment, error);
        if (status == CTR_OK)
            status = ctr_pool_submit(scanner->pool, run_task, task, &task->future, error);
        if (status != CTR_OK) {
            scanner_release(task);
            return status;
        }
        TRY(put_task(task, error));
    }
}

/* A failure to read goes into the channel as a task of its own, so that it is reported after the
 * rows before it. CTR_CLOSED when the other files need not be read. */
static enum ctr_status scan_file(struct scanner *scanner, const struct file_range *file_range,
                                 struct ctr_error *error)
{
    struct scan_spec *scan_spec = &scanner->scan_spec;
    const struct source_type *source = scan_spec->parse->dialect->format->source;
    struct file_scan scan = {scan_spec->parse,
                             scanner->inputs->list.files[file_range->file_index].name,
                             file_range,
                             .turns = &scan_spec->turns,
                             .may_go_back = scan_spec->may_go_back,
                             .resume_offset =
                                 file_range == scan_spec->ranges ? scan_spec->taken_nbytes : 0,
                             .own = memory_zeroed(1, source->scan_nbytes)};
    if (!scan.own)
        return FAIL_NO_MEMORY(error);
    enum ctr_status status = send_segments(scanner, &scan, error);
    if (scan.kept)
        kept_file_drop(scan.kept);
    source->end_scan(&scan);
    memory_free(scan.own);
    byte_reader_close(scan.reader.byte_reader);
    block_reader_free(&scan.reader);
    if (status > CTR_SYSTEM)
        return status == CTR_CLOSED ? CTR_OK : status;
    struct decode_task *task = new_task(scanner, &scan);
    if (!task)
        return status;
    task->error = *error;
    TRY(put_task(task, error));
    return scan_spec->work.goes_past_failures ? CTR_OK : CTR_CLOSED;
}

static enum ctr_status scan_files(void *thread_context, void *argument, struct ctr_error *error)
{
    (void)thread_context;
    struct scanner *scanner = argument;
    enum ctr_status status = CTR_OK;
    for (size_t i = 0; status == CTR_OK && i < scanner->scan_spec.nranges; i++)
        status = ctr_channel_is_closed(scanner->tasks)
                     ? CTR_CLOSED
                     : scan_file(scanner, &scanner->scan_spec.ranges[i], error);
    ctr_channel_close(scanner->tasks);
    return status == CTR_CLOSED ? CTR_OK : status;
}

enum ctr_status scanner_open(struct scanner *scanner, struct inputs *inputs, struct ctr_pool *pool,
                             struct ctr_error *error)
{
    scanner->inputs = inputs;
    scanner->pool = pool;

    struct ctr_channel_options options = {.capacity = scanner_usual_ntasks(ctr_pool_nthreads(pool)),
                                          .discard = discard_task};
    TRY(free_list_open(&scanner->free_tasks, sizeof(struct decode_task), empty_task, error));
    TRY(ctr_channel_create(&options, &scanner->tasks, error));
    return stage_create("scanner", &scanner->thread, error);
}

enum ctr_status scanner_start(struct scanner *scanner, const struct scan_spec *scan_spec,
                              struct ctr_error *error)
{
    assert(!scanner->first_task);
    ctr_future_release(scanner->future);
    scanner->future = NULL;
    enum ctr_status status = ctr_channel_reopen(scanner->tasks);
    if (status != CTR_OK)
        return ctr_channel_explain(scanner->tasks, status, error);
    scanner->scan_spec = *scan_spec;
    return ctr_pool_submit(scanner->thread, scan_files, scanner, &scanner->future, error);
}

void scanner_await_first(struct scanner *scanner)
{
    void *item = NULL;
    if (!scanner->first_task && ctr_channel_get(scanner->tasks, &item) == CTR_OK)
        scanner->first_task = item;
}

/* A segment ended inside a record, such as a quoted cell with a line break, so the later ones
 * were cut in the wrong places. This drops them, and scans again from the start of that record. */
static enum ctr_status go_back(struct scanner *scanner, const struct decode_task *task,
                               struct ctr_error *error)
{
    ctr_channel_close(scanner->tasks);
    task_join(scanner->future);
    scanner_drain(scanner);
    struct scan_spec scan_spec = scanner->scan_spec;
    scan_spec.nranges -= (size_t)(task->file_range - scan_spec.ranges);
    scan_spec.ranges = task->file_range;
    scan_spec.taken_nbytes = task->segment.unfinished_offset;
    return scanner_start(scanner, &scan_spec, error);
}

enum ctr_status scanner_next(struct scanner *scanner, struct decode_task **task,
                             struct ctr_error *error)
{
    scanner_await_first(scanner);
    *task = scanner->first_task;
    scanner->first_task = NULL;
    if (!*task) {
        TRY(ctr_future_wait(scanner->future, error));
        return CTR_CLOSED;
    }
    if (!(*task)->future) {
        *error = (*task)->error;
        return error->status;
    }
    TRY(ctr_future_wait((*task)->future, error));
    return (*task)->segment.unfinished_offset ? go_back(scanner, *task, error) : CTR_OK;
}

void scanner_interrupt(struct scanner *scanner)
{
    ctr_channel_close(scanner->tasks);
    inputs_cancel(scanner->inputs);
}

void scanner_stop(struct scanner *scanner)
{
    if (!scanner->future)
        return;
    scanner_interrupt(scanner);
    task_join(scanner->future);
}

void scanner_drain(struct scanner *scanner)
{
    if (scanner->first_task)
        scanner_release(scanner->first_task);
    scanner->first_task = NULL;
    if (scanner->tasks)
        ctr_channel_clear(scanner->tasks);
}

void scanner_close(struct scanner *scanner)
{
    scanner_stop(scanner);
    ctr_future_release(scanner->future);
    ctr_pool_destroy(scanner->thread);
    ctr_channel_destroy(scanner->tasks);
    free_list_close(&scanner->free_tasks);
}
