#!/usr/bin/env bats
# Spin goes through every interleaving of each model. Each is then checked again with one wake-up
# taken out, which must fail: a check that passes whatever the model says would prove nothing.

# search MODEL [-DSETTING]...: prints Spin's report.
search() {
    cd "$BATS_TEST_TMPDIR" || return
    cp "$BATS_TEST_DIRNAME/$1.pml" .
    spin -a "${@:2}" "$1.pml" && cc -O0 ${LONG_TESTS:+-O2} -w -DSAFETY -DNOCLAIM -o pan pan.c && ./pan -n -m1000 -w"$((${LONG_TESTS:+6} + 20))"
}

holds() {
    run search "$@"
    echo "$output"
    [[ $output == *'errors: 0'* && $output != *'not completed'* && $output != *'too small'* ]]
}

fails_with() {
    for mutation in "${@:2}"; do
        run search "$1" "-D$mutation" -DNSENDERS=1 -DNRECEIVERS=1
        echo "$mutation: $output"
        [[ $output == *'errors: 1'* ]] || return
    done
}

@test "an event wakes every waiter" {
    holds event
    fails_with event NO_WAKE NO_MARK
}

@test "the channel loses no item and no wake-up" {
    holds channel -DNSENDERS=2 -DNRECEIVERS=1
    holds channel -DNSENDERS=1 -DNRECEIVERS=2
    fails_with channel NO_WAKE_FOR_ROOM NO_WAKE_ON_CLOSE NO_WAIT_AFTER_TIMEOUT
}

@test "nor with two senders and two receivers" {
    [[ -n ${LONG_TESTS:-} ]] || skip 'it takes minutes: make stress'
    holds channel
}

@test "the pool runs each task once, and loses no wake-up" {
    holds pool
    fails_with pool NO_WAKE_ON_SUBMIT NO_WAKE_AFTER_ROUND NO_WAKE_ON_SHUTDOWN
}

@test "a pass ends, wherever it is stopped" {
    holds pass
    fails_with pass NO_WAKE_OF_INPUT NO_CLOSE_AT_END NO_CLOSE_ON_STOP
}
