/* libFuzzer's entry for the .npy reader. It writes input.npy in the current folder. */
#include "io/import/npy.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    remove("input.npy"); /* some file systems sync a file that is written over */
    FILE *file = fopen("input.npy", "wb");
    if (!file || fwrite(data, 1, size, file) != size || fclose(file) != 0)
        abort();
    struct npy n = {0};
    struct error err = {0};
    if (npy_open(&n, "input.npy", &err)) {
        size_t count = shape_count(n.shape), half = count / 2;
        enum dtype own = element_dtype(n.element);
        void *first = malloc(half * sizeof(float) + 1), *rest = malloc((count - half) * dtype_size(own) + 1);
        if (!npy_read(&n, first, DTYPE_F32, 0, half, &err) || !npy_read(&n, rest, own, half, count - half, &err))
            abort();
        free(first);
        free(rest);
    } else if (err.status != STATUS_BAD_INPUT) {
        abort();
    }
    npy_close(&n);
    return 0;
}
