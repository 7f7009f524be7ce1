/* The program's commands, and what each is given to run with. */
#pragma once

#include "io/options.h"
#include "io/terminal.h"
#include "kernels/simd/isa.h"

struct team;

/* One run of one command. It is the same on every rank, but for the terminal. */
struct invocation {
    struct team *team;             /* NULL for a command that runs alone */
    struct terminal *terminal;     /* shows nothing except on rank 0 */
    const struct options *options; /* the command's own, and the shared ones below */
    const char *line;              /* the command line, for store_write */

    const char *out; /* --out; NULL if not given */
    uint64_t seed;   /* --seed */
    enum isa isa;    /* --isa, or else the best that every rank has */
    bool quiet;      /* --quiet */
};

struct command {
    const char *name;
    const char *summary; /* one line, such as "evolve a controller, evaluate it, write its report" */
    const char *example; /* whole command lines, with a newline between them */
    const char *out;     /* the help for --out; NULL if the command has no such option */
    bool alone;          /* needs no MPI, and takes no --seed, --isa or --quiet */

    /* `settings` is a zeroed struct of this size. `declare` calls options_add for each group of its fields. */
    size_t settings_size;
    void (*declare)(struct options *options, void *settings);

    /* Collective. Every rank must return the same status, and rank 0's message is the one shown. */
    bool (*run)(const struct invocation *call, void *settings, struct error *err);
};

/* Each is defined in the file of its name, and listed in COMMANDS in commands.c. */
extern const struct command TRAIN_COMMAND, EVAL_COMMAND, LEARN_COMMAND, STUDY_COMMAND, INFO_COMMAND, BENCH_COMMAND;

/* Collective. Runs a command from within another, as if the user had typed `ctrlES` and then these words; argv[0] is
 * the command's name. */
bool command_call(const struct invocation *caller, int argc, const char *const *argv, struct error *err);

/* The whole program. On failure `err` has the exit code, and a message on the one rank that should show it. */
bool command_main(int argc, char **argv, struct error *err);
