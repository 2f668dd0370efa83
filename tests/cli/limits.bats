#!/usr/bin/env bats
# Each limit of the manual: just past it comes a refusal, within caps on memory and CPU time.

# shellcheck source=tests/cli/common.bash
source "$BATS_TEST_DIRNAME/common.bash"

need_caps() {
    ! is_sanitized || skip "a sanitizer cannot start under ulimit -v"
}

# capped STATUS ARGUMENT...; the cap is on address space, of which each of malloc's arenas takes much.
capped() {
    need_caps
    # shellcheck disable=SC2016
    MALLOC_ARENA_MAX=1 expect_status "$1" \
        bash -c 'ulimit -v "$0" -t 10 && exec ctrbatch "$@" -q -j 2' "$((${MIB:-500} * 1024))" "${@:2}"
}

repeated() {
    yes "$2" | head -n "$1" | tr -d '\n'
}

# Prints what gzip makes of stdin and then of 4 GiB of this byte.
bomb() {
    head -c 4M /dev/zero | tr '\0' "$1" | gzip >"$scratch/member"
    gzip
    yes "$scratch/member" | head -n 1024 | xargs cat
}

@test "a line or a quoted cell that inflates without end is refused at --max-line" {
    need_caps
    counted_rows 1 | bomb x >line.gz
    capped 1 line.gz
    stderr_has 'line.gz:2:1:' 'longer than 67,108,864 bytes'
    printf 'a,b\n1,2\n3,"\n' | bomb x >quote.gz
    capped 1 quote.gz --max-line 1M
    stderr_has 'quote.gz:3:' 'quote that is not closed'
}

@test "an Arrow message that claims a huge size is refused before it is gathered" {
    need_caps
    printf '\377\377\377\377\0\0\0\177' | bomb '\0' >metadata.gz
    # A batch of one row has a body of 24 bytes; this adds 2^40 to that size.
    counted_rows 1 | ctrbatch -q | perl -0777 -pe \
        's/(.*\xff{4}.*?)\x18\0{7}/$1\x18\0\0\0\0\x01\0\0/s' | bomb '\0' >body.gz
    for file in metadata.gz body.gz; do
        capped 1 "$file"
        stderr_has "$file" 'claims over'
    done
}

@test "a zstd window of 2 GiB is read, and a larger one is refused" {
    built_with zstd || skip "needs zstd"
    printf '\050\265\057\375\0\250\141\0\0click:0 a:7\n' >largest.zst
    printf '\050\265\057\375\0\260\141\0\0click:0 a:7\n' >beyond.zst
    succeeds largest.zst -t slot
    stdout_has a:7
    capped 1 beyond.zst
    stderr_has 'window of over 2048 MiB'
    capped 3 largest.zst
    stderr_has 'out of memory'
}

@test "65,536 columns are read, and one more is refused wherever it comes from" {
    need_caps
    seq -f 's%.0f:1' 65536 | paste -sd ' ' >widest
    capped 0 widest -F slot -b 1 -t slot
    cmp widest "$stdout"
    seq -f 'click:0 s%.0f:1' 140000 | paste -d ' ' - - - - - - - - - - | sed 's/ click:0//g' >slots
    capped 1 slots -F slot
    stderr_has 'more than 65,536 columns'
    { counted_rows 11000 && cat slots; } >late
    capped 1 late -o out.arrow
    stderr_has 'more than 65,536 columns'
    { seq -f 'c%.0f' 65537 | paste -sd , && seq 65537 | paste -sd ,; } >header
    capped 1 header
    stderr_has 'more than 65536 columns'
    repeated 65537 '1 1 ' >groups
    capped 1 groups -F multislot
    stderr_has 'the limit is 65536'
    capped 2 late -s 'z1..z99999999999'
    stderr_has 'more than 65536 names'
}

@test "a count or an index in a short line is not taken for a size" {
    write_lines groups '1 1 1 2' '1 1 4000000000 1 2'
    capped 1 groups -F multislot
    stderr_has groups:2:5:
    write_lines fields '1 4000000000:4000000000:1'
    capped 0 fields -F libffm -t jsonl
    stdout_has '"4000000000":[4000000000]'
}

@test "a column's name has at most 4,096 bytes" {
    echo "click:0 a:1 $(repeated 4096 n):1" >longest
    echo "click:0 a:1 $(repeated 4097 n):1" >beyond
    capped 0 longest
    capped 2 beyond
    stderr_has 'longer than 4,096 bytes'
    capped 0 beyond -s a
}

@test "lists of fixed size are limited one by one, and together" {
    counted_rows 1 >log
    capped 2 log -c 'a max-len=1048577 pad'
    stderr_has 'from 1 to 1048576'
    write_lines schema 'click label' 'a ids' 'z1..z16 floats dim=1048576'
    MIB=1000 capped 0 log -S schema -b 1 -o /dev/null
    echo 'more floats dim=1' >>schema
    capped 2 log -S schema
    stderr_has '16,777,217 values in each row'
}

@test "short lines that make a huge batch get a warning first, and fit with the remedy" {
    counted_rows 3000 >log
    capped 3 log -c 'a max-len=32768 pad' -o out.arrow
    stderr_has 'a batch of 4,096 rows takes at least 1,024 MiB' 'out of memory'
    expect_files log
    capped 0 log -c 'a max-len=32768 pad' -b 16 -o /dev/null
    expect_empty "$stderr"
}

@test "2^31 values of a column in one batch are refused" {
    # The padding takes 8 GiB of address space, but is never touched.
    [[ $(</proc/sys/vm/overcommit_memory) != 2 ]] || skip "needs overcommitted memory"
    counted_rows 2048 >log
    MIB=40000 capped 1 log -c 'a max-len=1048576 pad type=int32' -o out.arrow
    stderr_has 'column a has more than 2^31-1 values in one batch' --batch-size
    expect_files log
}

# Prints a row in which the slots a and b have so many ids.
lists() {
    echo "click:0$(repeated "$1" ' a:1')$(repeated "$2" ' b:2')"
}

@test "a row with too large a cross is a bad row, in text or Arrow" {
    { lists 1 2 && lists 2049 2048 && lists 0 1 && lists 3 1; } >log
    succeeds log -o log.arrow
    sed 2d log >others
    succeeds others -c 'x ids cross=a,b' -o expected.jsonl
    for file in log log.arrow; do
        bad_data "$file" -c 'x ids cross=a,b'
        stderr_has "$file:2" 'cross x: has more than 4,194,304 ids in this row' max-len=
        succeeds "$file" -c 'x ids cross=a,b' --on-error skip-row -t jsonl
        cmp "$stdout" expected.jsonl
    done
}

@test "a cross is measured after its lists are cut, padded and filled" {
    { lists 2049 2048 && lists 4097 0 && lists 1 1; } >log
    options=(log -c 'x ids cross=a,b,c' -c 'c from=b max-len=1' -s x --on-error skip-row)
    succeeds "${options[@]}" -c 'a max-len=2' --report report -o /dev/null
    expect_equal "$(json_value report 'it["rows_rejected"]')" 0
    succeeds "${options[@]}" -c 'b max-len=2048 pad' -c 'c fill=7' --report padded -o /dev/null
    expect_equal "$(json_value padded 'it["rows_written"], it["rows_rejected"]')" '1 2'
}

@test "crosses that together are too large for a block are refused" {
    for _ in {0..16}; do lists 2048 2048; done >log
    capped 1 log -c 'x ids cross=a,b'
    stderr_has 'more than 67108864 ids in one block' --block-size
}

@test "a schema has at most 64 MiB" {
    counted_rows 1 >log
    capped 2 log -S /dev/zero
    stderr_has 'more than 67,108,864 bytes'
}

@test "an option past its limit is refused with that limit" {
    counted_rows 1 >log
    while read -r limit options; do
        eval "bad_usage log $options"
        stderr_has "$limit"
    done <<EOF
2,147,483,647 -b 2147483648
1,024 -j 1025
1,073,741,824 --max-line 1025M
256 --interleave 257
10,000 --shards 10001 -o out/
16 --split $(seq -f 's%.0f=0.01' 16 | paste -sd ,),rest=0.84 -o out/
8 -c 'x cross=a,a,a,a,a,a,a,a,a'
256 -c 'a hash=xxh3 prefix=$(repeated 257 p)'
EOF
    expect_files log
}
