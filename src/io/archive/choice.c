/* Chooses an archive's members by the rules of a directory walk. Public data sets also ship with a
 * readme, and with training and test files side by side, so there are rules for those too. */
#include "io/archive/choice.h"

#include <stdlib.h>

#include "base/text/text.h"
#include "io/file_list.h"
#include "io/listing/lake_table.h"

enum { MAX_SHOWN_NAMES = 10 };

/* For printf's %.*s. */
#define SHOW(span) (int)(span).nbytes, (span).at

static struct chosen_member *chosen_at(const struct choice *choice, size_t index)
{
    return BUFFER_ITEMS(&choice->chosen, struct chosen_member) + index;
}

static size_t count_chosen(const struct choice *choice)
{
    return BUFFER_COUNT(&choice->chosen, struct chosen_member);
}

static struct span base_name(struct span path)
{
    const char *slash = memrchr(path.at, '/', path.nbytes);
    return slash ? span_between(slash + 1, span_end(path)) : path;
}

/* The rest of `name` below the directory `inner`, or a NULL span. */
static struct span below(struct span name, struct span inner)
{
    if (!inner.nbytes)
        return name;
    bool is_below =
        name.nbytes > inner.nbytes && name.at[inner.nbytes] == '/' && span_starts_with(name, inner);
    return is_below ? span_after(name, inner.nbytes + 1) : span_at(NULL, 0);
}

static bool is_hidden(struct span path)
{
    for (struct span part; span_next_piece(&path, '/', &part);)
        if (!file_list_is_visible(part))
            return true;
    return false;
}

static bool is_unfinished(struct span path)
{
    for (struct span part; span_next_piece(&path, '/', &part);)
        if (file_list_is_unfinished(part))
            return true;
    return false;
}

static bool is_document(struct span path)
{
    static const char *const endings[] = {".txt", ".md", ".rst", ".pdf", ".html", NULL};
    static const char *const stems[] = {"readme", "license", "licence", "copying"};
    struct span stem = text_without_ending(base_name(path), endings);
    for (size_t i = 0; i < COUNT_OF(stems); i++)
        if (text_equal_ignoring_case(stem, span_of(stems[i])))
            return true;
    return false;
}

/* Part by part, as a walk meets them. */
static int compare_paths(const void *left, const void *right)
{
    struct span a = ((const struct chosen_member *)left)->name, a_part;
    struct span b = ((const struct chosen_member *)right)->name, b_part;
    while (span_next_piece(&a, '/', &a_part) && span_next_piece(&b, '/', &b_part)) {
        int order = text_compare_naturally(a_part, b_part);
        if (order || !a.at || !b.at)
            return order ? order : !b.at - !a.at;
    }
    return 0;
}

/* Chooses all below `inner` that is not hidden. */
static enum ctr_status gather(struct choice *choice, const struct catalog *catalog,
                              struct span inner, struct ctr_error *error)
{
    buffer_clear(&choice->chosen);
    for (size_t i = 0; i < name_table_count(&catalog->names); i++) {
        struct chosen_member next = {name_table_at(&catalog->names, i), catalog_member(catalog, i)};
        struct span rest = below(next.name, inner);
        if (rest.at && !is_hidden(rest))
            buffer_append(&choice->chosen, &next, sizeof next);
    }
    if (count_chosen(choice))
        qsort(choice->chosen.bytes, count_chosen(choice), sizeof(struct chosen_member),
              compare_paths);
    return buffer_check(&choice->chosen, error);
}

/* As "a.txt, b.txt and 3 more". */
static const char *show_chosen(const struct choice *choice, struct buffer *text)
{
    size_t count = count_chosen(choice), nshown = 0;
    for (; nshown < MIN(count, MAX_SHOWN_NAMES) && text->nbytes < 500; nshown++)
        buffer_printf(text, "%s%.*s", nshown ? ", " : "", SHOW(chosen_at(choice, nshown)->name));
    if (nshown < count)
        buffer_printf(text, " and %s more", text_show_count(count - nshown).text);
    return buffer_string(text);
}

static enum ctr_status fail_nothing(struct choice *choice, const struct catalog *catalog,
                                    struct span inner, struct ctr_error *error)
{
    bool exists = !inner.nbytes;
    for (size_t i = 0; i < name_table_count(&catalog->names); i++)
        exists |= below(name_table_at(&catalog->names, i), inner).at != NULL;
    if (exists) {
        error_set(error, CTR_BAD_USAGE, 0, "%s%s%.*s: this %s holds no input file", catalog->path,
                  inner.nbytes ? "/" : "", SHOW(inner), inner.nbytes ? "directory" : "archive");
        return error_remedy(error, "a readme, an unfinished copy, or a name that begins with \".\" "
                                   "or \"_\" is read only if named itself, as ARCHIVE/MEMBER");
    }
    struct buffer names = {0};
    TRY(gather(choice, catalog, SPAN(""), error));
    error_set(error, CTR_SYSTEM, ENOENT, "%s/%.*s", catalog->path, SHOW(inner));
    error_remedy(error, "the archive holds %s",
                 count_chosen(choice) ? show_chosen(choice, &names) : "no input file");
    if (names.failed)
        error_set_no_memory(error);
    buffer_free(&names);
    return CTR_SYSTEM;
}

/* ---- Members that are not one data set ---- */

enum role { ROLE_NONE, ROLE_TRAINING, ROLE_HELD_OUT, NROLES };

static bool is_letter(char byte)
{
    return text_lower(byte) >= 'a' && text_lower(byte) <= 'z';
}

static bool begins_with(struct span word, struct span start)
{
    return text_equal_ignoring_case(span_at(word.at, MIN(word.nbytes, start.nbytes)), start);
}

/* By the last word of `path` that names one. Sets `*end` to the end of that file or directory. */
static enum role role_of(struct span path, const char **end)
{
    enum role role = ROLE_NONE;
    for (const char *at = path.at; at < span_end(path); at++) {
        struct span word = span_at(at, 0);
        for (; at < span_end(path) && is_letter(*at); at++)
            word.nbytes++;
        bool is_held_out = begins_with(word, SPAN("test")) || begins_with(word, SPAN("valid")) ||
                           begins_with(word, SPAN("eval")) ||
                           text_equal_ignoring_case(word, SPAN("val"));
        if (is_held_out || begins_with(word, SPAN("train"))) {
            const char *slash = span_find(span_between(at, span_end(path)), '/');
            *end = slash ? slash : span_end(path);
            role = is_held_out ? ROLE_HELD_OUT : ROLE_TRAINING;
        }
    }
    return role;
}

/* Reading both would leak test rows into training, or take unlabelled rows for labelled ones. */
static enum ctr_status refuse_splits(const struct choice *choice, const struct catalog *catalog,
                                     struct span inner, struct ctr_error *error)
{
    struct span first[NROLES] = {0};
    for (size_t i = count_chosen(choice); i-- > 0;) {
        struct span name = chosen_at(choice, i)->name;
        const char *end = name.at;
        enum role role = role_of(below(name, inner), &end);
        first[role] = span_between(name.at, end);
    }
    if (!first[ROLE_TRAINING].at || !first[ROLE_HELD_OUT].at)
        return CTR_OK;
    struct buffer names = {0};
    error_set(error, CTR_BAD_USAGE, 0,
              "%s: %.*s and %.*s are not to be read as one data set; the members are %s",
              catalog->path, SHOW(first[ROLE_TRAINING]), SHOW(first[ROLE_HELD_OUT]),
              show_chosen(choice, &names));
    error_remedy(error, "name each that you want, as in %s/%.*s", catalog->path,
                 SHOW(first[ROLE_TRAINING]));
    if (names.failed)
        error_set_no_memory(error);
    buffer_free(&names);
    return error->status;
}

/* The parts of one table are named alike up to their numbers. */
static struct span series_of(struct span path)
{
    struct span base = base_name(path), series = span_at(base.at, 0);
    while (series.nbytes < base.nbytes && !is_digit(base.at[series.nbytes]))
        series.nbytes++;
    return series;
}

static void tell_of_mixture(struct choice *choice, const struct catalog *catalog)
{
    bool is_mixed = false;
    for (size_t i = 1; i < count_chosen(choice); i++)
        is_mixed |= !span_equal(series_of(chosen_at(choice, 0)->name),
                                series_of(chosen_at(choice, i)->name));
    if (!is_mixed || choice->has_told_of_mixture)
        return;
    const struct chosen_member *largest = chosen_at(choice, 0);
    for (size_t i = 1; i < count_chosen(choice); i++)
        if (chosen_at(choice, i)->member->nbytes > largest->member->nbytes)
            largest = chosen_at(choice, i);
    struct buffer names = {0};
    listener_tell(choice->listener, CTR_LEVEL_NOTE,
                  "%s: reading %s as one data set; to read only one, name it, as in %s/%.*s",
                  catalog->path, show_chosen(choice, &names), catalog->path, SHOW(largest->name));
    buffer_free(&names);
    choice->has_told_of_mixture = true;
}

/* ---- The interface ---- */

static void drop_what_has_no_rows(struct choice *choice, const struct catalog *catalog,
                                  struct span inner)
{
    size_t nkept = 0;
    for (size_t i = 0; i < count_chosen(choice); i++) {
        struct chosen_member next = *chosen_at(choice, i);
        if (is_unfinished(below(next.name, inner)) || is_document(next.name)) {
            if (!choice->npassed++)
                buffer_printf(&choice->first_passed, "%s/%.*s", catalog->path, SHOW(next.name));
        } else if (next.member->is_special) {
            listener_tell(choice->listener, CTR_LEVEL_WARNING,
                          "%s/%.*s: left out: it is not a regular file", catalog->path,
                          SHOW(next.name));
        } else {
            *chosen_at(choice, nkept++) = next;
        }
    }
    choice->chosen.nbytes = nkept * sizeof(struct chosen_member);
}

enum ctr_status choice_make(struct choice *choice, const struct catalog *catalog, struct span inner,
                            struct ctr_error *error)
{
    uint32_t index = name_table_find(&catalog->names, inner);
    choice->is_one_file = index != NO_NAME;
    if (choice->is_one_file) {
        struct chosen_member only = {name_table_at(&catalog->names, index),
                                     catalog_member(catalog, index)};
        if (only.member->is_special)
            only.member->obstacle = "it is not a regular file";
        buffer_clear(&choice->chosen);
        buffer_append(&choice->chosen, &only, sizeof only);
        return buffer_check(&choice->chosen, error);
    }
    for (size_t i = 0; i < name_table_count(&catalog->names); i++)
        TRY(lake_table_check_member(catalog->path, name_table_at(&catalog->names, i), inner,
                                    error));
    TRY(gather(choice, catalog, inner, error));
    TRY(refuse_splits(choice, catalog, inner, error));
    drop_what_has_no_rows(choice, catalog, inner);
    if (!count_chosen(choice))
        return fail_nothing(choice, catalog, inner, error);
    tell_of_mixture(choice, catalog);
    return CTR_OK;
}

void choice_conclude(struct choice *choice)
{
    if (choice->npassed)
        listener_tell(choice->listener, CTR_LEVEL_NOTE,
                      "passing over documents and unfinished copies: %s (the first is %s)",
                      text_show_count(choice->npassed).text, buffer_string(&choice->first_passed));
}

void choice_free(struct choice *choice)
{
    buffer_free(&choice->chosen);
    buffer_free(&choice->first_passed);
}
