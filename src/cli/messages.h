/* All that goes to stderr: errors, warnings, notes and the progress bar. Any thread may call these.
 */
#ifndef CLI_MESSAGES_H
#define CLI_MESSAGES_H

#include "options/options.h"

/* Before any thread starts. */
void messages_begin(const struct settings *settings);

/* For a reader's listener. -q drops notes. */
void messages_hear(void *context, enum ctr_level level, const char *line);
extern const struct ctr_listener messages;

void messages_print_error(const struct ctr_error *error);

/* An error's lines, indented, as they are printed. */
void messages_append_error(const struct ctr_error *error, const char *indent, struct buffer *out);

/* `total_nbytes` is 0 if it is not known. Does nothing where no progress is shown. */
void messages_show_progress(const char *doing, uint64_t nbytes, uint64_t total_nbytes,
                            uint64_t nrows);
void messages_erase_progress(void);
bool messages_has_progress(void);

/* Since messages_begin. */
double messages_seconds(void);

/* Of the terminal at `fd`; else COLUMNS, else `otherwise`. */
size_t messages_width(int fd, size_t otherwise);

#endif
