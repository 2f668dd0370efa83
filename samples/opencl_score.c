/* Scores batches on an OpenCL device, and holds each score to the CPU's. The arguments are those of
 * ctrbatch.
 *
 * A producer reads batches into a channel. The main thread takes a few at a time, and submits them
 * to a pool whose contexts are command queues. A task only enqueues work: the pool's finish action
 * sends it off (clFlush), and waits for it (clFinish) either after each task or once for a round.
 *
 *     cc opencl_score.c -o opencl_score $(pkg-config --cflags --libs ctrbatch OpenCL) -lm
 *     ./opencl_score clicks.csv -b 8 */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <ctrbatch/channel.h>
#include <ctrbatch/pool.h>

#include "logistic.h"

enum { NQUEUES = 3, ROUND_NJOBS = 4 };
static const double tolerance = 1e-5;

static const char *kernel_source =
    "typedef struct { uint index; float value; } feature;\n"
    "kernel void score(global const float *weights, global const uint *starts,\n"
    "                  global const feature *features, global float *scores)\n"
    "{\n"
    "    size_t row = get_global_id(0);\n"
    "    float sum = 0;\n"
    "    for (uint i = starts[row]; i < starts[row + 1]; i++)\n"
    "        sum += weights[features[i].index] * features[i].value;\n"
    "    scores[row] = 1 / (1 + exp(-sum));\n"
    "}\n";

struct device {
    cl_device_id id;
    cl_context context;
    cl_program program;
    cl_mem weights;
};

/* A worker's context. Threads cannot share a kernel, since its arguments are part of it. */
struct queue {
    const struct device *device;
    cl_command_queue commands;
    cl_kernel kernel;
};

struct job {
    struct examples examples;
    float scores[];
};

struct producer {
    struct ctr_reader *reader;
    struct ctr_channel *jobs;
};

static enum ctr_status status_of(cl_int code, const char *action, struct ctr_error *error)
{
    if (code == CL_SUCCESS)
        return CTR_OK;
    *error = (struct ctr_error){.status = CTR_SYSTEM};
    snprintf(error->message, sizeof error->message, "cannot %s: OpenCL error %d", action, code);
    return CTR_SYSTEM;
}

static void require(cl_int code, const char *action)
{
    struct ctr_error error;
    check(status_of(code, action, &error), &error);
}

/* Does nothing if `*code` is a failure already. Without `bytes`, it is for the kernel to fill. */
static cl_mem make_buffer(const struct device *device, void *bytes, size_t nbytes, cl_int *code)
{
    cl_mem_flags flags = bytes ? CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR : CL_MEM_WRITE_ONLY;
    return *code ? NULL : clCreateBuffer(device->context, flags, nbytes, bytes, code);
}

static struct device open_device(float *weights)
{
    struct device device;
    cl_platform_id platform;
    cl_int code;
    require(clGetPlatformIDs(1, &platform, NULL), "find a platform");
    require(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device.id, NULL), "find a device");
    device.context = clCreateContext(NULL, 1, &device.id, NULL, NULL, &code);
    require(code, "make a context");
    device.program = clCreateProgramWithSource(device.context, 1, &kernel_source, NULL, &code);
    require(code ? code : clBuildProgram(device.program, 0, NULL, "", NULL, NULL),
            "build the kernel");
    device.weights = make_buffer(&device, weights, NWEIGHTS * sizeof *weights, &code);
    require(code, "copy the weights");
    return device;
}

static void destroy_queue(void *device, void *context)
{
    (void)device;
    struct queue *queue = context;
    if (queue->kernel)
        clReleaseKernel(queue->kernel);
    if (queue->commands)
        clReleaseCommandQueue(queue->commands);
    free(queue);
}

static enum ctr_status create_queue(void *shared, size_t thread_index, void **context,
                                    struct ctr_error *error)
{
    (void)thread_index;
    const struct device *device = shared;
    struct queue *queue = allocate(1, sizeof *queue);
    cl_int code;
    queue->device = device;
    queue->commands = clCreateCommandQueue(device->context, device->id, 0, &code);
    if (!code)
        queue->kernel = clCreateKernel(device->program, "score", &code);
    if (code)
        destroy_queue(shared, queue);
    else
        *context = queue;
    return status_of(code, "make a queue", error);
}

static enum ctr_status flush_queue(void *queue, struct ctr_error *error)
{
    return status_of(clFlush(((struct queue *)queue)->commands), "flush a queue", error);
}

static enum ctr_status finish_queue(void *queue, struct ctr_error *error)
{
    return status_of(clFinish(((struct queue *)queue)->commands), "finish a queue", error);
}

/* The scores arrive later. OpenCL keeps a released buffer until its commands have run. */
static enum ctr_status enqueue_scoring(void *context, void *argument, struct ctr_error *error)
{
    const struct queue *queue = context;
    struct job *job = argument;
    const struct examples *examples = &job->examples;
    size_t nrows = examples->nrows, nfeatures = examples->starts[nrows];
    cl_int code = CL_SUCCESS;
    cl_mem buffers[4] = {queue->device->weights};
    buffers[1] =
        make_buffer(queue->device, examples->starts, (nrows + 1) * sizeof(uint32_t), &code);
    buffers[2] =
        make_buffer(queue->device, examples->features, nfeatures * sizeof(struct feature), &code);
    buffers[3] = make_buffer(queue->device, NULL, nrows * sizeof(float), &code);
    for (cl_uint i = 0; i < 4 && !code; i++)
        code = clSetKernelArg(queue->kernel, i, sizeof(cl_mem), &buffers[i]);
    if (!code)
        code = clEnqueueNDRangeKernel(queue->commands, queue->kernel, 1, NULL, &nrows, NULL, 0,
                                      NULL, NULL);
    if (!code)
        code = clEnqueueReadBuffer(queue->commands, buffers[3], CL_FALSE, 0, nrows * sizeof(float),
                                   job->scores, 0, NULL, NULL);
    for (size_t i = 1; i < 4 && buffers[i]; i++)
        clReleaseMemObject(buffers[i]);
    return status_of(code, "enqueue a batch", error);
}

static void free_job(void *context, void *job)
{
    (void)context;
    free_examples(((struct job *)job)->examples);
    free(job);
}

/* The end, or the failure, reaches the consumer through the channel. */
static enum ctr_status produce(void *context, void *argument, struct ctr_error *error)
{
    (void)context;
    const struct producer *producer = argument;
    struct ctr_batch batch;
    enum ctr_status status = ctr_reader_start(producer->reader, error);
    while (status == CTR_OK &&
           (status = ctr_reader_next(producer->reader, &batch, error)) == CTR_OK) {
        struct job *job = allocate(1, sizeof *job + batch.nrows * sizeof(float));
        job->examples = make_examples(producer->reader, batch);
        if ((status = ctr_channel_put(producer->jobs, job)) != CTR_OK) {
            free_job(NULL, job);
            ctr_channel_explain(producer->jobs, status, error);
        }
    }
    if (status == CTR_CLOSED)
        ctr_channel_close(producer->jobs);
    else
        ctr_channel_kill(producer->jobs, error);
    return CTR_OK;
}

/* The two ways to wait take turns here; a real program would choose one. */
static void score_round(struct ctr_pool *pool, size_t round, void *const *jobs, size_t njobs)
{
    struct ctr_error error;
    struct ctr_task tasks[ROUND_NJOBS];
    for (size_t i = 0; i < njobs; i++)
        tasks[i] = (struct ctr_task){enqueue_scoring, jobs[i]};
    bool waits_after_each_task = round % 2;
    ctr_pool_set_finish_action(pool, waits_after_each_task ? CTR_FINISH_FLUSH_AND_WAIT
                                                           : CTR_FINISH_FLUSH);
    check(ctr_pool_run(pool, tasks, njobs, &error), &error);
    if (!waits_after_each_task)
        check(ctr_pool_finish_all(pool, &error), &error);
}

/* Prints the device's scores, and counts those that differ from the CPU's. */
static size_t report(const float *weights, const struct job *job)
{
    size_t nwrong = 0;
    for (size_t row = 0; row < job->examples.nrows; row++) {
        printf("%.7f\n", job->scores[row]);
        nwrong += !(fabs(job->scores[row] - predict(weights, job->examples, row)) <= tolerance);
    }
    return nwrong;
}

int main(int argc, char **argv)
{
    static float weights[NWEIGHTS]; /* made up; a real program would load them */
    for (size_t i = 0; i < NWEIGHTS; i++)
        weights[i] = (float)(sin((double)i) / 4);

    struct ctr_error error;
    struct producer producer = {.reader = open_labelled(argc, argv)};
    struct device device = open_device(weights);
    struct ctr_channel_options channel = {.capacity = ROUND_NJOBS, .discard = free_job};
    struct ctr_pool_options producing = {.name = "producer", .nthreads = 1};
    struct ctr_pool_options scoring = {
        .name = "queue",
        .nthreads = NQUEUES,
        .contexts = {create_queue, destroy_queue, flush_queue, finish_queue, &device}};
    struct ctr_pool *producer_thread, *pool;
    check(ctr_channel_create(&channel, &producer.jobs, &error), &error);
    check(ctr_pool_create(&scoring, &pool, &error), &error);
    check(ctr_pool_create(&producing, &producer_thread, &error), &error);
    check(ctr_pool_submit(producer_thread, produce, &producer, NULL, &error), &error);

    enum ctr_status status;
    void *jobs[ROUND_NJOBS];
    size_t njobs, nwrong = 0;
    for (size_t round = 0; (status = ctr_channel_get_many(producer.jobs, jobs, ROUND_NJOBS, &njobs,
                                                          INFINITY)) == CTR_OK;
         round++) {
        score_round(pool, round, jobs, njobs);
        for (size_t i = 0; i < njobs; i++) {
            nwrong += report(weights, jobs[i]);
            free_job(NULL, jobs[i]);
        }
    }
    ctr_pool_destroy(producer_thread);
    ctr_pool_destroy(pool);
    print_warnings(producer.reader);
    ctr_reader_close(producer.reader);
    if (status != CTR_CLOSED)
        check(ctr_channel_explain(producer.jobs, status, &error), &error);
    ctr_channel_destroy(producer.jobs);
    clReleaseMemObject(device.weights);
    clReleaseProgram(device.program);
    clReleaseContext(device.context);
    fprintf(stderr, "%zu scores differ from the CPU's\n", nwrong);
    return nwrong ? EXIT_FAILURE : EXIT_SUCCESS;
}
