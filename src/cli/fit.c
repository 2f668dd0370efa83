/* `ctrbatch fit`. */
#include "cli/commands.h"

enum ctr_status command_fit(struct settings *settings, struct ctr_error *error)
{
    (void)settings;
    return FAIL(error, CTR_BAD_USAGE, "fit is not built yet");
}
