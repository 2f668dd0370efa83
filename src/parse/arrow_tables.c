/* Reading stored tables, and holding later files to the first. */
#include "parse/arrow_tables.h"

#include "base/json_read.h"
#include "parse/row.h"
#include "schema/stored_table.h"

/* `*object` is NULL unless the text is a JSON object. */
static enum ctr_status read_object(struct span text, struct arena *arena,
                                   const struct json **object, struct ctr_error *error)
{
    enum ctr_status status = json_read(text, arena, object, error);
    if (status != CTR_OK || (*object)->kind != JSON_OBJECT)
        *object = NULL;
    return status == CTR_BAD_DATA ? CTR_OK : status;
}

static void set_counts(const struct json *object, const struct name_table *names,
                       struct arrow_column *columns, bool are_offsets)
{
    for (const struct json *item = object ? object->first : NULL; item; item = item->next) {
        uint32_t index = name_table_find(names, item->name);
        uint64_t count;
        if (index == NO_NAME || !json_as_uint64(item, &count) || count > INT64_MAX)
            continue;
        struct column_spec *stored = &columns[index].stored;
        if (kind_is_id(stored->kind) && !stored->hash)
            *(are_offsets ? &stored->offset : &stored->size) = count;
    }
}

static enum ctr_status read_tables(const struct arrow_tables *tables,
                                   const struct name_table *names, struct arrow_column *columns,
                                   struct arena *arena, struct ctr_error *error)
{
    const struct span option = SPAN(" offset=");
    const struct json *sizes, *offsets;
    TRY(read_object(tables->sizes, arena, &sizes, error));
    TRY(read_object(tables->offsets, arena, &offsets, error));
    /* Earlier versions stated no offsets, and a size without its offset would mislead. */
    if (!offsets && (tables->offsets.nbytes ||
                     memmem(tables->rules.at, tables->rules.nbytes, option.at, option.nbytes)))
        return CTR_OK;
    set_counts(sizes, names, columns, false);
    set_counts(offsets, names, columns, true);
    return CTR_OK;
}

enum ctr_status arrow_tables_read(const struct arrow_tables *tables, const struct name_table *names,
                                  struct arrow_column *columns, struct ctr_error *error)
{
    struct arena arena = {0};
    enum ctr_status status = read_tables(tables, names, columns, &arena, error);
    arena_free(&arena);
    return status;
}

static bool lies_outside(const struct column_spec *stored, const struct ctr_column *kept)
{
    return stored->size && kept->table_size &&
           (stored->offset < kept->id_offset ||
            stored->offset + stored->size > kept->id_offset + kept->table_size);
}

void arrow_tables_check(struct parser *parser, uint32_t nrows)
{
    const struct plan *plan = parser->setup->plan;
    for (size_t i = 0; !parser->has_stopped && i < parser->header->nfields; i++) {
        const struct column_spec *stored = &arrow_header_of(parser->header)->columns[i]->stored;
        for (uint32_t use = BUFFER_ITEMS(&parser->field_columns, uint32_t)[i]; use != NO_COLUMN;
             use = plan->columns[use].next_use)
            if (use < plan->table.ncolumns && stored_table_applies(plan->columns[use].spec) &&
                lies_outside(stored, &plan->table.columns[use])) {
                row_add_note(parser, NOTE_OUTSIDE_TABLE, 0, nrows);
                return;
            }
    }
}
