/* The side tables of --join. Each is an input of its own, read by the engine's pool: once in full
 * to infer its columns, and once more for each plan that needs its rows. */
#ifndef ENGINE_EVENTS_SIDES_H
#define ENGINE_EVENTS_SIDES_H

#include "engine/engine.h"

/* Lists their files. Close them whether or not this succeeds. */
CTR_MUST_USE enum ctr_status sides_open(struct engine *engine, struct ctr_error *error);

/* Before the log is sampled: gives each join its profile and its key. */
CTR_MUST_USE enum ctr_status sides_profile(struct engine *engine, struct ctr_error *error);

/* Between passes: loads their rows, unless that has been done for the present plan. */
CTR_MUST_USE enum ctr_status sides_load(struct engine *engine, struct ctr_error *error);

/* As engine_retire: only the tables and their profiles stay. The tables are then shared with
 * other processes. */
void sides_retire(struct engine *engine);
void sides_close(struct engine *engine);

#endif
