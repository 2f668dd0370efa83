// Our own baseline for ctrgen's svm, in the style of Paddle's CTRReader, and not Paddle's code:
// getline, a split into strings, a map for each row, strtoull, and then a tensor for each slot.
#include "reader_main.h"

#include <cstdlib>
#include <fstream>
#include <stdexcept>
#include <unordered_map>
#include <vector>

namespace
{

constexpr int FIRST_SLOT = 6001, NSLOTS = 100;
constexpr size_t BATCH_ROWS = 32;

struct Row {
    bool label;
    std::unordered_map<std::string, std::vector<uint64_t>> ids;
};

std::vector<std::string> split(const std::string &text, char separator)
{
    std::vector<std::string> parts;
    size_t start = 0;
    for (size_t end; (end = text.find(separator, start)) != std::string::npos; start = end + 1)
        parts.push_back(text.substr(start, end - start));
    parts.push_back(text.substr(start));
    return parts;
}

Row parse(const std::string &line)
{
    std::vector<std::string> tokens = split(line, ' ');
    Row row{std::stoi(tokens[0]) > 0, {}};
    for (size_t i = 1; i < tokens.size(); i++) {
        std::vector<std::string> pair = split(tokens[i], ':');
        if (pair.size() == 2)
            row.ids[pair[1]].push_back(std::strtoull(pair[0].c_str(), nullptr, 10));
    }
    return row;
}

// An absent slot stays empty, where CTRReader spends time on padding it.
void make_tensors(const std::vector<Row> &rows, const std::vector<std::string> &slots,
                  size_t first_row, bool dumps)
{
    for (const std::string &slot : slots) {
        std::vector<uint64_t> values;
        std::vector<size_t> offsets{0};
        for (const Row &row : rows) {
            auto found = row.ids.find(slot);
            if (found != row.ids.end())
                values.insert(values.end(), found->second.begin(), found->second.end());
            offsets.push_back(values.size());
        }
        for (size_t i = 0; dumps && i < rows.size(); i++)
            for (size_t at = offsets[i]; at < offsets[i + 1]; at++)
                dump_id(first_row + i, slot, values[at]);
    }
    for (size_t i = 0; dumps && i < rows.size(); i++)
        dump_id(first_row + i, "label", rows[i].label);
}

size_t read_file(const std::string &, const char *path, bool dumps)
{
    std::ifstream file(path);
    if (!file)
        throw std::runtime_error(std::string("cannot open ") + path);
    std::vector<std::string> slots;
    for (int i = 0; i < NSLOTS; i++)
        slots.push_back(std::to_string(FIRST_SLOT + i));

    size_t nrows = 0;
    std::vector<Row> rows;
    for (std::string line; file; nrows += rows.size()) {
        rows.clear();
        while (rows.size() < BATCH_ROWS && std::getline(file, line))
            rows.push_back(parse(line));
        make_tensors(rows, slots, nrows, dumps);
    }
    return nrows;
}

} // namespace

int main(int argc, char **argv)
{
    return reader_main(argc, argv, read_file);
}
