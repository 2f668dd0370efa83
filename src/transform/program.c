/* Choosing the operations that each column of a plan needs, and running them over a chunk. */
#include "transform/operations/operation.h"

struct operation {
    operation_function *run;
    uint32_t column;
};

/* Without a vocabulary, the 0 in a null's slot has become the offset, which may be the fill
 * already. Keys that await a fit stay null. */
static bool needs_late_fill(const struct plan_column *column)
{
    assert(column->lookup || column->has_keys || column->transform);
    return column->lookup || (!column->has_keys && column->fill_bits != column->transform->offset);
}

static void add_operation(struct buffer *program, operation_function *run, uint32_t column)
{
    buffer_append(program, &(struct operation){run, column}, sizeof(struct operation));
}

/* Adds a column's operations, after those of the columns that it is made of. */
static void add_column(struct plan *plan, uint32_t index, bool *is_added)
{
    const struct plan_column *column = &plan->columns[index];
    const struct column_spec *spec = column->spec;
    if (is_added[index])
        return;
    is_added[index] = true;
    for (size_t i = 0; i < column->nparts; i++)
        add_column(plan, column->parts[i], is_added);
    if (column->join) {
        const struct plan_join *join = &plan->joins[column->join - 1];
        /* One operation fills all the columns of a table, so it goes with the first of them. */
        add_column(plan, join->key, is_added);
        add_column(plan, join->layout.columns[0].to, is_added);
    }
    if (spec->history_of) {
        add_operation(column->is_late ? &plan->late_program : &plan->program, history_operation,
                      index);
        return;
    }
    bool has_ids = kind_is_id(spec->kind) || spec->part;
    /* In the order in which they run. A null's slot holds 0, so an early fill of 0 is no work. */
    const struct {
        operation_function *run;
        bool applies;
    } steps[] = {
        {join_operation,
         column->join && plan->joins[column->join - 1].layout.columns[0].to == index},
        {cross_operation, spec->cross},
        {length_operation, spec->length_of},
        {group_operation, column->nparts && !spec->cross && !spec->length_of},
        {ones_operation, column->is_added},
        {fill_operation, !column->keeps_nulls && column->fill_bits},
        {above_operation, spec->label.above},
        {numbers_operation, column->transform && !has_ids},
        {part_operation, spec->part},
        {ids_operation, column->transform && has_ids},
        {lookup_operation, column->lookup},
        {fill_operation, column->keeps_nulls && needs_late_fill(column)},
        {cut_operation, spec->max_length},
    };
    for (size_t i = 0; i < COUNT_OF(steps); i++)
        if (steps[i].applies)
            add_operation(column->is_late ? &plan->late_program : &plan->program, steps[i].run,
                          index);
}

enum ctr_status program_compile(struct plan *plan, struct ctr_error *error)
{
    bool *is_added = arena_zeroed(&plan->arena, plan->ncolumns, sizeof *is_added);
    if (!is_added)
        return FAIL_NO_MEMORY(error);
    for (uint32_t i = 0; i < plan->ncolumns; i++)
        if (i != plan->marks)
            add_column(plan, i, is_added);
    if (plan->marks != NO_COLUMN)
        add_operation(&plan->program, marks_operation, plan->marks);
    if (plan->group_key != NO_COLUMN)
        add_operation(&plan->program, require_operation, plan->group_key);
    if (plan->order_key != NO_COLUMN)
        add_operation(&plan->program, require_operation, plan->order_key);
    TRY(buffer_check(&plan->program, error));
    return buffer_check(&plan->late_program, error);
}

static enum ctr_status run_operations(const struct plan *plan, const struct buffer *program,
                                      struct chunk *chunk, struct program_run *run,
                                      struct ctr_error *error)
{
    const struct operation *operations = BUFFER_ITEMS(program, const struct operation);
    assert(chunk->absent_rows && chunk->null_values);
    buffer_clear(&run->failures);
    TRY(buffer_check(&run->has_ids, error));
    for (size_t i = 0; i < BUFFER_COUNT(program, struct operation); i++) {
        uint32_t index = operations[i].column;
        TRY(operations[i].run(&(struct operand){plan, &plan->columns[index], index, chunk, run},
                              error));
    }
    return buffer_check(&run->failures, error);
}

/* So that --where 'price>0' can guard a logarithm. */
static void excuse_unwanted_rows(const struct plan *plan, const struct chunk *chunk,
                                 struct buffer *failures)
{
    struct row_failure *all = BUFFER_ITEMS(failures, struct row_failure);
    const uint64_t *marks = chunk->arrays[plan->marks].values;
    size_t count = 0;
    for (size_t i = 0; i < BUFFER_COUNT(failures, struct row_failure); i++)
        if (!(marks[all[i].row] & plan->where_marks))
            all[count++] = all[i];
    failures->nbytes = count * sizeof *all;
}

enum ctr_status program_run(const struct plan *plan, struct chunk *chunk, struct program_run *run,
                            struct ctr_error *error)
{
    TRY(run_operations(plan, &plan->program, chunk, run, error));
    /* In a group, a row that is not written still enters histories. */
    if (plan->where_marks && plan->group_key == NO_COLUMN)
        excuse_unwanted_rows(plan, chunk, &run->failures);
    return CTR_OK;
}

enum ctr_status program_run_late(const struct plan *plan, struct chunk *chunk,
                                 struct program_run *run, struct ctr_error *error)
{
    buffer_clear(&run->has_ids);
    TRY(run_operations(plan, &plan->late_program, chunk, run, error));
    if (!run->failures.nbytes)
        return CTR_OK;
    const struct row_failure *failure = BUFFER_ITEMS(&run->failures, const struct row_failure);
    const char *name = plan->columns[failure->column].spec->name;
    if (failure->is_of_row)
        error_set(error, CTR_BAD_DATA, 0, "column %s %s", name, failure->cause);
    else
        error_set(error, CTR_BAD_DATA, 0, "column %s: %g %s", name, failure->number,
                  failure->cause);
    return error_remedy(error, "%s", failure->remedy);
}

bool program_skip_ids(struct program_run *run, uint32_t column)
{
    if (!buffer_pad_to(&run->has_ids, column + (size_t)1) || run->has_ids.failed)
        return false;
    run->has_ids.bytes[column] = 1;
    return true;
}

void program_run_free(struct program_run *run)
{
    buffer_free(&run->has_ids);
    buffer_free(&run->failures);
    buffer_free(&run->scratch);
    buffer_free(&run->unpadded_offsets);
}
