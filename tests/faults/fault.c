/* Which call fails, and how. */
#include "fault.h"

#include <errno.h>
#include <execinfo.h>
#include <signal.h>
#include <unistd.h>

#include "base/compiler.h"

struct account *account;

const char *const call_names[NCALLS] = {
    [CALL_ALLOCATE] = "allocate", [CALL_MAP] = "map",       [CALL_OPEN] = "open",
    [CALL_READ] = "read",         [CALL_WRITE] = "write",   [CALL_SYNC] = "sync",
    [CALL_CLOSE] = "close",       [CALL_RENAME] = "rename", [CALL_STAT] = "stat",
    [CALL_LIST] = "list",         [CALL_MKDIR] = "mkdir",   [CALL_REMOVE] = "remove",
    [CALL_PIPE] = "pipe",         [CALL_POLL] = "poll",     [CALL_SPAWN] = "spawn",
    [CALL_THREAD] = "thread",
};

const char *const manner_names[NMANNERS] = {
    [MANNER_NONE] = "none",     [MANNER_ONCE] = "once",   [MANNER_ONWARDS] = "onwards",
    [MANNER_SIGNAL] = "signal", [MANNER_EINTR] = "eintr", [MANNER_EAGAIN] = "eagain",
    [MANNER_SHORT] = "short",
};

static const struct {
    int code;
    bool can_be_interrupted;
} failures[NCALLS] = {
    [CALL_ALLOCATE] = {ENOMEM, false}, [CALL_MAP] = {ENOMEM, false},
    [CALL_OPEN] = {EMFILE, true},      [CALL_READ] = {EIO, true},
    [CALL_WRITE] = {ENOSPC, true},     [CALL_SYNC] = {EIO, true},
    [CALL_CLOSE] = {EIO, true},        [CALL_RENAME] = {EIO, true},
    [CALL_STAT] = {EIO, true},         [CALL_LIST] = {EIO, true},
    [CALL_MKDIR] = {ENOSPC, true},     [CALL_REMOVE] = {EIO, true},
    [CALL_PIPE] = {EMFILE, false},     [CALL_POLL] = {ENOMEM, true},
    [CALL_SPAWN] = {EAGAIN, false},    [CALL_THREAD] = {EAGAIN, false},
};

/* Each thread's second try goes through. */
static bool is_first_try(enum call call)
{
    static _Thread_local bool was_refused[NCALLS];
    was_refused[call] = !was_refused[call];
    return was_refused[call];
}

static void note_fault(void)
{
    if (account->nfaults++ == 0)
        account->nframes = backtrace(account->frames, MAX_FRAMES);
}

/* The nap gives the thread that awaits signals its turn. */
static void signal_self(void)
{
    enum { NAP_MICROSECONDS = 5000 };
    note_fault();
    kill(getpid(), SIGTERM);
    usleep(NAP_MICROSECONDS);
}

static int choose_code(const struct fault *fault, enum call call, long number)
{
    switch (fault->manner) {
    case MANNER_ONCE:
        return call == fault->call && number == fault->n ? failures[call].code : 0;
    case MANNER_ONWARDS:
        return call == fault->call && number >= fault->n ? failures[call].code : 0;
    case MANNER_SIGNAL:
        if (call == fault->call && number == fault->n)
            signal_self();
        return 0;
    case MANNER_EINTR:
        return failures[call].can_be_interrupted && is_first_try(call) ? EINTR : 0;
    case MANNER_EAGAIN:
        return (call == CALL_READ || call == CALL_WRITE) && is_first_try(call) ? EAGAIN : 0;
    default:
        return 0;
    }
}

bool fault_strikes(enum call call)
{
    int code = account ? choose_code(&account->fault, call, ++account->ncalls[call]) : 0;
    if (!code)
        return false;
    note_fault();
    errno = code;
    return true;
}

size_t fault_allows(size_t nbytes)
{
    if (!account || account->fault.manner != MANNER_SHORT || nbytes <= (size_t)account->fault.n)
        return nbytes;
    account->nfaults++;
    return (size_t)account->fault.n;
}
