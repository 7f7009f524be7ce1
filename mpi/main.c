/* The only place that prints a failure and chooses the exit code. */
#include "io/version.h"
#include "kernels/blas.h"
#include "mpi/commands/commands.h"

#include <mpi.h>
#include <string.h>

#ifdef __clang__
#define COMPILER __VERSION__
#else
#define COMPILER "GCC " __VERSION__
#endif

static void show_version(struct terminal *t)
{
    char mpi[MPI_MAX_LIBRARY_VERSION_STRING];
    MPI_Get_library_version(mpi, &(int){0});
    terminal_result(t, "ctrlES " CTRLES_VERSION ", built with " COMPILER "\nBest instruction set here: %s\n%.*s\n%s",
                    ISA_NAMES[isa_best(isa_available())], (int)strcspn(mpi, ",\n"), mpi, blas_name());
    version_show_libraries(t);
}

/* Collective. */
static bool answer(struct team *team, struct terminal *terminal, int argc, const char *const *argv, struct error *err)
{
    if (argc > 0 && strcmp(argv[argc - 1], "--version") == 0) {
        show_version(terminal);
        return true;
    }
    struct request request = {0};
    bool ok = command_parse(&request, argc, argv, err);
    if (ok && !request.options.help)
        ok = command_run(&request, &(struct invocation){.team = team, .terminal = terminal}, err);
    else if (ok && terminal->speaks)
        command_help(&request, terminal);
    options_free(&request.options);
    return ok;
}

int main(int argc, char **argv)
{
    struct team team;
    team_start(&team);
    struct terminal terminal = {.speaks = team.rank == 0};
    struct error err = {0};
    bool ok = answer(&team, &terminal, argc - 1, (const char *const *)argv + 1, &err);
    terminal.speaks |= team.broken;
    if (!ok)
        terminal_notice(&terminal, "%s", err.message);
    enum status status = ok ? STATUS_DONE : err.status ? err.status : STATUS_FAILED;
    team_end(&team, status);
    return (int)status;
}
