/* `vw`: [label [importance [initial]]] [tag]|namespace[:scale] feature[:value]... |namespace ...
 * An id is all 32 bits of Vowpal Wabbit's hash; VW itself then keeps the low bits that -b asks for.
 */
#include "parse/vw.h"

struct label_part {
    struct span words[VW_MAX_LABEL_WORDS + 1];
    size_t nwords; /* one more than VW_MAX_LABEL_WORDS stands for too many */
    struct span tag;
};

/* The last word is the tag if it touches the bar or starts with a quote. */
static void read_label_part(struct span text, bool has_bar, struct label_part *part)
{
    struct span trimmed = span_trim(text), last = span_after(trimmed, trimmed.nbytes);
    while (last.at > trimmed.at && !is_blank(last.at[-1]))
        last = span_at(last.at - 1, last.nbytes + 1);
    *part = (struct label_part){.tag = span_at(last.at, 0)};
    if (last.nbytes && (last.at[0] == '\'' || (has_bar && span_end(last) == span_end(text)))) {
        part->tag = span_after(last, last.at[0] == '\'');
        trimmed.nbytes -= last.nbytes;
    }
    while (part->nwords <= VW_MAX_LABEL_WORDS &&
           record_next_token(&trimmed, '\0', &part->words[part->nwords]))
        part->nwords++;
}

static bool line_fits(struct span line)
{
    const char *bar = span_find(line, '|');
    if (!bar)
        return false;
    struct span before = span_between(line.at, bar), after = span_between(bar, span_end(line));
    struct label_part part;
    read_label_part(before, true, &part);
    for (size_t i = 0; i < part.nwords; i++)
        if (i == VW_MAX_LABEL_WORDS || !record_is_number(part.words[i]))
            return false;
    /* In a table, a bar touches the values of a list on both sides. */
    if (before.nbytes && !is_blank(bar[-1]))
        return !span_find(before, '\t') && !span_find(before, ',') && !span_find(before, ';') &&
               span_find(after, ' ') && (part.nwords || before.at[0] == '\'');
    return record_find_blank(after) < span_end(after);
}

static bool fits(const struct probe *probe)
{
    return span_find(probe->lines[0], '|') && probe_mostly(probe, line_fits);
}

static bool read_finite(struct span text, float *value)
{
    return number_read_float32(text, '.', value) == NUMBER_OK && isfinite(*value);
}

struct namespace
{
    struct field field;
    uint32_t hash;
    uint32_t nanonymous;
    float scale;
};

static void split_feature(struct splitter *splitter, struct namespace *space, struct span token)
{
    struct span name, value = token;
    span_next_piece(&value, ':', &name);
    float weight = 1, scale = space->scale;
    enum number_status status = value.at ? number_read_float32(value, '.', &weight) : NUMBER_OK;
    uint32_t id = name.nbytes ? hash_vw(name, space->hash) : space->hash + space->nanonymous++;
    if (status == NUMBER_BAD && value.nbytes && name.nbytes && !span_find(value, ':')) {
        id = hash_vw(value, id);
        weight = scale = 1;
    } else if (status != NUMBER_OK || !isfinite(weight * scale)) {
        splitter_add_bad(splitter, token, "is not a feature with a finite value");
        return;
    }
    if (weight * scale == 0)
        return; /* as VW does */
    vw_set_feature(splitter_add_named(splitter, space->field, token), id, weight * scale);
}

static enum split_result split_namespace(struct splitter *splitter, struct span text)
{
    struct span head = span_between(text.at, record_find_blank(text)), scale = head, name = head;
    span_next_piece(&scale, ':', &name);
    struct namespace space = {.field = field_by_name(vw_column_name(name), FIELD_WEIGHTED_IDS),
                              .hash = name.nbytes ? hash_vw(name, 0) : 0,
                              .scale = 1};
    if (scale.at && (!name.nbytes || !read_finite(scale, &space.scale))) {
        complain(&splitter->complaint, head, "is not namespace:scale");
        complain_about(&splitter->complaint, head);
        complain_remedy(&splitter->complaint, "put a blank between a bar and a feature");
        return SPLIT_BAD;
    }
    text = span_after(text, head.nbytes);
    for (struct span token; record_next_token(&text, '\0', &token);)
        split_feature(splitter, &space, token);
    return SPLIT_ROW;
}

static enum split_result split(struct splitter *splitter, struct span record)
{
    const char *stray_return = span_find(record, '\r');
    if (stray_return) {
        complain(&splitter->complaint, span_at(stray_return, 1),
                 "a carriage return stands inside the line");
        complain_remedy(&splitter->complaint,
                        "the file mixes two kinds of line end; convert them to one");
        return SPLIT_BAD;
    }
    struct span text = record;
    struct label_part part;
    span_next_piece(&record, '|', &text);
    read_label_part(text, record.at != NULL, &part);
    if (part.nwords > VW_MAX_LABEL_WORDS) {
        complain(
            &splitter->complaint, part.words[VW_MAX_LABEL_WORDS],
            "more than a label, an importance and an initial value stand before the first bar");
        complain_remedy(&splitter->complaint, "a tag touches the bar or starts with a quote");
        return SPLIT_BAD;
    }
    for (size_t i = 0; i < part.nwords; i++)
        splitter_add_named(splitter, vw_label_fields[i], part.words[i]);
    if (part.tag.nbytes)
        splitter_add_named(splitter, vw_label_fields[VW_MAX_LABEL_WORDS], part.tag);
    while (span_next_piece(&record, '|', &text))
        if (split_namespace(splitter, text) != SPLIT_ROW)
            return SPLIT_BAD;
    return SPLIT_ROW;
}

const struct input_format vw_format = {
    .name = "vw",
    .field_noun = "namespace",
    .is_unmistakable = true,
    .unseen_class = FIELD_WEIGHTED_IDS,
    .fast_kind = FAST_VW,
    .fits = fits,
    .split = split,
};
