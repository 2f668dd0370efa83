// Our own baseline for Criteo as multislot text: strtoull and strtof in place, into reused columns.
#include "reader_main.h"

#include <cstdlib>
#include <stdexcept>
#include <vector>

namespace
{

constexpr size_t NSLOTS = 28, NDENSE = 13, BATCH_ROWS = 1024, READ_BYTES = 256 << 10;

struct Column {
    bool is_dense = false;
    std::vector<uint64_t> ids;
    std::vector<float> floats;
    std::vector<uint32_t> ends;
};

void parse(char *at, std::vector<Column> &columns)
{
    for (size_t slot = 0; slot < NSLOTS; slot++) {
        Column &column = columns[slot];
        long count = std::strtol(at, &at, 10);
        if (count <= 0)
            throw std::runtime_error("a slot has no count");
        column.is_dense = count == NDENSE; // no list of ids is that long
        if (column.is_dense)
            while (count--)
                column.floats.push_back(std::strtof(at, &at));
        else
            while (count--)
                column.ids.push_back(std::strtoull(at, &at, 10));
        column.ends.push_back(column.is_dense ? column.floats.size() : column.ids.size());
    }
}

void dump_column(const Column &column, size_t slot, size_t row)
{
    size_t at = 0;
    for (uint32_t end : column.ends) {
        for (; at < end; at++)
            if (column.is_dense)
                dump_float(row, std::to_string(slot), column.floats[at]);
            else
                dump_id(row, std::to_string(slot), column.ids[at]);
        row++;
    }
}

void end_batch(std::vector<Column> &columns, size_t nrows, bool dumps)
{
    for (size_t slot = 0; slot < NSLOTS; slot++) {
        Column &column = columns[slot];
        if (dumps)
            dump_column(column, slot, nrows - column.ends.size());
        column.ids.clear();
        column.floats.clear();
        column.ends.clear();
    }
}

size_t read_file(const std::string &, const char *path, bool dumps)
{
    static char buffer[READ_BYTES];
    FILE *file = std::fopen(path, "r");
    if (!file)
        throw std::runtime_error(std::string("cannot open ") + path);
    std::setvbuf(file, buffer, _IOFBF, sizeof buffer);

    std::vector<Column> columns(NSLOTS);
    char *line = nullptr;
    size_t capacity = 0, nrows = 0;
    while (getline(&line, &capacity, file) > 0) {
        parse(line, columns);
        if (++nrows % BATCH_ROWS == 0)
            end_batch(columns, nrows, dumps);
    }
    end_batch(columns, nrows, dumps);
    std::free(line);
    std::fclose(file);
    return nrows;
}

} // namespace

int main(int argc, char **argv)
{
    return reader_main(argc, argv, read_file);
}
