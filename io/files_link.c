#include "io/files.h"

#include <unistd.h>

bool files_link(const char *from, const char *to)
{
    files_remove(to);
    return link(from, to) == 0;
}
