/* System V segments, since a file would be left behind by a process that is killed. Each is marked
 * for removal as soon as it is made. Linux still lists such a segment and lets others attach it,
 * and they know it by the stamp at its start. */
#include "base/system/shared_memory.h"

#include <sys/mman.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/compiler.h"

enum { HEAD_NBYTES = 64, OWNER_ONLY = S_IRUSR | S_IWUSR };

static char *attach(int id)
{
    void *segment = shmat(id, NULL, 0);
    return (intptr_t)segment == -1 ? NULL : segment;
}

/* Only a segment that this user made, and that nobody else can write, is trusted. */
static char *find(const struct shared_stamp *stamp, size_t nbytes)
{
    struct shm_info all;
    struct shmid_ds about;
    for (int index = shmctl(0, SHM_INFO, (void *)&all); index >= 0; index--) {
        int id = shmctl(index, SHM_STAT, &about);
        if (id < 0 || about.shm_segsz != nbytes || about.shm_perm.cuid != geteuid() ||
            about.shm_perm.uid != geteuid() || about.shm_perm.mode != (OWNER_ONLY | SHM_DEST))
            continue;
        char *segment = attach(id);
        if (segment && memcmp(segment, stamp, sizeof *stamp) == 0)
            return segment;
        if (segment)
            shmdt(segment);
    }
    return NULL;
}

static char *create(const struct shared_stamp *stamp, size_t nbytes)
{
    int id = shmget(IPC_PRIVATE, nbytes, OWNER_ONLY);
    if (id < 0)
        return NULL;
    char *segment = attach(id);
    shmctl(id, IPC_RMID, NULL);
    if (segment)
        memcpy(segment, stamp, sizeof *stamp);
    return segment;
}

/* Its maker may still be filling the segment, or may have died. So each user writes what is
 * missing, and nobody waits. Two that write at once write the same bytes. */
static void complete(char *to, struct span from)
{
    for (size_t done = 0, step; done < from.nbytes; done += step) {
        step = MIN(from.nbytes - done, 64 * KIB);
        if (memcmp(to + done, from.at + done, step) != 0)
            memcpy(to + done, from.at + done, step);
    }
}

const char *shared_memory_open(const struct span *pieces, size_t npieces,
                               const struct shared_stamp *stamp)
{
    size_t nbytes = HEAD_NBYTES;
    for (size_t i = 0; i < npieces; i++)
        nbytes += pieces[i].nbytes;
    char *segment = find(stamp, nbytes);
    if (!segment && !(segment = create(stamp, nbytes)))
        return NULL;
    for (size_t i = 0, place = HEAD_NBYTES; i < npieces; place += pieces[i++].nbytes)
        complete(segment + place, pieces[i]);
    mprotect(segment, nbytes, PROT_READ);
    return segment + HEAD_NBYTES;
}

void shared_memory_close(const char *bytes)
{
    shmdt(bytes - HEAD_NBYTES);
}
