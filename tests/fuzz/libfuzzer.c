/* libFuzzer's entry. One program holds every target, and FUZZ_TARGET picks one. */
#include <stdlib.h>

#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t nbytes);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t nbytes)
{
    static const struct target *target;
    if (!target) {
        const char *name = getenv("FUZZ_TARGET");
        target = target_find(name ? name : "");
    }
    target->run(target, span_at((const char *)bytes, nbytes));
    return 0;
}
