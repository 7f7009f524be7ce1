#include "io/import/signature.h"

#include "kernels/base/sizes.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

static const struct {
    const char *start, *message;
} MISTAKES[] = {
    {"version https://git-lfs", "this is a Git LFS pointer, not the file that it stands for; run `git lfs pull`"},
    {"\x80\x02\x8a\x0a\x6c\xfc\x9c\x46",
     "this is the format of PyTorch before 1.6; load it in a newer PyTorch, and write it again with torch.save"},
};

static bool check_start(FILE *file, const char *magic, const char *writer, struct error *err)
{
    char start[32] = {0};
    if (fread(start, 1, sizeof start - 1, file) == 0)
        return error_input(err, "the file is empty; copy or save it again");
    for (size_t i = 0; i < COUNT_OF(MISTAKES); i++)
        if (strncmp(start, MISTAKES[i].start, strlen(MISTAKES[i].start)) == 0)
            return error_input(err, "%s", MISTAKES[i].message);
    rewind(file);
    return strncmp(start, magic, strlen(magic)) == 0 ||
           error_input(err, "this file was not written by %s; name one that was", writer);
}

FILE *signature_open(size_t *size, const char *path, const char *magic, const char *writer, struct error *err)
{
    struct stat status;
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode)) {
        error_record(err, STATUS_BAD_INPUT, "this is not a file; name one that %s wrote", writer);
        return NULL;
    }
    FILE *file = fopen(path, "rb");
    if (!file) {
        error_record(err, STATUS_BAD_INPUT, "%s; check the path and its permissions", strerror(errno));
        return NULL;
    }
    *size = (size_t)status.st_size;
    if (check_start(file, magic, writer, err))
        return file;
    fclose(file);
    return NULL;
}
