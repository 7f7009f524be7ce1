#include "io/import/flatten.h"

#include "io/import/elements.h"
#include "io/import/pickle.h"
#include "kernels/base/sizes.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/* Sharing lets a small pickle stand for endless data, so all work is paid for, in bytes, from an allowance. */
enum { BASE_ALLOWANCE = 256 << 20, ALLOWANCE_PER_BYTE = 16, VALUE_COST = 256, MAX_DEPTH = 32 };

struct walk {
    struct bundle *to;
    struct storages *storages;
    struct arena scratch;
    struct error *err;
    size_t allowance, depth;
    const struct pickled *parents[MAX_DEPTH];
    char path[1024];
};

static bool spend(struct walk *w, size_t cost)
{
    if (cost > w->allowance)
        return error_input(w->err, "it unfolds to far more data than it holds; save the state dict and settings alone");
    w->allowance -= cost;
    return true;
}

/* NULL on failure. */
static void *add(struct walk *w, enum dtype dtype, struct shape shape, const void *data)
{
    if (!spend(w, elements_bytes(shape, dtype_size(dtype))))
        return NULL;
    void *copy = bundle_add(w->to, w->path, dtype, shape, data, "");
    return arena_check(&w->to->arena, w->err) ? copy : NULL;
}

/* A text as a C string, cut short to fit; empty for any other value. */
struct word {
    char text[64];
};

static struct word word_of(const struct pickled *value)
{
    struct word word = {0};
    if (value->kind == PICKLED_TEXT)
        memcpy(word.text, value->bytes, size_min(value->size, sizeof word.text - 1));
    return word;
}

/* Whether an object is made by this function or class, or by any if `name` is NULL, from within this package. */
static bool made_by(const struct pickled *value, const char *package, const char *name)
{
    return strncmp(word_of(pickled_item(value->callee, 0)).text, package, strlen(package)) == 0 &&
           (!name || pickled_is(pickled_item(value->callee, 1), name));
}

static bool read_shape(struct shape *shape, const struct pickled *list)
{
    *shape = (struct shape){.rank = list->count};
    for (size_t i = 0; i < list->count; i++) {
        if (i == SHAPE_MAX_RANK || list->items[i]->kind != PICKLED_INT || list->items[i]->integer < 0)
            return false;
        shape->dim[i] = (size_t)list->items[i]->integer;
    }
    return list->kind == PICKLED_LIST;
}

/* An array's place in some bytes, in elements. */
struct view {
    struct element element;
    struct shape shape;
    size_t offset, strides[SHAPE_MAX_RANK];
};

static bool view_fits(const struct view *v, size_t size)
{
    size_t last = v->offset, reach = 0;
    for (size_t i = 0; i < v->shape.rank; i++)
        if (__builtin_mul_overflow(v->shape.dim[i] - 1, v->strides[i], &reach) ||
            __builtin_add_overflow(last, reach, &last))
            return false;
    return last < size / v->element.size;
}

static bool add_view(struct walk *w, const struct view *v, const char *bytes, size_t size)
{
    bool empty = elements_bytes(v->shape, 1) == 0;
    if (!empty && !view_fits(v, size))
        return error_input(w->err, "tensor %s, of shape %s, overruns its storage of %zu bytes; save the file again",
                           w->path, shape_text(v->shape).text, size);
    enum dtype dtype = element_dtype(v->element);
    void *out = add(w, dtype, v->shape, NULL);
    if (out && !empty)
        elements_gather(out, dtype, bytes + v->offset * v->element.size, v->element, v->shape, v->strides);
    return out;
}

/* The arguments are (storage, offset, shape, strides, ...), and a storage is ("storage", class, key, device, size). */
static bool add_tensor(struct walk *w, const struct pickled *arguments)
{
    static const struct {
        const char *name;
        char kind;
        size_t size;
    } CLASSES[] = {{"FloatStorage", 'f', 4},    {"DoubleStorage", 'f', 8}, {"HalfStorage", 'f', 2},
                   {"BFloat16Storage", 'B', 2}, {"LongStorage", 'i', 8},   {"IntStorage", 'i', 4},
                   {"ShortStorage", 'i', 2},    {"CharStorage", 'i', 1},   {"ByteStorage", 'u', 1},
                   {"BoolStorage", 'b', 1}};
    const struct pickled *storage = pickled_item(pickled_item(arguments, 0), 0);
    struct view view = {.offset = (size_t)pickled_item(arguments, 1)->integer};
    for (size_t i = 0; i < COUNT_OF(CLASSES); i++)
        if (pickled_is(pickled_item(pickled_item(storage, 1), 1), CLASSES[i].name))
            view.element = (struct element){CLASSES[i].kind, CLASSES[i].size, w->storages->big_endian};
    struct shape strides;
    if (!view.element.kind || !read_shape(&view.shape, pickled_item(arguments, 2)) ||
        !read_shape(&strides, pickled_item(arguments, 3)) || strides.rank != view.shape.rank)
        return true;
    memcpy(view.strides, strides.dim, sizeof view.strides);
    size_t size = 0;
    const char *bytes = w->storages->read(w->storages, &size, word_of(pickled_item(storage, 2)).text, w->err);
    return bytes && add_view(w, &view, bytes, size);
}

/* Protocol 2 has no bytes. It writes _codecs.encode(text, "latin1"), where each character of the UTF-8 is one byte. */
static const char *read_bytes(struct walk *w, size_t *size, const struct pickled *value)
{
    *size = value->size;
    if (value->bytes)
        return value->bytes;
    const struct pickled *text = pickled_item(value->arguments, 0);
    char *bytes = spend(w, text->size) ? arena_take(&w->scratch, char, text->size) : NULL;
    if (!arena_check(&w->scratch, w->err) || !bytes)
        return NULL;
    const unsigned char *utf8 = (const unsigned char *)text->bytes;
    for (size_t i = 0; i < text->size; i++) {
        unsigned byte = utf8[i];
        if (byte >= 0xc0 && i + 1 < text->size)
            byte = byte << 6 | (utf8[++i] & 0x3fU);
        bytes[(*size)++] = (char)byte;
    }
    return bytes;
}

/* `type` is numpy.dtype("f8", ...), with the state (version, byte order, ...). A scalar has no `shape`. */
static bool add_array(struct walk *w, const struct pickled *type, const struct pickled *data,
                      const struct pickled *shape, bool fortran)
{
    struct view view = {.element = element_parse(word_of(pickled_item(type->arguments, 0)).text)};
    view.element.big_endian = pickled_is(pickled_item(type->state, 1), ">");
    if (!view.element.kind || (shape && !read_shape(&view.shape, shape)))
        return true;
    elements_strides(view.strides, view.shape, fortran);
    size_t size = 0;
    const char *bytes = read_bytes(w, &size, data);
    return bytes && add_view(w, &view, bytes, size);
}

/* A text, or the parts of a pathlib path joined by slashes. NULL on failure. */
static const char *read_text(struct walk *w, const struct pickled *value)
{
    size_t parts = value->arguments ? value->arguments->count : 1, size = parts + 1;
    for (size_t i = 0; i < parts; i++)
        size += (value->arguments ? value->arguments->items[i] : value)->size;
    char *text = spend(w, size + VALUE_COST) ? arena_take(&w->to->arena, char, size) : NULL, *end = text;
    for (size_t i = 0; text && i < parts; i++) {
        const struct pickled *part = value->arguments ? value->arguments->items[i] : value;
        if (end > text && end[-1] != '/')
            *end++ = '/';
        if (part->size)
            memcpy(end, part->bytes, part->size);
        end += part->size;
    }
    return arena_check(&w->to->arena, w->err) ? text : NULL;
}

/* The type of a tensor that could hold the value as one element; DTYPE_U8 if there is none. */
static enum dtype scalar_dtype(const struct pickled *value)
{
    if (value->kind == PICKLED_TEXT || made_by(value, "pathlib", NULL))
        return DTYPE_TEXT;
    if (value->kind == PICKLED_INT)
        return DTYPE_I64;
    return value->kind == PICKLED_REAL ? DTYPE_F64 : DTYPE_U8;
}

static enum dtype list_dtype(const struct pickled *list)
{
    enum dtype common = scalar_dtype(pickled_item(list, 0));
    for (size_t i = 1; i < list->count && common != DTYPE_U8; i++) {
        enum dtype next = scalar_dtype(list->items[i]);
        if (next != common)
            common = next == DTYPE_U8 || next == DTYPE_TEXT || common == DTYPE_TEXT ? DTYPE_U8 : DTYPE_F64;
    }
    return common;
}

static bool add_scalars(struct walk *w, enum dtype dtype, const struct pickled *value)
{
    bool list = value->kind == PICKLED_LIST;
    void *out = add(w, dtype, list ? SHAPE(value->count) : SCALAR, NULL);
    for (size_t i = 0; out && i < (list ? value->count : 1); i++) {
        const struct pickled *item = list ? value->items[i] : value;
        if (dtype == DTYPE_I64) {
            ((int64_t *)out)[i] = item->integer;
        } else if (dtype == DTYPE_F64) {
            ((double *)out)[i] = item->kind == PICKLED_INT ? (double)item->integer : item->real;
        } else {
            const char *text = read_text(w, item);
            if (!text)
                return false;
            ((const char **)out)[i] = text;
        }
    }
    return out;
}

// NOLINTBEGIN(misc-no-recursion): MAX_DEPTH bounds it
static bool add_value(struct walk *w, const struct pickled *value);

/* Keys other than texts and integers, and paths that are too long, are left out. */
static bool add_items(struct walk *w, const struct pickled *value)
{
    bool list = value->kind == PICKLED_LIST, ok = true;
    size_t used = strlen(w->path), room = sizeof w->path - used;
    for (size_t i = 0; ok && i < value->count; i += list ? 1 : 2) {
        const struct pickled *key = list ? &(struct pickled){PICKLED_INT, .integer = (int64_t)i} : value->items[i];
        size_t length = room;
        if (key->kind == PICKLED_INT)
            length = (size_t)snprintf(w->path + used, room, "%s%" PRId64, used ? "/" : "", key->integer);
        else if (key->kind == PICKLED_TEXT && key->size < room)
            length = (size_t)snprintf(w->path + used, room, "%s%.*s", used ? "/" : "", (int)key->size, key->bytes);
        ok = spend(w, VALUE_COST + used + length) && (length >= room || add_value(w, pickled_item(value, i + !list)));
    }
    w->path[used] = '\0';
    return ok;
}

static bool add_object(struct walk *w, const struct pickled *value)
{
    const struct pickled *arguments = value->arguments, *state = value->state;
    if (made_by(value, "torch", "_rebuild_tensor_v2"))
        return add_tensor(w, arguments);
    if (made_by(value, "torch", "_rebuild_parameter") || made_by(value, "torch", "_rebuild_parameter_with_state"))
        return add_value(w, pickled_item(arguments, 0));
    if (made_by(value, "numpy", "_reconstruct"))
        return add_array(w, pickled_item(state, 2), pickled_item(state, 4), pickled_item(state, 1),
                         pickled_item(state, 3)->integer);
    if (made_by(value, "numpy", "_frombuffer"))
        return add_array(w, pickled_item(arguments, 1), pickled_item(arguments, 0), pickled_item(arguments, 2),
                         pickled_is(pickled_item(arguments, 3), "F"));
    if (made_by(value, "numpy", "scalar"))
        return add_array(w, pickled_item(arguments, 0), pickled_item(arguments, 1), NULL, false);
    if (value->count > 0)
        return add_items(w, value);
    return !state || state->kind != PICKLED_DICT || add_value(w, state);
}

static bool add_value(struct walk *w, const struct pickled *value)
{
    bool list = value->kind == PICKLED_LIST;
    if (!spend(w, VALUE_COST + value->count))
        return false;
    enum dtype dtype = list ? list_dtype(value) : scalar_dtype(value);
    if (dtype != DTYPE_U8)
        return add_scalars(w, dtype, value);
    bool ok = true, open = w->depth < MAX_DEPTH;
    for (size_t i = 0; i < w->depth; i++)
        open = open && w->parents[i] != value;
    if (open && (list || value->kind == PICKLED_DICT || value->kind == PICKLED_OBJECT)) {
        w->parents[w->depth++] = value;
        ok = value->kind == PICKLED_OBJECT ? add_object(w, value) : add_items(w, value);
        w->depth--;
    }
    return ok;
}
// NOLINTEND(misc-no-recursion)

bool flatten_pickle(struct bundle *b, const char *pickle, size_t size, struct storages *storages, struct error *err)
{
    struct walk w = {.to = b,
                     .storages = storages,
                     .err = err,
                     .allowance = BASE_ALLOWANCE + ALLOWANCE_PER_BYTE * (size + storages->total)};
    const struct pickled *root = pickle_parse(&w.scratch, pickle, size, err);
    bool ok = root && add_value(&w, root);
    arena_free(&w.scratch);
    return ok;
}
