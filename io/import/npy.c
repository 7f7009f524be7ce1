/* The format is that of numpy.lib.format, versions 1 to 3. */
#include "io/import/npy.h"

#include "io/import/signature.h"
#include "kernels/base/sizes.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_HEADER = 10000 }; /* NumPy's own limit */

/* The header is a Python dict. This is the text of one of its values, and all after it; empty if the key is missing. */
static const char *value_of(const char *header, const char *key)
{
    const char *at = strstr(header, key);
    at = at ? strchr(at, ':') : NULL;
    return at ? at + strspn(at, ": ") : "";
}

static bool parse_shape(struct shape *shape, const char *at)
{
    if (*at++ != '(')
        return false;
    while (isdigit((unsigned char)*at) && shape->rank < SHAPE_MAX_RANK) {
        char *end = NULL;
        shape->dim[shape->rank++] = strtoull(at, &end, 10);
        at = end + strspn(end, "L, ");
    }
    return *at == ')';
}

static bool read_header(struct npy *n, bool *fortran, struct error *err)
{
    unsigned char lead[12] = {0};
    char header[MAX_HEADER + 1] = {0}, type[8] = {0};
    bool whole = fread(lead, 8, 1, n->file) == 1;
    struct element field = {'u', lead[6] == 1 ? 2 : 4, false};
    whole = whole && fread(lead + 8, field.size, 1, n->file) == 1;
    size_t length = element_bits(lead + 8, field);
    if (!whole || lead[6] < 1 || lead[6] > 3 || length > MAX_HEADER || fread(header, length, 1, n->file) != 1)
        return error_input(err, "its header is damaged; copy or save the file again");
    n->start = 8 + field.size + length;
    if (sscanf(value_of(header, "descr"), "%*['\"]%7[^'\"]", type) == 1)
        n->element = element_parse(type);
    const char *order = value_of(header, "fortran_order");
    *fortran = *order == 'T';
    if (!n->element.kind || (*order != 'T' && *order != 'F') || !parse_shape(&n->shape, value_of(header, "shape")))
        return error_input(err, "it is not an array of real numbers in at most %d dimensions; save it as one",
                           SHAPE_MAX_RANK);
    return true;
}

static bool read_bytes(struct npy *n, void *out, size_t offset, size_t size, struct error *err)
{
    for (size_t done = 0; done < size;) {
        ssize_t got = pread(fileno(n->file), (char *)out + done, size_min(size - done, (size_t)1 << 30),
                            (off_t)(n->start + offset + done));
        if (got <= 0)
            return error_input(err, "it can no longer be read; leave it as it is while ctrlES runs");
        done += (size_t)got;
    }
    return true;
}

static bool hold_transposed(struct npy *n, size_t size, struct error *err)
{
    struct arena scratch = {0};
    void *stored = arena_bytes(&scratch, size, 1);
    n->held = arena_bytes(&n->arena, shape_count(n->shape), dtype_size(element_dtype(n->element)));
    bool ok = arena_check(&scratch, err) && arena_check(&n->arena, err) && read_bytes(n, stored, 0, size, err);
    if (ok) {
        size_t strides[SHAPE_MAX_RANK];
        elements_strides(strides, n->shape, true);
        elements_gather(n->held, element_dtype(n->element), stored, n->element, n->shape, strides);
    }
    arena_free(&scratch);
    return ok;
}

static bool open_array(struct npy *n, const char *path, struct error *err)
{
    size_t file_size = 0;
    bool fortran = false;
    n->file = signature_open(&file_size, path, "\x93NUMPY", "numpy.save", err);
    if (!n->file || !read_header(n, &fortran, err))
        return false;
    size_t size = elements_bytes(n->shape, n->element.size);
    if (size > file_size - n->start)
        return error_input(err, "it is cut short of its shape %s; copy or save the file again",
                           shape_text(n->shape).text);
    return !fortran || hold_transposed(n, size, err);
}

bool npy_open(struct npy *n, const char *path, struct error *err)
{
    n->path = arena_printf(&n->arena, "%s", path);
    return open_array(n, path, err) || error_within(err, "%s", path);
}

static void read_held(const struct npy *n, void *out, enum dtype dtype, size_t first, size_t count)
{
    struct tensor held = {.dtype = element_dtype(n->element), .data = n->held};
    if (dtype == held.dtype)
        memcpy(out, n->held + first * dtype_size(dtype), count * dtype_size(dtype));
    else
        for (size_t i = 0; i < count; i++)
            ((float *)out)[i] = (float)tensor_number(&held, first + i);
}

bool npy_read(struct npy *n, void *out, enum dtype dtype, size_t first, size_t count, struct error *err)
{
    if (n->held) {
        read_held(n, out, dtype, first, count);
        return true;
    }
    if (dtype == DTYPE_U8)
        return read_bytes(n, out, first, count, err) || error_within(err, "%s", n->path);
    unsigned char chunk[1 << 16];
    size_t size = n->element.size, stride = 1;
    for (size_t done = 0; done < count; done += sizeof chunk / size) {
        size_t part = size_min(count - done, sizeof chunk / size);
        if (!read_bytes(n, chunk, (first + done) * size, part * size, err))
            return error_within(err, "%s", n->path);
        elements_gather((char *)out + done * dtype_size(dtype), dtype, chunk, n->element, SHAPE(part), &stride);
    }
    return true;
}

void npy_close(struct npy *n)
{
    if (n->file)
        fclose(n->file);
    arena_free(&n->arena);
    *n = (struct npy){0};
}
