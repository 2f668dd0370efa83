/* Only here are errors printed and the exit status chosen. */
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/messages.h"
#include "cli/signals.h"

/* If stdout is closed, the next file opened would take its place, and be written to. Opening the
 * null device the wrong way round holds the place, and makes any use of it fail. */
static void hold_standard_descriptors(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0 &&
            open("/dev/null", fd == STDIN_FILENO ? O_WRONLY : O_RDONLY) < 0)
            _exit(CTR_SYSTEM);
}

static enum ctr_status run(struct settings *settings, char **argv, struct ctr_error *error)
{
    static enum ctr_status (*const commands[NCOMMANDS])(struct settings *, struct ctr_error *) = {
        [COMMAND_CONVERT] = command_convert, [COMMAND_HEAD] = command_head,
        [COMMAND_SCHEMA] = command_schema,   [COMMAND_CHECK] = command_check,
        [COMMAND_STATS] = command_stats,     [COMMAND_FIT] = command_fit,
    };
    if (settings->wants_help)
        return command_help(argv[1], error);
    if (settings->wants_version)
        return command_version(error);
    messages_begin(settings);
    settings->reader.listener = messages;
    enum ctr_status status = signals_begin(error);
    if (status == CTR_OK)
        status = commands[settings->command](settings, error);
    signals_end();
    messages_erase_progress();
    return status;
}

int main(int argc, char **argv)
{
    struct settings settings = {0};
    struct ctr_error error = {0};
    hold_standard_descriptors();
    enum ctr_status status = settings_parse(&settings, argc, argv, &error);
    if (status == CTR_OK)
        status = run(&settings, argv, &error);
    settings_free(&settings);
    if (status == CTR_SYSTEM && error.system_code == EPIPE)
        signals_end_by_closed_pipe();
    if (status != CTR_OK)
        messages_print_error(&error);
    return (int)MIN(status, CTR_SYSTEM);
}
