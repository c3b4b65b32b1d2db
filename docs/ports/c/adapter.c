/* Speaks docs/protocol.md for a policy. To check your own, change `play`. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "ucb_m.h"

static char start[1024];

/* The number after `key` in the start line, or 0. Doubles hold the checker's integers exactly. */
static double read_setting(const char *key) {
    const char *found = strstr(start, key);
    return found ? atof(found + strlen(key)) : 0;
}

/* Flushes the request, and reads the X of "reward X" or "sample X". */
static double read_reply(void) {
    char line[1024];
    fflush(stdout);
    if (!fgets(line, sizeof line, stdin)) exit(EXIT_FAILURE);
    return atof(line + strcspn(line, " "));
}

static double request_sample(double a, double b) {
    printf("beta %.17g %.17g\n", a, b);
    return read_reply();
}

static void write_memory(const int64_t *arms, int64_t size) {
    printf("memory");
    for (int64_t slot = 0; slot < size; slot++) printf(" %" PRId64, arms[slot]);
    printf("\n");
}

static void play(int64_t horizon) {
    Policy *policy = policy_new((Config){
        .algorithm = strstr(start, " algorithm=ucb-m") ? UCB_M : QUCB_M,
        .allocator = strstr(start, " allocator=ucb1")   ? UCB1
                     : strstr(start, " allocator=moss") ? MOSS
                                                        : THOMPSON,
        .schedule = strstr(start, " schedule=sweep") ? SWEEP : QUEUE,
        .memory = (int64_t)read_setting(" memory="),
        .horizon = horizon,
        .arms = (int64_t)read_setting(" arms="),
        .alpha = read_setting(" alpha="),
        .eta = read_setting(" eta="),
        .beta = request_sample,
        .on_memory = write_memory,
    });
    for (int64_t step = 0; step < horizon; step++) {
        printf("pull %" PRId64 "\n", policy_select(policy));
        policy_update(policy, read_reply());
    }
    policy_free(policy);
}

int main(void) {
    while (fgets(start, sizeof start, stdin)) {
        if (read_setting(" version=") == 1) {
            play((int64_t)read_setting(" horizon="));
            puts("done");
        } else {
            puts("skip unknown version");
        }
        fflush(stdout);
    }
}
