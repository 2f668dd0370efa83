#!/usr/bin/env bats
# Help, version, the manual, and command lines that are refused.

# shellcheck source=tests/cli/common.bash
source "$BATS_TEST_DIRNAME/common.bash"

long_options() {
    grep -oE -- '--[a-z][a-z0-9-]+' | sort -u
}

options_in_help() {
    ctrbatch --help | sed -n '/^Common options/,/^Reads/p' | long_options
}

options_described_by() {
    ctrbatch "$1" --help | grep -oE -- '^  (-[[:alnum:]],|   ) --[a-z][a-z0-9-]+' | long_options
}

# The tags of the manual's lists, whether it is written in man(7) or mdoc(7).
options_in_manual() {
    sed -n '/^\.T[PQ]/{n;p}; /^\.It /p' "$root/man/ctrbatch.1" |
        sed 's/\\-/-/g; s/Fl -/--/g; s/Fl Fl /--/g' | long_options
}

@test "--help goes to stdout and names every command" {
    succeeds --help
    stdout_has convert head schema check stats fit
    expect_empty "$stderr"
}

@test "help fits 80 columns, and its overview 60 lines" {
    succeeds --help
    (($(wc -l <"$stdout") <= 60))
    expect_equal "$(printf '%s\n' -q convert head schema check stats fit |
        xargs -I{} ctrbatch {} --help | awk 'length > 80')" ''
}

@test "a command's help describes its own options, and together they describe all" {
    for command in convert head schema check stats fit; do
        options_described_by "$command" >"$command.txt"
    done
    expect_equal "$(sort -u ./*)" "$(options_in_help)"
    expect_equal "$(grep -lx -- --against ./*)" ./stats.txt
    expect_equal "$(grep -lx -- --shuffle ./* | xargs)" './convert.txt ./head.txt'
}

@test "--version gives a version and the libraries" {
    succeeds --version
    grep -qE '^ctrbatch [0-9]+\.[0-9]+' "$stdout"
    stdout_has zlib
}

@test "--help and --version fail on a full device" {
    expect_status 3 sh -c 'ctrbatch --help >/dev/full'
    expect_status 3 sh -c 'ctrbatch --version >/dev/full'
}

@test "help and the manual list the same options" {
    [[ $(options_in_help) == *--batch-size* ]]
    expect_equal "$(options_in_manual)" "$(options_in_help)"
}

@test "every option in the help is known, and has a test of its own" {
    for option in $(options_in_help); do
        ctrbatch "$option" </dev/null >/dev/null 2>"$stderr" || true
        file_lacks "$stderr" "is not an option"
        grep -qE -- "$option([ =\"']|\$)" "$root"/tests/{cli/*.bats,values/test_*.py} ||
            fail "no test uses $option"
    done
}

@test "an unknown option is named" {
    bad_usage --frobnicate
    stderr_has "is not an option" --frobnicate
    bad_usage -Z
    stderr_has -Z
}

@test "an abbreviated option is refused with its full name" {
    counted_rows 1 >log
    bad_usage log --batch 2
    stderr_has --batch-size
    bad_usage log --thread=2
    stderr_has --threads
    bad_usage log --qui
    stderr_has --quiet
}

@test "an option without its value, or with one too many, is refused" {
    counted_rows 1 >log
    bad_usage log --batch-size
    stderr_has --batch-size
    bad_usage log --quiet=yes
    stderr_has --quiet
}

@test "a value that makes no sense is refused with the option's name" {
    counted_rows 1 >log
    for option in --batch-size={0,-1,x,1.5,2x,,99999999999999999999} --threads={-1,many} \
        --block-size=0 --capacity=-1 --timeout={-1,soon,nan} --speed-test=x --max-line={0,1X} \
        --fill-empty=x --id-type=int8 --sync=maybe --on-error=ignore --max-errors={x,101%} \
        --skip=-1 --limit=x --delimiter=ab --memory={0,lots}; do
        bad_usage log "$option"
        stderr_has "${option%%=*}"
    done
}

@test "an unknown format is answered with the known ones" {
    counted_rows 1 >log
    bad_usage log --format svm
    stderr_has ctr-svm libsvm
    bad_usage log --to feather9
    stderr_has arrow
}

@test "options that contradict each other are refused" {
    counted_rows 1 >log
    bad_usage log --label click --no-label
    stderr_has --label --no-label
    bad_usage log --header --no-header
    stderr_has --header --no-header
}

@test "K and M on a count are powers of 1000, in either case" {
    counted_rows 2500 >log
    succeeds log --batch-size 1k --limit 1M
    output_has '@batches=1000 1000 500'
    succeeds log -b2K
    output_has '@batches=2000 500'
}

@test "a command is known only as the first argument" {
    counted_rows 2 >./head
    succeeds convert head
    output_has 'a=[[1],[2]]'
    succeeds -q head
    output_has 'a=[[1],[2]]'
}

@test "-- ends the options" {
    counted_rows 1 >./-q
    succeeds -- -q
    output_has 'a=[[1]]'
}

@test "with no input named and a terminal on stdin, it does not wait" {
    on_terminal 2 'ctrbatch -o out.arrow'
    [[ ! -e out.arrow ]]
}

@test "an unknown instruction set is refused" {
    counted_rows 1 >log
    CTRBATCH_ISA=abacus bad_usage log
    stderr_has CTRBATCH_ISA portable
}
