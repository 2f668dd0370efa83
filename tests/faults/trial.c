/* The child calls main as a function: a start costs only a fork, and what main leaves behind can be
 * counted. */
#include "trial.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#define OUT_PATH "../stdout"
#define MESSAGES_PATH "../stderr"

/* An endless loop is ended long before a patient driver would. */
enum { MAX_CPU_SECONDS = 5 };

static int count_descriptors(void)
{
    enum { MAX_COUNTED = 64 };
    int count = 0;
    for (int fd = 0; fd < MAX_COUNTED; fd++)
        count += fcntl(fd, F_GETFD) >= 0;
    return count;
}

static void redirect(int fd, int target)
{
    require(fd >= 0 && dup2(fd, target) == target && close(fd) == 0, "a redirection");
}

/* The file must fit in the pipe. */
static int fill_pipe(const char *path)
{
    struct buffer bytes = {0};
    int fds[2] = {-1, -1};
    if (path)
        file_load(path, &bytes);
    require(pipe(fds) == 0 &&
                write(fds[1], buffer_span(&bytes).at, bytes.nbytes) == (ssize_t)bytes.nbytes,
            "stdin");
    close(fds[1]);
    buffer_free(&bytes);
    return fds[0];
}

static _Noreturn void be_child(const struct job *job, bool resumes, struct account *shared)
{
    const char *words[MAX_WORDS + 2] = {0};
    int nwords = job->nwords;
    memcpy(words, job->words, (size_t)nwords * sizeof *words);
    if (resumes)
        words[nwords++] = "--resume";
    redirect(fill_pipe(job->piped_path), STDIN_FILENO);
    redirect(open(OUT_PATH, O_WRONLY | O_CREAT | O_TRUNC, S_IRUSR | S_IWUSR), STDOUT_FILENO);
    redirect(open(MESSAGES_PATH, O_WRONLY | O_CREAT | O_TRUNC, S_IRUSR | S_IWUSR), STDERR_FILENO);
    setrlimit(RLIMIT_CPU, &(struct rlimit){MAX_CPU_SECONDS, MAX_CPU_SECONDS});
    int ndescriptors = count_descriptors();

    account = shared;
    int status = job->main(nwords, (char **)words);
    account = NULL;

    shared->ndescriptors = count_descriptors() - ndescriptors;
    shared->has_child = waitpid(-1, NULL, WNOHANG) >= 0;
    shared->has_returned = true;
    _exit(status);
}

static void await(pid_t child, const sigset_t *ending, long patience_ms, struct outcome *outcome)
{
    struct timespec patience = {patience_ms / 1000, patience_ms % 1000 * 1000000};
    int status = 0;
    bool has_hung = false;
    while (waitpid(child, &status, has_hung ? 0 : WNOHANG) != child) {
        if (sigtimedwait(ending, NULL, &patience) < 0 && errno == EAGAIN) {
            has_hung = true;
            kill(child, SIGKILL);
        }
    }
    outcome->status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

void trial_run(const struct job *job, struct fault fault, bool resumes, struct outcome *outcome)
{
    static struct account *shared;
    sigset_t ending, before;
    if (!shared)
        shared =
            mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    require(shared != MAP_FAILED, "shared memory");
    memset(shared, 0, sizeof *shared);
    shared->fault = fault;
    shared->has_plain_file_system = job->traits & TRAIT_PLAIN_FS;

    sigemptyset(&ending);
    sigaddset(&ending, SIGCHLD);
    sigprocmask(SIG_BLOCK, &ending, &before);
    fflush(stdout);
    pid_t child = fork();
    require(child >= 0, "fork");
    if (!child) {
        sigprocmask(SIG_SETMASK, &before, NULL);
        be_child(job, resumes, shared);
    }
    await(child, &ending, job->patience_ms, outcome);
    sigprocmask(SIG_SETMASK, &before, NULL);

    memcpy(&outcome->account, shared, sizeof *shared);
    file_load(OUT_PATH, &outcome->out);
    file_load(MESSAGES_PATH, &outcome->messages);
    tree_load(&outcome->tree);
}

void outcome_free(struct outcome *outcome)
{
    buffer_free(&outcome->out);
    buffer_free(&outcome->messages);
    tree_free(&outcome->tree);
}
