/* `ctrbatch stats`. */
#include "cli/commands.h"

enum ctr_status command_stats(struct settings *settings, struct ctr_error *error)
{
    (void)settings;
    return FAIL(error, CTR_BAD_USAGE, "stats is not built yet");
}
