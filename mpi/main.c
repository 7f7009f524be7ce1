/* The only place that prints a failure and chooses the exit code. */
#include "io/version.h"
#include "mpi/commands/commands.h"

#include <mpi.h>
#include <stdlib.h>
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
    terminal_result(t, "ctrlES " CTRLES_VERSION ", built with " COMPILER "\nBest instruction set here: %s\n%.*s",
                    ISA_NAMES[isa_best(isa_available())], (int)strcspn(mpi, ",\n"), mpi);
    version_show_libraries(t);
}

int main(int argc, char **argv)
{
    struct error err = {0};
    struct request request = {0};
    bool version = argc > 1 && strcmp(argv[argc - 1], "--version") == 0;
    bool runs =
        !version && command_parse(&request, argc - 1, (const char *const *)argv + 1, &err) && !request.options.help;

    /* MPI is slow to start. Under a launcher even a refusal needs it, so that one rank speaks before any exits. */
    bool parallel = (runs && !request.command->alone) || getenv("PMIX_RANK") || getenv("PMI_RANK");
    struct team team = {.size = 1};
    if (parallel)
        team_start(&team);
    struct terminal terminal = {.speaks = team.rank == 0};
    if (parallel && team_warning(&team))
        terminal_notice(&terminal, "%s", team_warning(&team));

    if (runs && command_run(&request, &(struct invocation){.team = &team, .terminal = &terminal}, &err))
        err.status = STATUS_DONE;
    else if (version && terminal.speaks)
        show_version(&terminal);
    else if (request.options.help && terminal.speaks)
        command_help(&request, &terminal);
    if (parallel && runs && request.command->alone)
        team_agree(&team, &err);

    terminal.speaks |= team.broken;
    if (err.status != STATUS_DONE)
        terminal_notice(&terminal, "%s", err.message);
    options_free(&request.options);
    if (parallel)
        team_end(&team, err.status);
    return (int)err.status;
}
