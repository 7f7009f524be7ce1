#include "kernels/base/bundle.h"

#include <string.h>

/* The slot that holds `name`, or the empty one where it belongs. The hash is FNV-1a. */
static size_t *slot_of(const struct bundle *b, const char *name)
{
    uint64_t hash = 0xcbf29ce484222325;
    for (const char *c = name; *c; c++)
        hash = (hash ^ (unsigned char)*c) * 0x100000001b3;
    for (;; hash++) {
        size_t *slot = &b->slots[hash % (2 * b->capacity)];
        if (*slot == 0 || strcmp(b->tensors[*slot - 1].name, name) == 0)
            return slot;
    }
}

static bool grow(struct bundle *b)
{
    size_t capacity = b->capacity ? 2 * b->capacity : 64;
    struct tensor *tensors = arena_take(&b->arena, struct tensor, capacity);
    size_t *slots = arena_take(&b->arena, size_t, 2 * capacity);
    if (!tensors || !slots)
        return false;
    for (size_t i = 0; i < b->count; i++)
        tensors[i] = b->tensors[i];
    b->tensors = tensors;
    b->slots = slots;
    b->capacity = capacity;
    for (size_t i = 0; i < b->count; i++)
        *slot_of(b, tensors[i].name) = i + 1;
    return true;
}

struct tensor *bundle_view(struct bundle *b, const char *name, enum dtype dtype, struct shape shape, const void *data,
                           const char *about)
{
    if (b->count == b->capacity && !grow(b))
        return NULL;
    size_t *slot = slot_of(b, name);
    if (*slot == 0)
        *slot = ++b->count;
    struct tensor *tensor = &b->tensors[*slot - 1];
    *tensor = (struct tensor){.name = arena_printf(&b->arena, "%s", name),
                              .about = arena_printf(&b->arena, "%s", about),
                              .dtype = dtype,
                              .shape = shape,
                              .data = (void *)data};
    return tensor;
}

void *bundle_add(struct bundle *b, const char *name, enum dtype dtype, struct shape shape, const void *data,
                 const char *about)
{
    size_t count = shape_count(shape);
    void *copy = arena_bytes(&b->arena, count, dtype_size(dtype));
    if (!copy)
        return NULL;
    if (dtype == DTYPE_TEXT) {
        for (size_t i = 0; i < count; i++)
            ((const char **)copy)[i] = data ? arena_printf(&b->arena, "%s", ((const char *const *)data)[i]) : "";
    } else if (data) {
        memcpy(copy, data, count * dtype_size(dtype));
    }
    return bundle_view(b, name, dtype, shape, copy, about) ? copy : NULL;
}

void bundle_add_int(struct bundle *b, const char *name, int64_t value, const char *about)
{
    bundle_add(b, name, DTYPE_I64, SCALAR, &value, about);
}

void bundle_add_real(struct bundle *b, const char *name, double value, const char *about)
{
    bundle_add(b, name, DTYPE_F64, SCALAR, &value, about);
}

void bundle_add_text(struct bundle *b, const char *name, const char *text, const char *about)
{
    bundle_add(b, name, DTYPE_TEXT, SCALAR, &text, about);
}

void bundle_copy(struct bundle *b, const char *new_prefix, const struct bundle *from, const char *old_prefix)
{
    size_t skip = strlen(old_prefix);
    for (size_t i = 0, count = from->count; i < count; i++) {
        struct tensor t = from->tensors[i];
        if (strncmp(t.name, old_prefix, skip) != 0)
            continue;
        const char *name = arena_printf(&b->arena, "%s%s", new_prefix, t.name + skip);
        if (bundle_add(b, name, t.dtype, t.shape, t.data, t.about))
            b->tensors[*slot_of(b, name) - 1].column = t.column;
    }
}

const struct tensor *bundle_find(const struct bundle *b, const char *name)
{
    size_t position = b->count ? *slot_of(b, name) : 0;
    return position ? &b->tensors[position - 1] : NULL;
}

const struct tensor *bundle_need(const struct bundle *b, const char *name, enum dtype dtype, struct shape shape,
                                 struct error *err)
{
    const struct tensor *t = bundle_find(b, name);
    if (!t) {
        error_record(err, STATUS_BAD_INPUT, "/%s is missing", name);
        return NULL;
    }
    if (t->dtype != dtype || t->shape.rank != shape.rank) {
        error_record(err, STATUS_BAD_INPUT, "/%s is %s %s, but must be %s with %zu dimensions", name,
                     dtype_name(t->dtype), shape_text(t->shape).text, dtype_name(dtype), shape.rank);
        return NULL;
    }
    for (size_t i = 0; i < shape.rank; i++)
        if (shape.dim[i] == ANY_SIZE)
            shape.dim[i] = t->shape.dim[i];
    if (memcmp(shape.dim, t->shape.dim, shape.rank * sizeof(size_t)) != 0) {
        error_record(err, STATUS_BAD_INPUT, "/%s has shape %s, but must be %s", name, shape_text(t->shape).text,
                     shape_text(shape).text);
        return NULL;
    }
    return t;
}

double bundle_number(const struct bundle *b, const char *name, double otherwise)
{
    const struct tensor *t = bundle_find(b, name);
    return t && t->dtype != DTYPE_TEXT && shape_count(t->shape) == 1 ? tensor_number(t, 0) : otherwise;
}

const char *bundle_text(const struct bundle *b, const char *name, const char *otherwise)
{
    const struct tensor *t = bundle_find(b, name);
    return t && t->dtype == DTYPE_TEXT && shape_count(t->shape) == 1 ? *(const char **)t->data : otherwise;
}

void bundle_free(struct bundle *b)
{
    arena_free(&b->arena);
    *b = (struct bundle){0};
}
