# shellcheck shell=bash
# What every bats file shares. Each test runs in an empty folder, with the program under test on
# PATH. `expect_status` keeps a command's output in the files $stdout and $stderr for the other checks.

root=$(cd "$BATS_TEST_DIRNAME/../.." && pwd)
: "${CTRBATCH:=$root/build/ctrbatch}" "${TEST_PYTHON:=$root/build/venv/bin/python}"

setup() {
    scratch=$(mktemp -d)
    stdout=$scratch/stdout
    stderr=$scratch/stderr
    PATH=$(dirname "$CTRBATCH"):$PATH
    # A sanitizer's report must fail the test even where a pipeline hides the exit status.
    local report=log_path=$scratch/sanitizer
    export ASAN_OPTIONS=${ASAN_OPTIONS:-}:$report TSAN_OPTIONS=${TSAN_OPTIONS:-}:$report
    mkdir "$scratch/work"
    cd "$scratch/work" || return
}

teardown() {
    if [[ -n ${background_pid:-} ]]; then
        kill -KILL "$background_pid" 2>/dev/null || true
    fi
    local reports
    reports=$(find "$scratch" -name 'sanitizer.*' -exec cat {} +)
    rm -rf "$scratch"
    [[ -z $reports ]] || fail "$reports"
}

fail() {
    printf '%s\n' "$@" >&2
    return 1
}

# write_lines FILE LINE...
write_lines() {
    printf '%s\n' "${@:2}" >"$1"
}

# Prints N rows of the slot format, whose slot `a` counts from 1.
counted_rows() {
    seq -f 'click:0 a:%.0f' "$1"
}

# expect_status STATUS COMMAND...; a command that hangs is stopped after a minute.
expect_status() {
    local actual=0
    timeout --kill-after=5 60 "${@:2}" >"$stdout" 2>"$stderr" || actual=$?
    ((actual == $1)) || fail "${*:2}: status $actual, expected $1" "$(cat "$stderr")"
}

succeeds() { expect_status 0 ctrbatch "$@"; }
bad_data() { expect_status 1 ctrbatch "$@"; }
system_failure() { expect_status 3 ctrbatch "$@"; }

bad_usage() {
    expect_status 2 ctrbatch "$@" && expect_empty "$stdout"
}

expect_equal() {
    [[ $1 == "$2" ]] || fail "     got: $1" "expected: $2"
}

expect_empty() {
    [[ ! -s $1 ]] || fail "${1##*/} should be empty:" "$(head -c 500 "$1" | cat -v)"
}

# file_has FILE TEXT...
file_has() {
    local text
    for text in "${@:2}"; do
        grep -qF -- "$text" "$1" || fail "${1##*/} lacks '$text':" "$(cat -v "$1")" || return
    done
}

# file_lacks FILE TEXT
file_lacks() {
    ! grep -qF -- "$2" "$1" || fail "${1##*/} has '$2':" "$(cat -v "$1")"
}

stderr_has() { file_has "$stderr" "$@"; }
stdout_has() { file_has "$stdout" "$@"; }

# The folder holds exactly these files, so no temporary one either.
expect_files() {
    expect_equal "$(find . -mindepth 1 -printf '%P\n' | sort)" "$(printf '%s\n' "$@" | sort)"
}

show_arrow() {
    "$TEST_PYTHON" "$root/tests/cli/show.py" "$@"
}

# arrow_has FILE QUESTION=ANSWER...; show.py lists the questions.
arrow_has() {
    local checks=("${@:2}")
    expect_equal "$(show_arrow "$1" "${checks[@]%%=*}")" "$(printf '%s\n' "${checks[@]#*=}")"
}

output_has() { arrow_has "$stdout" "$@"; }

# json_value FILE EXPRESSION, in which `it` is the parsed document.
json_value() {
    "$TEST_PYTHON" -S -c "import json, sys; it = json.load(open(sys.argv[1])); print($2)" "$1"
}

# Repeats a command until it succeeds, for 20 seconds at most.
eventually() {
    local deadline=$((SECONDS + 20))
    until "$@"; do
        ((SECONDS < deadline)) || fail "never true: $*" || return
        sleep 0.02
    done
}

# Runs a shell command line with a terminal as its stdin, stdout and stderr, all kept in $stdout.
# on_terminal STATUS COMMAND_LINE
on_terminal() {
    expect_status "$1" env SHELL=/bin/sh script --quiet --return --command "$2" /dev/null
}

# Whether the build has this optional library.
built_with() {
    ctrbatch --version | grep -qiE "$1:? v?[0-9]"
}

is_sanitized() {
    grep -qaE '__[at]san_init' "$CTRBATCH"
}

need_corpus() {
    [[ -n ${CORPUS:-} ]] || skip "needs CORPUS=DIR"
}
