/* Starting writes on the lanes' threads, and giving their tasks back to the pass. */
#include "engine/consumers/write_lanes.h"

static enum ctr_status run_write(void *thread_context, void *argument, struct ctr_error *error)
{
    (void)thread_context;
    const struct write_lane *lane = argument;
    return output_write(lane->output, lane->task->encoded, error);
}

enum ctr_status write_lanes_await(struct write_lanes *lanes, size_t number, struct ctr_error *error)
{
    struct write_lane *lane = &lanes->lanes[number % MAX(lanes->count, 1)];
    enum ctr_status status = lane->future ? ctr_future_wait(lane->future, error) : CTR_OK;
    ctr_future_release(lane->future);
    if (lane->task)
        dispatch_recycle(&lanes->pass->sequencer.dispatch, lane->task);
    *lane = (struct write_lane){0};
    return status;
}

enum ctr_status write_lanes_start(struct write_lanes *lanes, size_t number, struct output *output,
                                  struct ctr_error *error)
{
    struct write_lane *lane = &lanes->lanes[number % lanes->count];
    TRY(write_lanes_await(lanes, number, error));
    if (!lanes->threads)
        TRY(ctr_pool_create(&(struct ctr_pool_options){.name = "output", .nthreads = lanes->count},
                            &lanes->threads, error));
    *lane = (struct write_lane){output, pass_take_current(lanes->pass), NULL};
    return ctr_pool_submit(lanes->threads, run_write, lane, &lane->future, error);
}

enum ctr_status write_lanes_end(struct write_lanes *lanes, enum ctr_status status,
                                struct ctr_error *error)
{
    struct ctr_error later; /* the first failure is the one to report */
    for (size_t i = 0; i < lanes->count; i++) {
        enum ctr_status own = write_lanes_await(lanes, i, status == CTR_OK ? error : &later);
        status = status == CTR_OK ? own : status;
    }
    ctr_pool_destroy(lanes->threads);
    *lanes = (struct write_lanes){lanes->pass, .count = 0};
    return status;
}
