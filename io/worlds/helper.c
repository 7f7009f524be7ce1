#include "io/worlds/helper.h"

#include "kernels/base/sizes.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

extern char **environ;

enum { CHANNEL = 3, SHARED = 4, GRACE_MS = 2000, PAUSE_MS = 2, LOOK_MS = 200 };

/* The guard leads the child's process group. Its input closes however this process dies, and it then kills the group,
 * which a child that is stuck could not be trusted to do. */
static const char *const GUARD[] = {"/bin/sh", "-c", "read -r line <&3; kill -s KILL -- -$$", NULL};

/* Starts a process in `group`, or a new one if that is 0, joined to us by *ours. Returns an errno. */
static int spawn(pid_t *pid, int *ours, const char *const *argv, pid_t group, int shared)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) != 0)
        return errno;
    fcntl(ends[0], F_SETFD, FD_CLOEXEC);

    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, ends[1], CHANNEL);
    if (ends[1] != CHANNEL)
        posix_spawn_file_actions_addclose(&files, ends[1]);
    posix_spawn_file_actions_adddup2(&files, shared, SHARED);
    posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_adddup2(&files, STDERR_FILENO, STDOUT_FILENO);

    /* A scheduler may signal every process of a job, but stopping is for this one to arrange. SIGTTOU would suspend a
     * group that writes to the terminal from the background. */
    sigset_t blocked;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGUSR1);
    sigaddset(&blocked, SIGTERM);
    sigaddset(&blocked, SIGTTOU);
    posix_spawnattr_t settings;
    posix_spawnattr_init(&settings);
    posix_spawnattr_setsigmask(&settings, &blocked);
    posix_spawnattr_setpgroup(&settings, group);
    posix_spawnattr_setflags(&settings, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK);

    int cause = posix_spawnp(pid, argv[0], &files, &settings, (char *const *)argv, environ);
    posix_spawnattr_destroy(&settings);
    posix_spawn_file_actions_destroy(&files);
    close(ends[1]);
    if (cause) {
        close(ends[0]);
        *pid = 0;
    } else {
        *ours = ends[0];
    }
    return cause;
}

/* Sets h->shared unless it fails. Returns its descriptor, which is above those that the child is given, or -1. */
static int share(struct helper *h, size_t size, struct error *err)
{
    FILE *file = tmpfile();
    int shared = file ? fcntl(fileno(file), F_DUPFD_CLOEXEC, SHARED + 1) : -1;
    void *bytes = shared >= 0 && ftruncate(shared, (off_t)size) == 0
                      ? mmap(NULL, size, PROT_READ, MAP_SHARED, shared, 0)
                      : MAP_FAILED;
    if (bytes == MAP_FAILED) {
        error_record(err, STATUS_FAILED, "cannot make a temporary file: %s", strerror(errno));
    } else {
        h->shared = bytes;
        h->shared_size = size;
    }
    if (file)
        fclose(file);
    return shared;
}

bool helper_start(struct helper *h, const char *const *argv, size_t shared_size, struct error *err)
{
    int shared = share(h, shared_size, err), cause = 0;
    if (h->shared)
        cause = spawn(&h->guard, &h->lifeline, GUARD, 0, shared);
    if (h->guard)
        cause = spawn(&h->child, &h->socket, argv, h->guard, shared);
    if (shared >= 0)
        close(shared);
    if (cause)
        return error_input(err, "cannot run %s: %s", h->guard ? argv[0] : GUARD[0], strerror(cause));
    return h->child;
}

/* Waits up to `ms` for the child to end, and leaves it to be reaped. si_pid is 0 if it still runs. */
static siginfo_t child_fate(const struct helper *h, int ms)
{
    siginfo_t fate = {0};
    while (waitid(P_PID, (id_t)h->child, &fate, WEXITED | WNOHANG | WNOWAIT) == 0 && !fate.si_pid && ms > 0) {
        poll(NULL, 0, PAUSE_MS);
        ms -= PAUSE_MS;
    }
    return fate;
}

static bool report_loss(const struct helper *h, struct error *err)
{
    siginfo_t fate = child_fate(h, GRACE_MS);
    if (!fate.si_pid)
        return error_failure(err, "the helper process hung up");
    if (fate.si_code == CLD_EXITED)
        return error_failure(err, "the helper process exited with code %d", fate.si_status);
    return error_failure(err, "the helper process died of signal %d (%s)", fate.si_status, strsignal(fate.si_status));
}

bool helper_send(struct helper *h, const void *bytes, size_t size, struct error *err)
{
    for (size_t done = 0; done < size;) {
        ssize_t sent = send(h->socket, (const char *)bytes + done, size - done, MSG_NOSIGNAL);
        if (sent < 0 && errno != EINTR)
            return report_loss(h, err);
        done += sent < 0 ? 0 : (size_t)sent;
    }
    return true;
}

/* A dead child's own children may hold the socket open, so silence prompts a look at the child itself. */
static bool receive(const struct helper *h, void *bytes, size_t size, struct error *err)
{
    for (size_t done = 0; done < size;) {
        if (poll(&(struct pollfd){.fd = h->socket, .events = POLLIN}, 1, LOOK_MS) > 0) {
            ssize_t got = read(h->socket, (char *)bytes + done, size - done);
            if (got <= 0)
                return report_loss(h, err);
            done += (size_t)got;
        } else if (child_fate(h, 0).si_pid) {
            return report_loss(h, err);
        }
    }
    return true;
}

bool helper_receive(struct helper *h, void *bytes, size_t size, struct error *err)
{
    int64_t announced = 0;
    if (!receive(h, &announced, sizeof announced, err))
        return false;
    if (announced == (int64_t)size)
        return receive(h, bytes, size, err);
    if (announced >= 0)
        return error_failure(err, "the helper process sent a garbled reply");
    char text[sizeof err->message] = "";
    return receive(h, text, size_min(-(size_t)announced, sizeof text - 1), err) && error_failure(err, "%s", text);
}

static void reap(pid_t pid)
{
    while (pid && waitpid(pid, NULL, 0) < 0 && errno == EINTR) {
    }
}

void helper_end(struct helper *h)
{
    if (h->child) {
        close(h->socket);
        child_fate(h, GRACE_MS);
        kill(h->child, SIGKILL);
    }
    if (h->guard) {
        kill(-h->guard, SIGKILL);
        close(h->lifeline);
    }
    reap(h->child);
    reap(h->guard);
    if (h->shared)
        munmap(h->shared, h->shared_size);
    *h = (struct helper){0};
}
