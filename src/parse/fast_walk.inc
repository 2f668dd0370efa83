/* Walking over a line's pieces, and putting them into columns. */
#include <math.h>

/* Kept in registers, so its address goes to no function that is not inlined. */
struct walk {
    struct parser *parser;
    const char *text;
    const uint32_t *at;          /* the separator before the next piece */
    const struct number *number; /* that piece, as read */
    const uint32_t *end;         /* the line's end */
    struct list *lists;
    uint32_t row;
};

ISA_FUNCTION void advance(struct walk *walk, size_t npieces)
{
    walk->at += npieces;
    walk->number += npieces;
}

/* The piece that starts `ahead` separators on, and the byte that follows it. */
ISA_FUNCTION struct span piece_at(const struct walk *walk, size_t ahead)
{
    uint32_t start = walk->at[ahead] + 1;
    return span_at(walk->text + start, walk->at[ahead + 1] - start);
}

ISA_FUNCTION char byte_after(const struct walk *walk, size_t ahead)
{
    return walk->text[walk->at[ahead + 1]];
}

/* Whether a token ends with the piece `ahead` separators on. */
ISA_FUNCTION bool ends_token(const struct walk *walk, size_t ahead, char separator)
{
    char byte = byte_after(walk, ahead);
    return LIKELY(byte == separator) || walk->at + ahead + 1 == walk->end ||
           (separator == ' ' && byte == '\t');
}

/* A finite float32 in any notation. */
ISA_FUNCTION bool read_any_float(struct span text, uint64_t *bits)
{
    float value;
    if (read_float(text, bits))
        return true;
    if (number_read_float32(text, '.', &value) != NUMBER_OK)
        return false;
    *bits = bits_of_float32(value);
    return isfinite(value);
}

ISA_FUNCTION void put_scalar(struct builder *builder, uint32_t column, uint64_t bits)
{
    builder_store(builder, column, builder->fragment->nrows, bits);
    builder->fragment->has_values[column] = true;
}

ISA_FUNCTION bool read_scalar(const struct plan_column *about, const struct number *number,
                              uint64_t *bits)
{
    uint64_t whole = number->as[AS_ID];
    if (about->shortcut == SHORTCUT_ID)
        return (*bits = whole) != NOT_READ && whole <= about->max_positive;
    if (about->shortcut == SHORTCUT_FLOAT)
        return (*bits = number->as[AS_FLOAT]) != NOT_READ;
    *bits = bits_of_float32(1) & -(uint64_t)(whole > 0);
    return about->reading == READ_LABEL && about->spec->is_binary && whole != NOT_READ &&
           about->next_use == NO_COLUMN && !about->transform && !about->spec->split;
}

/* For a piece that was not read as its column needs: an exponent, a text to hash, or any rule. */
ISA_ENTRY __attribute__((noinline)) bool put_text(struct parser *parser, uint32_t column,
                                                  struct span text)
{
    struct builder *builder = &parser->builder;
    const struct plan_column *about = &builder->plan->columns[column];
    uint32_t row = builder->fragment->nrows;
    uint64_t bits;
    if (!text.nbytes)
        return false;
    bool is_read = about->shortcut == SHORTCUT_FLOAT || about->shortcut == SHORTCUT_FLOAT_LIST
                       ? read_any_float(text, &bits)
                       : hashed_is_direct(about) && hashed_read(builder, about, text, &bits);
    if (!is_read || (!about->is_list && builder->counts[column] != row))
        return row_put_text(parser, column, row, text);
    if (about->is_list)
        builder_append(builder, column, row, bits, 0);
    else
        put_scalar(builder, column, bits);
    return true;
}

ISA_FUNCTION bool has_room(const struct walk *walk, uint32_t column, const struct list *list)
{
    return LIKELY(list->count < list->capacity) ||
           builder_grow_list(&walk->parser->builder, column, 1);
}

ISA_FUNCTION bool put_piece(const struct walk *walk, uint32_t column, size_t ahead)
{
    if (UNLIKELY(column >= REFUSED_FIELD))
        return column == NO_COLUMN && piece_at(walk, ahead).nbytes;
    struct list *list = &walk->lists[column];
    uint64_t bits = walk->number[ahead].as[list->is_of_floats];
    if (LIKELY(bits < list->bound && has_room(walk, column, list))) {
        list_append(list, walk->row, bits);
        return true;
    }
    struct builder *builder = &walk->parser->builder;
    if (builder->counts[column] != walk->row ||
        !read_scalar(&builder->plan->columns[column], &walk->number[ahead], &bits))
        return put_text(walk->parser, column, piece_at(walk, ahead));
    put_scalar(builder, column, bits);
    return true;
}

ISA_ENTRY __attribute__((noinline)) bool put_weighted_text(struct parser *parser, uint32_t column,
                                                           const struct cell *cell, uint64_t id)
{
    struct builder *builder = &parser->builder;
    uint64_t weight;
    if (!cell->text.nbytes || !cell->weight.nbytes || column >= REFUSED_FIELD)
        return cell->text.nbytes && cell->weight.nbytes && column == NO_COLUMN;
    if (id >= builder->lists[column].weighted_bound || !read_any_float(cell->weight, &weight))
        return row_put(parser, column, builder->fragment->nrows, cell);
    builder_append(builder, column, builder->fragment->nrows, id, weight);
    return true;
}

/* False if the list needs more than numbers as typed. */
ISA_FUNCTION bool append_weighted(const struct walk *walk, uint32_t column, uint64_t id,
                                  uint64_t weight)
{
    if (UNLIKELY(column >= REFUSED_FIELD))
        return false;
    struct list *list = &walk->lists[column];
    if (UNLIKELY(id >= list->weighted_bound || weight == NOT_READ || !has_room(walk, column, list)))
        return false;
    uint32_t *weight_at = &list->weights[list->count];
    list_append(list, walk->row, id);
    *weight_at = (uint32_t)weight;
    return true;
}

/* The piece `ahead` is an id, and the next its weight. */
ISA_FUNCTION bool put_weighted(const struct walk *walk, uint32_t column, size_t ahead)
{
    uint64_t id = walk->number[ahead].as[AS_ID];
    if (LIKELY(append_weighted(walk, column, id, walk->number[ahead + 1].as[AS_FLOAT])))
        return true;
    struct span text = piece_at(walk, ahead);
    struct cell cell = {.text = text, .typed = text, .weight = piece_at(walk, ahead + 1)};
    return put_weighted_text(walk->parser, column, &cell, id);
}

/* `name` has 8 readable bytes from its start. */
ISA_FUNCTION uint32_t column_named(struct parser *parser, const struct plan *plan, struct span name)
{
    if (UNLIKELY(!name.nbytes))
        return REFUSED_FIELD;
    uint32_t field = name_table_find_padded(&plan->fields, name);
    if (LIKELY(field != NO_NAME))
        return plan->first_use[field];
    return plan->leaves_out_strangers ? NO_COLUMN : row_meet_stranger(parser, name);
}

/* The column that the piece `ahead` names. */
ISA_FUNCTION uint32_t column_at(const struct walk *walk, const struct plan *plan, size_t ahead)
{
    uint64_t place = walk->number[ahead].as[AS_ID] - plan->first_number;
    if (LIKELY(place < plan->nnumbered &&
               plan->numbered[place].nbytes == walk->at[ahead + 1] - walk->at[ahead] - 1))
        return plan->numbered[place].first_use;
    return column_named(walk->parser, plan, piece_at(walk, ahead));
}

/* A field that the format names. One that the plan knows is looked up once for many lines. */
struct fixed_field {
    struct span name;
    uint32_t column; /* REFUSED_FIELD for a stranger */
};

ISA_FUNCTION struct fixed_field fixed_field_named(const struct plan *plan, struct span name)
{
    uint32_t field = name_table_find(&plan->fields, name);
    return (struct fixed_field){name, field == NO_NAME ? REFUSED_FIELD : plan->first_use[field]};
}

ISA_FUNCTION uint32_t column_of(const struct walk *walk, const struct fixed_field *field)
{
    return LIKELY(field->column != REFUSED_FIELD) ? field->column
                                                  : row_meet_stranger(walk->parser, field->name);
}
