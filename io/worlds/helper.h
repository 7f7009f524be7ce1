/* A child process that answers requests, and cannot outlive this one. */
#pragma once

#include "kernels/base/error.h"

#include <stddef.h>
#include <sys/types.h>

/* The child talks on descriptor 3, so nothing that it prints gets in the way; its output joins our stderr. A reply is
 * an int64 size and that many bytes, and a negative size brings the text of a failure. Starts zeroed. */
struct helper {
    pid_t guard, child;
    int lifeline, socket;
    void *shared; /* what the child writes to the file on its descriptor 4; pages cost nothing until they are used */
    size_t shared_size;
};

/* argv[0] is looked up on PATH. Call helper_end even after a failure. */
bool helper_start(struct helper *h, const char *const *argv, size_t shared_size, struct error *err);

bool helper_send(struct helper *h, const void *bytes, size_t size, struct error *err);

/* The next reply, which must be of this size. */
bool helper_receive(struct helper *h, void *bytes, size_t size, struct error *err);

/* Hangs up, gives the child a moment to finish, then kills it and all that it started. */
void helper_end(struct helper *h);
