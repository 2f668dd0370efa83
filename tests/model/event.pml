/* sync/event.h over the futex call: two waiters and one setter. The other models take an event as a
 * plain flag, which this one justifies. */
#define CLEAR 0
#define AWAITED 1
#define SET 2

byte state = CLEAR;
bool is_asleep[2];

active [2] proctype waiter()
{
    byte seen;
    do
    :: state == SET -> break
    :: else ->
#ifdef NO_MARK
        seen = state;
        atomic { is_asleep[_pid] = seen != SET && state == seen };
#else
        atomic { seen = state; state = (seen == CLEAR -> AWAITED : seen) };
        /* The kernel compares and sleeps in one step. */
        atomic { is_asleep[_pid] = seen != SET && state == AWAITED };
#endif
        !is_asleep[_pid]
    od
}

active proctype setter()
{
    byte before;
    atomic { before = state; state = SET };
#ifndef NO_WAKE
    if
    :: before == AWAITED -> atomic { is_asleep[0] = false; is_asleep[1] = false }
    :: else
    fi
#endif
}
