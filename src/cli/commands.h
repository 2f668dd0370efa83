/* The commands. Each returns the exit status, and leaves printing an error to main. */
#ifndef CLI_COMMANDS_H
#define CLI_COMMANDS_H

#include "base/version.h"
#include "options/options.h"

enum ctr_status command_convert(struct settings *settings, struct ctr_error *error);
enum ctr_status command_head(struct settings *settings, struct ctr_error *error);
enum ctr_status command_schema(struct settings *settings, struct ctr_error *error);
enum ctr_status command_check(struct settings *settings, struct ctr_error *error);
enum ctr_status command_stats(struct settings *settings, struct ctr_error *error);
enum ctr_status command_fit(struct settings *settings, struct ctr_error *error);
/* Of the command that the first argument names; if it names none, an overview. */
enum ctr_status command_help(const char *first_argument, struct ctr_error *error);
enum ctr_status command_version(struct ctr_error *error);

#endif
