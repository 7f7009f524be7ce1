/* The bridge, against tests/worlds/gymnasium.py. PYTHON names an interpreter that has NumPy. */
#include "io/worlds/gym.h"
#include "tests/unit/check.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static struct world *open_mock(const char *id, struct error *err)
{
    const char *python = getenv("PYTHON");
    return gym_open(id, python ? python : "python3", err);
}

static struct world *must_open(const char *id)
{
    struct error err = {0};
    struct world *w = open_mock(id, &err);
    assert_string_equal(err.message, "");
    return w;
}

static void assert_bar(const uint8_t *frame, int place)
{
    for (size_t i = 0; i < FRAME_PIXELS; i++)
        assert_memory_equal(frame + 3 * i, (int)(i % FRAME_SIDE / 4) == place ? "\377\144\7" : "\0\0\0", 3);
}

TEST(episodes_end_by_their_rules_or_at_the_limit_and_then_stay)
{
    static uint8_t frames[3][FRAME_BYTES];
    const uint64_t seeds[] = {0, 1, ((uint64_t)1 << 40) + 3};
    struct error err = {0};
    struct world *w = must_open("Walk-v0");
    assert_true(w->actions.size == 3 && !w->actions.low && w->step_limit == 12);
    assert_true(w->reset(w, seeds + 1, 1, &err) && w->reset(w, seeds, 3, &err) && w->observe(w, frames[0], NULL, &err));
    assert_bar(frames[2], 9);
    for (int t = 1; t <= 14; t++) {
        double rewards[3];
        bool ended[3];
        assert_true(w->step(w, rewards, ended, (float[]){0, 1, 2}, &err) && w->observe(w, frames[0], NULL, &err));
        assert_true(ended[0] == (t >= 6) && ended[1] == (t >= 12) && ended[2] == (t >= 6));
        assert_true(rewards[1] == (t <= 12 ? 7 : 0) && rewards[2] == (t <= 6 ? 9 + t : 0));
        assert_bar(frames[0], t < 6 ? 6 - t : 0);
        assert_bar(frames[1], 7);
    }
    struct outcome out[3];
    assert_true(w->outcomes(w, out, &err));
    assert_true(out[0].terminal && !out[1].terminal && out[2].terminal && out[2].count == 2);
    assert_string_equal(out[2].fields[0].name, "steps");
    assert_string_equal(out[2].fields[1].name, "a_b.seed");
    assert_true(out[1].fields[0].value == 12 && out[2].fields[0].value == 6);
    assert_close(out[2].fields[1].value, (double)seeds[2], 0);
    w->close(w);
}

TEST(a_careless_environment_still_depends_on_its_seed_alone)
{
    struct error err = {0};
    struct world *w = must_open("Careless-v0");
    assert_true(w->actions.size == 2 && w->actions.low[1] == -1 && w->actions.high[1] == 3);
    double together[2][2], alone[2];
    bool ended[2];
    assert_true(w->reset(w, (uint64_t[]){4, 5}, 2, &err));
    for (size_t t = 0; t < 2; t++)
        assert_true(w->step(w, together[t], ended, (float[]){0, 2, 0, 2}, &err));
    assert_true(w->reset(w, (uint64_t[]){5}, 1, &err));
    for (size_t t = 0; t < 2; t++) {
        assert_true(w->step(w, &alone[t], ended, (float[]){0, 2}, &err));
        assert_true(alone[t] == together[t][1] && alone[t] != together[t][0]);
        assert_close(alone[t], 21, 1);
    }
    assert_true(alone[0] != alone[1]);
    struct outcome out;
    assert_true(w->outcomes(w, &out, &err));
    assert_true(out.count == OUTCOME_FIELDS && strlen(out.fields[31].name) == OUTCOME_NAME - 1);
    w->close(w);
}

/* A pipe that every later process holds, clear of the helper's own descriptors. It ends when they are all gone. */
static void open_witness(int ends[2])
{
    assert_int_equal(pipe(ends), 0);
    int low = ends[1];
    ends[1] = fcntl(low, F_DUPFD, 20);
    close(low);
}

static void assert_none_left(const int ends[2])
{
    close(ends[1]);
    assert_int_equal(poll(&(struct pollfd){.fd = ends[0], .events = POLLIN}, 1, 20000), 1);
    assert_int_equal(read(ends[0], &(char){0}, 1), 0);
    assert_int_equal(waitpid(-1, NULL, WNOHANG), -1);
    close(ends[0]);
}

static bool play_a_step(struct world *w, struct error *err)
{
    uint8_t frame[FRAME_BYTES];
    return w->reset(w, (uint64_t[]){0}, 1, err) && w->observe(w, frame, NULL, err) &&
           w->step(w, (double[1]){0}, (bool[1]){0}, (float[]){1}, err);
}

static void check_fault(const char *id, const char *python, enum status status, const char *expected)
{
    int ends[2];
    open_witness(ends);
    struct error err = {0};
    struct world *w = python ? gym_open(id, python, &err) : open_mock(id, &err);
    if (w) {
        assert_false(play_a_step(w, &err));
        w->close(w);
    }
    if (err.status != status || !strstr(err.message, id) || !strstr(err.message, expected))
        fail_msg("%d, %s", err.status, err.message);
    assert_none_left(ends);
}

TEST(faults_are_named_and_leave_no_process)
{
    check_fault("Walk-v0", "./no-such-python", STATUS_BAD_INPUT, "--python");
    check_fault("Walk-v0", "false", STATUS_BAD_INPUT, "exited with code 1; give --python");
    check_fault("Unknown-v0", NULL, STATUS_BAD_INPUT, "KeyError");
    check_fault("absent_module:Walk-v0", NULL, STATUS_BAD_INPUT, "has no module absent_module; install it");
    check_fault("FaultyTuple", NULL, STATUS_BAD_INPUT, "Discrete or a Box");
    check_fault("FaultyUnbounded", NULL, STATUS_BAD_INPUT, "finite bounds");
    check_fault("FaultyWide", NULL, STATUS_BAD_INPUT, "1000 actions");
    check_fault("FaultyHuge", NULL, STATUS_BAD_INPUT, "5000 x 1");
    check_fault("FaultyBlind", NULL, STATUS_FAILED, "render() gave None");
    check_fault("FaultyFloat", NULL, STATUS_FAILED, "render() gave float64 [4, 4, 3]");
    check_fault("FaultyNan", NULL, STATUS_FAILED, "must be finite");
    check_fault("FaultyRaise", NULL, STATUS_FAILED, "ValueError: the wheel came off\n  at ");
    check_fault("FaultyCrash", NULL, STATUS_FAILED, "died of signal 9");
}

TEST(a_killed_rank_takes_even_a_stuck_helper_with_it)
{
    int ends[2];
    char number[16];
    open_witness(ends);
    snprintf(number, sizeof number, "%d", ends[1]);
    setenv("STUCK_FD", number, 1);
    pid_t rank = fork();
    if (rank == 0) {
        struct error err = {0};
        struct world *w = open_mock("FaultyStuck", &err);
        _exit(w && play_a_step(w, &err));
    }
    assert_true(rank > 0);
    int stuck = poll(&(struct pollfd){.fd = ends[0], .events = POLLIN}, 1, 20000);
    kill(rank, SIGKILL);
    waitpid(rank, NULL, 0);
    assert_true(stuck == 1 && read(ends[0], &(char){0}, 1) == 1);
    assert_none_left(ends);
}

int main(void)
{
    setenv("PYTHONPATH", "tests/worlds", 1);
    setenv("PYTHONDONTWRITEBYTECODE", "1", 1);
    const struct CMUnitTest tests[] = {cmocka_unit_test(episodes_end_by_their_rules_or_at_the_limit_and_then_stay),
                                       cmocka_unit_test(a_careless_environment_still_depends_on_its_seed_alone),
                                       cmocka_unit_test(faults_are_named_and_leave_no_process),
                                       cmocka_unit_test(a_killed_rank_takes_even_a_stuck_helper_with_it)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
