// Runs dmlc-core's libsvm or libfm parser over a file, and drops each block of rows.
#include "reader_main.h"

#include <dmlc/data.h>
#include <memory>

namespace
{

void dump_row(size_t number, const dmlc::Row<uint32_t> &row)
{
    dump_float(number, "label", row.get_label());
    for (size_t i = 0; i < row.length; i++) {
        std::string column = row.field ? std::to_string(row.get_field(i)) : "features";
        dump_id(number, column, row.get_index(i));
        dump_float(number, column + "_weight", row.get_value(i));
    }
}

size_t read_file(const std::string &format, const char *path, bool dumps)
{
    const char *type = format == "libffm" ? "libfm" : "libsvm";
    std::unique_ptr<dmlc::Parser<uint32_t>> parser(
        dmlc::Parser<uint32_t>::Create(path, 0, 1, type));
    size_t nrows = 0;
    while (parser->Next()) {
        const dmlc::RowBlock<uint32_t> &block = parser->Value();
        for (size_t i = 0; dumps && i < block.size; i++)
            dump_row(nrows + i, block[i]);
        nrows += block.size;
    }
    return nrows;
}

} // namespace

int main(int argc, char **argv)
{
    return reader_main(argc, argv, read_file);
}
