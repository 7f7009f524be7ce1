/* The file is a zip of FOLDER/data.pkl, and of FOLDER/data/KEY for each storage. */
#include "io/import/pt.h"

#include "io/import/flatten.h"
#include "io/import/signature.h"

#include <string.h>
#include <zip.h>

enum { MAX_GIB = 4 };

struct archive {
    struct storages storages;
    struct arena arena;
    zip_t *zip;
    const char *folder; /* with its slash */
    struct entry {
        size_t size;
        char *bytes; /* NULL until it is read; many tensors may share one */
    } * entries;
};

static bool damaged(const char *cause, struct error *err)
{
    return error_input(err, "its zip is cut short or damaged (%s); copy or save the file again", cause);
}

/* Asking for one byte more reaches the end, where libzip compares the checksum. */
static bool load(struct archive *a, zip_uint64_t index, struct error *err)
{
    struct entry *entry = &a->entries[index];
    entry->bytes = arena_take(&a->arena, char, entry->size + 1);
    if (!arena_check(&a->arena, err))
        return false;
    zip_file_t *file = zip_fopen_index(a->zip, index, 0);
    if (!file)
        return damaged(zip_strerror(a->zip), err);
    bool ok = (zip_fread(file, entry->bytes, entry->size) == (zip_int64_t)entry->size &&
               zip_fread(file, entry->bytes + entry->size, 1) == 0) ||
              damaged(zip_file_strerror(file), err);
    zip_fclose(file);
    return ok;
}

static zip_int64_t locate(const struct archive *a, const char *prefix, const char *name)
{
    char path[1024];
    snprintf(path, sizeof path, "%s%s%s", a->folder, prefix, name);
    return zip_name_locate(a->zip, path, ZIP_FL_ENC_RAW);
}

static const char *read_entry(struct archive *a, size_t *size, zip_int64_t index, struct error *err)
{
    if (index < 0) {
        error_record(err, STATUS_BAD_INPUT, "its zip lacks a part that torch.save writes; name a file from torch.save");
        return NULL;
    }
    *size = a->entries[index].size;
    return a->entries[index].bytes || load(a, (zip_uint64_t)index, err) ? a->entries[index].bytes : NULL;
}

static const char *read_storage(struct storages *s, size_t *size, const char *key, struct error *err)
{
    struct archive *a = (struct archive *)s;
    return read_entry(a, size, locate(a, "data/", key), err);
}

static bool list_entries(struct archive *a, struct error *err)
{
    size_t count = (size_t)zip_get_num_entries(a->zip, 0);
    a->entries = arena_take(&a->arena, struct entry, count);
    if (!arena_check(&a->arena, err))
        return false;
    for (size_t i = 0; i < count; i++) {
        zip_stat_t status;
        if (zip_stat_index(a->zip, i, ZIP_FL_ENC_RAW, &status) != 0)
            return damaged(zip_strerror(a->zip), err);
        if (status.size > ((size_t)MAX_GIB << 30) - a->storages.total)
            return error_input(err, "it holds over %d GiB; save the state dict and settings alone", MAX_GIB);
        a->storages.total += a->entries[i].size = status.size;
        if (i == 0)
            a->folder = arena_printf(&a->arena, "%.*s/", (int)strcspn(status.name, "/"), status.name);
    }
    return true;
}

static bool read_archive(struct bundle *b, struct archive *a, struct error *err)
{
    if (!list_entries(a, err))
        return false;
    if (locate(a, "", "constants.pkl") >= 0)
        return error_input(err, "this is a TorchScript program; write its state_dict() with torch.save");
    size_t size = 0;
    zip_int64_t order = locate(a, "", "byteorder");
    const char *bytes = order < 0 ? "little" : read_entry(a, &size, order, err);
    if (!bytes)
        return false;
    a->storages.big_endian = strcmp(bytes, "big") == 0;
    bytes = read_entry(a, &size, locate(a, "", "data.pkl"), err);
    return bytes && flatten_pickle(b, bytes, size, &a->storages, err);
}

bool pt_read(struct bundle *b, const char *path, struct error *err)
{
    size_t size = 0;
    FILE *file = signature_open(&size, path, "PK", "torch.save", err);
    if (!file)
        return error_within(err, "%s", path);
    fclose(file);
    struct archive a = {.storages.read = read_storage, .zip = zip_open(path, ZIP_RDONLY, NULL), .folder = ""};
    bool ok = a.zip ? read_archive(b, &a, err) : damaged("its index cannot be read", err);
    zip_discard(a.zip);
    arena_free(&a.arena);
    return ok || error_within(err, "%s", path);
}
