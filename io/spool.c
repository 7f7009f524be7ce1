#include "io/spool.h"

#include "io/files.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

struct spool {
    struct arena arena;
    const char *folder;
    int descriptor;
    size_t size;
    off_t end;
    Bytef *packed; /* [compressBound(size)] */
    struct extent {
        off_t at;
        size_t length;
    } * extents;
};

static bool fail(const struct spool *s, struct error *err)
{
    return error_failure(err, "cannot keep frames in %s: %s; set TMPDIR to a folder with room for them", s->folder,
                         strerror(errno));
}

struct spool *spool_new(size_t count, size_t size, struct error *err)
{
    struct spool *s = arena_new(struct spool, err);
    if (!s)
        return NULL;
    const char *folder = getenv("TMPDIR");
    s->folder = folder && *folder ? folder : "/var/tmp"; /* /tmp is often memory */
    s->size = size;
    s->packed = arena_take(&s->arena, Bytef, compressBound(size));
    s->extents = arena_take(&s->arena, struct extent, count);
    char *path = (char *)path_join(&s->arena, s->folder, "ctrlES-XXXXXX");
    if (!arena_check(&s->arena, err) || ((s->descriptor = mkstemp(path)) < 0 && !fail(s, err))) {
        arena_free(&s->arena);
        return NULL;
    }
    unlink(path);
    return s;
}

bool spool_write(struct spool *s, size_t record, const void *bytes, struct error *err)
{
    uLongf length = compressBound(s->size);
    if (compress2(s->packed, &length, bytes, s->size, Z_BEST_SPEED) != Z_OK)
        return fail(s, err);
    errno = ENOSPC; /* a short write sets none */
    if (pwrite(s->descriptor, s->packed, length, s->end) != (ssize_t)length)
        return fail(s, err);
    s->extents[record] = (struct extent){s->end, length};
    s->end += (off_t)length;
    return true;
}

bool spool_read(struct spool *s, void *bytes, size_t record, struct error *err)
{
    struct extent extent = s->extents[record];
    errno = EIO;
    return (pread(s->descriptor, s->packed, extent.length, extent.at) == (ssize_t)extent.length &&
            uncompress(bytes, &(uLongf){s->size}, s->packed, extent.length) == Z_OK) ||
           fail(s, err);
}

void spool_free(struct spool *s)
{
    if (!s)
        return;
    close(s->descriptor);
    arena_free(&s->arena);
}
