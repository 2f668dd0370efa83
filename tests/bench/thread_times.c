/*
 * With this in LD_PRELOAD, each thread prints its name and its CPU seconds to standard error as it
 * ends. /proc forgets a thread at that moment, so polling would miss its last work.
 */
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

typedef int create_function(pthread_t *, const pthread_attr_t *, void *(*)(void *), void *);

struct start {
    void *(*routine)(void *);
    void *argument;
};

static void *run_and_report(void *allocated)
{
    struct start start = *(struct start *)allocated;
    free(allocated);
    void *result = start.routine(start.argument);

    char name[16];
    struct timespec used;
    if (pthread_getname_np(pthread_self(), name, sizeof name) ||
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used))
        abort();
    fprintf(stderr, "thread %s %lld.%09ld\n", name, (long long)used.tv_sec, used.tv_nsec);
    return result;
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*routine)(void *),
                   void *argument)
{
    create_function *create = (create_function *)dlsym(RTLD_NEXT, "pthread_create");
    struct start *start = malloc(sizeof *start);
    if (!start)
        return EAGAIN;
    *start = (struct start){routine, argument};
    int failure = create(thread, attributes, run_and_report, start);
    if (failure)
        free(start);
    return failure;
}
