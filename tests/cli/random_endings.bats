#!/usr/bin/env bats
# Short runs with random threads and capacities, each ended at a random moment. ENDING_RUNS sets how
# many each test makes, and ENDING_SEED varies them.

# shellcheck source=tests/cli/common.bash
source "$BATS_TEST_DIRNAME/common.bash"

: "${ENDING_RUNS:=$(is_sanitized && echo 9 || echo 24)}" "${ENDING_SEED:=1}"

streams=(
    '-t arrow'
    '-t parquet'
    '-t csv --compress gzip'
    '--shuffle --memory 1M'
    '--shuffle-window 500 --epochs 2'
    '--interleave 3 --rank 1/2'
)

files=(
    '-o out.arrow --on-error skip-row --rejects rejects --report report'
    '-o out.npy'
    '--shuffle --memory 1M --temp-dir . -o out.parquet'
    '--interleave 3 --epochs 2 -o out.arrow'
    '-c "a vocab" --temp-dir . -o out.arrow'
    '--per-file -o out/'
    '--split x=0.5,y=0.5 --rows-per-file 2000 -o out/'
    'fit -c "a vocab" -o out/'
    'stats -o out.json --html out.html'
)

make_inputs() {
    RANDOM=$ENDING_SEED
    mkdir ../in
    counted_rows 6000 >../in/1
    gzip <../in/1 >../in/2.gz
    counted_rows 3000 >../in/3
}

# prepare WAY THREADS CAPACITY; sets $command.
prepare() {
    eval "command=(ctrbatch $1 ../in -q -b 200 -j $2 --capacity $3)"
}

prepare_at_random() {
    prepare "$1" $((1 + RANDOM % 6)) $((RANDOM % 3 ? RANDOM % 3 : 50))
    ((RANDOM % 2)) || command+=(--block-size $((50 + RANDOM % 1000)))
}

# Each file under a final name is that of the undisturbed run in the folder $1. A journal is no output.
expect_only_whole_files() {
    local file
    while read -r file; do
        cmp "$file" "$1/$file" || return
    done < <(find . -type f \( -name '*.tmp' -o ! -path '*/.ctrbatch/*' \))
    expect_equal "$(find . -name '*.tmp')" '' || return
    # A fitted folder, the files of npy and a folder that is marked finished are whole or absent.
    if [[ -e out/index || -e out/_SUCCESS || -e out_labels.npy ]]; then
        diff -rq -x .ctrbatch . "$1"
    fi
}

@test "a pipe that closes at a random byte has had the right bytes, and ends the run quietly" {
    make_inputs
    for way in "${!streams[@]}"; do
        prepare "${streams[way]}" 1 1
        "${command[@]}" >"../whole$way"
    done
    for ((run = 0; run < ENDING_RUNS; run++)); do
        way=$((run % ${#streams[@]}))
        prepare_at_random "${streams[way]}"
        nbytes=$(stat -c %s "../whole$way")
        nbytes=$((nbytes * RANDOM / 32768 >> RANDOM % 4))
        echo "run $run, closed after $nbytes bytes: ${command[*]}" >../last
        {
            code=0
            timeout -s KILL 60 env --default-signal=PIPE "${command[@]}" 2>"$stderr" || code=$?
            echo "$code" >../status
        } | head -c "$nbytes" >"$stdout"
        [[ $(<../status) =~ ^(0|141)$ && ! -s $stderr ]] &&
            cmp -n "$nbytes" "$stdout" "../whole$way" ||
            fail "$(cat ../last ../status "$stderr")"
    done
}

@test "a signal at a random moment ends the run quietly, and leaves only whole files" {
    make_inputs
    signals=(INT TERM HUP)
    for way in "${!files[@]}"; do
        prepare "${files[way]}" 2 1
        mkdir "../whole$way"
        start=${EPOCHREALTIME/[.,]/}
        (cd "../whole$way" && "${command[@]}")
        microseconds[way]=$((${EPOCHREALTIME/[.,]/} - start))
    done
    nended=0
    for ((run = 0; run < ENDING_RUNS; run++)); do
        way=$((run % ${#files[@]})) signal=${signals[RANDOM % 3]} status=0
        prepare_at_random "${files[way]}"
        delay=$((1 + microseconds[way] * RANDOM / 32768))e-6
        timeout --foreground --preserve-status -k 60 -s "$signal" "$delay" "${command[@]}" \
            2>"$stderr" || status=$?
        context="run $run, $signal after $delay s, status $status: ${command[*]}"
        if ((status == 0)); then
            diff -r -x .ctrbatch . "../whole$way" || fail "$context"
            microseconds[way]=$((microseconds[way] * 9 / 10))
        else
            expect_equal "$status" $((128 + $(kill -l "$signal"))) || fail "$context" "$(<"$stderr")"
            microseconds[way]=$((microseconds[way] * 21 / 20)) nended=$((nended + 1))
        fi
        [[ ! -s $stderr ]] || fail "$context" "$(<"$stderr")"
        expect_only_whole_files "../whole$way" || fail "$context" "$(find .)"
        find . -mindepth 1 -delete
    done
    ((nended > 0))
}
