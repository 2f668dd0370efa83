/* A thread that finds nothing to do leaves its leg behind. Whoever then frees a lane, or fills a
 * gap, looks again before leaving, so no leg is forgotten. */
#include "sync/relay.h"

#include <pthread.h>

#include "base/memory.h"

struct lane {
    uint64_t position;
    bool is_busy;
};

struct relay {
    struct relay_work work;
    pthread_mutex_t lock;
    struct leg *legs; /* by start */
    struct lane lanes[RELAY_MAX_LANES];
};

struct relay *relay_create(const struct relay_work *work)
{
    struct relay *relay = memory_zeroed(1, sizeof *relay);
    if (relay)
        *relay = (struct relay){.work = *work, .lock = PTHREAD_MUTEX_INITIALIZER};
    return relay;
}

/* Later legs are left to those who brought them, so that no call lasts for ever. */
static struct leg *find_work(const struct relay *relay, uint64_t own_start, size_t *lane)
{
    for (struct leg *leg = relay->legs; leg; leg = leg->next) {
        if (leg->start > own_start && !leg->is_left_behind)
            continue;
        for (*lane = 0; *lane < relay->work.nlanes; ++*lane)
            if (!relay->lanes[*lane].is_busy && relay->lanes[*lane].position == leg->start)
                return leg;
    }
    return NULL;
}

static struct leg **find_place(struct relay *relay, uint64_t start)
{
    struct leg **link = &relay->legs;
    while (*link && (*link)->start < start)
        link = &(*link)->next;
    return link;
}

void relay_bring(struct relay *relay, struct leg *leg)
{
    uint64_t own_start = leg->start;
    size_t lane;
    pthread_mutex_lock(&relay->lock);
    struct leg **link = find_place(relay, own_start);
    leg->next = *link;
    *link = leg;
    while ((leg = find_work(relay, own_start, &lane))) {
        relay->lanes[lane].is_busy = true;
        pthread_mutex_unlock(&relay->lock);
        relay->work.run(relay->work.context, lane, leg);
        pthread_mutex_lock(&relay->lock);
        relay->lanes[lane] = (struct lane){.position = leg->end};
        if (++leg->nlanes_done < relay->work.nlanes)
            continue;
        relay->legs = leg->next; /* every lane has passed all earlier legs, so this is the first */
        pthread_mutex_unlock(&relay->lock);
        relay->work.discard(relay->work.context, leg);
        pthread_mutex_lock(&relay->lock);
    }
    leg = *find_place(relay, own_start);
    if (leg && leg->start == own_start)
        leg->is_left_behind = true;
    pthread_mutex_unlock(&relay->lock);
}

void relay_destroy(struct relay *relay)
{
    if (!relay)
        return;
    while (relay->legs) {
        struct leg *leg = relay->legs;
        relay->legs = leg->next;
        relay->work.discard(relay->work.context, leg);
    }
    pthread_mutex_destroy(&relay->lock);
    memory_free(relay);
}
