#!/usr/bin/env bats
# `ctrbatch stats`: its outputs, statuses and refusals. tests/values/test_stats.py has the figures.

# shellcheck source=tests/cli/common.bash
source "$BATS_TEST_DIRNAME/common.bash"

save_yesterday() {
    counted_rows 200 >old.txt
    counted_rows 200 | sed 's/a:/b:/' >new.txt
    succeeds stats old.txt --json -o old.json
}

@test "the table gives rows, label rate, coverage and the commonest values" {
    write_lines in.csv label,city,n 1,Oslo,1.5 0,Oslo, 0,Rome,2.5 0,,2.5
    succeeds stats in.csv
    stdout_has '4 rows, 3 columns, label rate 25.0%' 75.0% 1.5..2.5 'Oslo (2; 50.0%)  Rome (1; 0%)'
    expect_empty "$stderr"
}

@test "-o takes its form from the extension, and --html - takes stdout" {
    counted_rows 3 >in.txt
    succeeds stats in.txt -o s.json
    expect_equal "$(json_value s.json 'it["stats_version"], it["rows"]')" '1 3'
    succeeds stats in.txt -o s.html
    succeeds stats in.txt --html -
    stdout_has '<!DOCTYPE html>'
    cmp s.html "$stdout"
}

@test "drift fails a run only with --max-drift, after the outputs are written" {
    save_yesterday
    succeeds stats new.txt --against old.json
    stdout_has '2 of 3 columns drifted' 'vanished; it was in 100% of rows'
    succeeds stats old.txt --against old.json --max-drift 0
    bad_data stats new.txt --against old.json --max-drift 0.5 -o new.json --html new.html
    stderr_has '2 columns drifted by more than 0.5: b by 1.000 (new;' 'a by 1.000 (vanished;'
    expect_equal "$(json_value new.json 'it["drift"]["largest"]')" 1
    file_has new.html vanished
}

@test "a log that has become empty has drifted" {
    save_yesterday
    bad_data stats old.txt --skip 200 --against old.json --max-drift 0.5
    stderr_has coverage
}

@test "options that cannot work together are refused" {
    save_yesterday
    bad_usage stats old.txt --max-drift 0.1
    stderr_has --against
    bad_usage stats old.txt --against old.json --max-drift 5
    bad_usage stats --against - <old.txt
    bad_usage stats old.txt --json --html -
    bad_usage stats old.txt -o same --html same
}

@test "no input is overwritten, and no other file without --force" {
    save_yesterday
    bad_usage stats old.txt -f --html old.txt
    bad_usage stats old.txt -f --against old.json -o old.json
    stderr_has 'old.json is an input'
    bad_usage stats old.txt --html new.txt
    bad_usage stats old.txt -o new.txt
    expect_files old.json old.txt new.txt
}

@test "a file for --against that is damaged, foreign or newer is refused by name" {
    save_yesterday
    head -c 300 old.json >cut.json
    bad_usage stats new.txt --against cut.json
    stderr_has cut.json: 'ends too early'
    echo '{}' >other.json
    bad_usage stats new.txt --against other.json
    stderr_has 'other.json: "stats_version" is missing' 'stats --json'
    sed 's/"stats_version": 1/"stats_version": 2/' old.json >newer.json
    bad_usage stats new.txt --against newer.json
    stderr_has 'version 2' upgrade
    sed 's/"values": 200/"values": 201/' old.json >edited.json
    bad_usage stats new.txt --against edited.json
    stderr_has 'edited.json: column 1:'
    system_failure stats new.txt --against missing.json
}

@test "a late slot starts the count again" {
    { counted_rows 20000 && echo 'click:1 late:5'; } >in.txt
    succeeds stats in.txt --json
    expect_equal "$(json_value "$stdout" 'it["positives"], [c["rows"] for c in it["columns"]]')" \
        '1 [20001, 20000, 1]'
}

@test "a bad row leaves no output, or is counted as rejected" {
    { counted_rows 20000 && echo 'click:1 a:x'; } >in.txt
    bad_data stats in.txt -o s.json --html s.html
    expect_files in.txt
    succeeds stats in.txt --on-error skip-row
    stdout_has '20,000 rows' 'rejected: 1'
}
