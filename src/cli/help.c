/* --help and --version. */
#include <stdio.h>

#include "cli/commands.h"
#include "cli/files.h"
#include "input/source.h"
#include "output/parquet.h"
#include "parse/parser.h"

static void append_options(struct buffer *out)
{
    static const char *const titles[NGROUPS] = {"Input",
                                                "Columns",
                                                "Pipeline",
                                                "Rows",
                                                "Output",
                                                "Fitting and statistics",
                                                "Errors and reports"};
    const struct cli_option *option;
    for (size_t i = 0; (option = cli_option_at(i)); i++) {
        char spelling[48];
        if (!i || option->group != cli_option_at(i - 1)->group)
            buffer_printf(out, "\n%s:\n", titles[option->group]);
        snprintf(spelling, sizeof spelling, "--%s %s", option->name,
                 option->argument ? option->argument : "");
        buffer_printf(out, "  %c%c%c %-18s %s\n", option->letter ? '-' : ' ',
                      option->letter ? option->letter : ' ', option->letter ? ',' : ' ', spelling,
                      option->help);
    }
}

static void append_formats(struct buffer *out)
{
    buffer_printf(out, "\nReads: ");
    for (size_t i = 0; format_at(i); i++)
        buffer_printf(out, " %s", format_at(i)->name);
    buffer_printf(out, "\nWrites:");
    for (size_t i = 0; output_format_at(i); i++)
        buffer_printf(out, " %s", output_format_name(output_format_at(i)));
}

enum ctr_status command_help(struct ctr_error *error)
{
    struct buffer out = {0};
    buffer_printf(&out,
                  "Usage: ctrbatch [COMMAND] [OPTION]... [FILE]...\n"
                  "Turn click-through-rate logs, plain, gzip or zstd, into training batches.\n"
                  "A FILE may be a folder, or - for stdin.\n"
                  "\n"
                  "Commands:\n"
                  "  convert   write batches (the default)\n"
                  "  head      show the format, the columns and the first rows\n"
                  "  schema    scan all input, and print rules that fix its columns\n"
                  "  check     read all input, and list its faults\n"
                  "  stats     describe each column, and what drifted\n"
                  "  fit       count vocabularies and scales into a folder, for --fitted\n");
    append_options(&out);
    append_formats(&out);
    buffer_printf(
        &out, "\n\n"
              "Examples:\n"
              "  ctrbatch head day_0.gz\n"
              "  ctrbatch day_0.gz -o day_0.arrow\n"
              "  ctrbatch -l today.list -s 6002,6003 -b 512 | python train.py\n"
              "\n"
              "Exit status: 0 done, 1 bad data, 2 bad usage, 3 input/output or system failure.\n"
              "See also ctrbatch(1), ctrbatch-formats(5) and ctrbatch-schema(5).\n");
    return files_write_text(NULL, false, &out, error);
}

enum ctr_status command_version(struct ctr_error *error)
{
    const struct isa *isa;
    char libraries[128];
    struct buffer out = {0};
    TRY(isa_choose(&isa, error));
    buffer_printf(&out,
                  "ctrbatch " CTRBATCH_VERSION "\nlibraries: %s, %s%s%s\ninstruction set: %s\n",
                  source_libraries(libraries, sizeof libraries), hash_library(),
                  *parquet_libraries() ? ", " : "", parquet_libraries(), isa->name);
    return files_write_text(NULL, false, &out, error);
}
