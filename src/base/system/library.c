/* Loads an optional library, and looks its functions up. */
#include "base/system/library.h"

#if (defined(HAVE_SNAPPY) || defined(HAVE_LZMA) || defined(HAVE_BZ2) || defined(HAVE_ARCHIVE)) && \
    !defined(LINKS_STATICALLY)
#include <dlfcn.h>
#include <pthread.h>
#include <string.h>

static enum ctr_status load(struct library *library, struct ctr_error *error)
{
    void *handle = dlopen(library->file, RTLD_NOW | RTLD_LOCAL);
    bool is_complete = handle != NULL;
    for (size_t i = 0; is_complete && library->names[i]; i++) {
        void *function = dlsym(handle, library->names[i]);
        memcpy((char *)library->functions + i * sizeof function, (const void *)&function,
               sizeof function);
        is_complete = function != NULL;
    }
    library->is_loaded = is_complete;
    if (is_complete)
        return CTR_OK;
    error_set(error, CTR_SYSTEM, 0, "cannot load the library for it: %s", dlerror());
    return error_remedy(error, "install %s, which Debian has in the package %s", library->file,
                        library->package);
}

enum ctr_status library_load(struct library *library, struct ctr_error *error)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    enum ctr_status status = library->is_loaded ? CTR_OK : load(library, error);
    pthread_mutex_unlock(&lock);
    return status;
}
#endif
