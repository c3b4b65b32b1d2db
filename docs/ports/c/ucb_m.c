/* UCB-M and QUCB-M. Compile with -DSINGLE_PRECISION to keep sums and indices in floats. */
#include "ucb_m.h"

#include <stdbool.h>
#include <stdlib.h>
#include <tgmath.h> /* log, sqrt and fmax take their precision from their arguments. */

#ifdef SINGLE_PRECISION
typedef float real;
#else
typedef double real;
#endif

/* `budget` pulls among the `size` arms in memory. Each array has an entry for each slot. */
typedef struct {
    int64_t size, budget, clock;
    int64_t *arms, *counts;
    real *sums;
} SubPhase;

/* One run of UCB-M. QUCB-M makes a new one for each round. */
typedef struct {
    int64_t arms, pulls_left;
    int64_t position; /* j: which sub-phase of its phase this is. */
    int64_t excluded_arm; /* sweep: the incumbent when the phase began. */
    int64_t *waiting; /* queue: a ring of the K - M arms that are not in memory, */
    int64_t front;    /* and where it starts. */
    SubPhase sub_phase;
} Run;

struct Policy {
    Config config;
    Run run;
    int round;      /* r, for QUCB-M. */
    int64_t pulled; /* The slot that awaits its reward. */
};

static void *allocate_zeroed(int64_t count, size_t size) {
    void *block = calloc((size_t)count, size);
    if (!block) abort();
    return block;
}

/* ---- A sub-phase ---- */

static real compute_index(const Config *config, const SubPhase *sub, int64_t slot) {
    real u = (real)sub->counts[slot], s = sub->sums[slot];
    if (config->allocator == THOMPSON) return (real)config->beta(1 + s, 1 + u - s);
    if (u == 0) return INFINITY;

    real t = (real)sub->clock, b = (real)sub->budget, m = (real)sub->size;
    if (config->allocator == UCB1) return s / u + (real)config->eta * sqrt(2 * log(t) / u);
    return s / u + sqrt(fmax((real)0, log(b / (m * u))) / u);
}

/* Here and in `get_most_played_arm`, the strict > gives a tie to the lowest slot. */
static int64_t select_slot(const Config *config, const SubPhase *sub) {
    int64_t best = 0;
    real highest = -INFINITY;
    for (int64_t slot = 0; slot < sub->size; slot++) {
        real index = compute_index(config, sub, slot);
        if (index > highest) {
            best = slot;
            highest = index;
        }
    }
    return best;
}

static int64_t get_most_played_arm(const SubPhase *sub) {
    int64_t best = 0;
    for (int64_t slot = 1; slot < sub->size; slot++)
        if (sub->counts[slot] > sub->counts[best]) best = slot;
    return sub->arms[best];
}

/* ---- The schedules: each replaces the arms in slots 1 to M - 1 ---- */

static bool contains_arm(const int64_t *arms, int64_t size, int64_t arm) {
    for (int64_t slot = 0; slot < size; slot++)
        if (arms[slot] == arm) return true;
    return false;
}

static void advance_sweep(Run *run, int64_t incumbent) {
    SubPhase *sub = &run->sub_phase;
    if (run->position == 0) run->excluded_arm = incumbent;
    sub->arms[0] = incumbent;

    int64_t slot = 1;
    for (int64_t n = run->position * (sub->size - 1); slot < sub->size && n < run->arms - 1; n++)
        sub->arms[slot++] = n < run->excluded_arm ? n : n + 1;
    for (int64_t arm = 0; slot < sub->size; arm++) /* Top up after the end of the list. */
        if (!contains_arm(sub->arms, slot, arm)) sub->arms[slot++] = arm;
}

static void advance_queue(Run *run, int64_t incumbent) {
    SubPhase *sub = &run->sub_phase;
    /* Close the gap that the incumbent leaves, so that the evicted arms stay in slot order. */
    int64_t slot = 0;
    while (sub->arms[slot] != incumbent) slot++;
    for (; slot > 0; slot--) sub->arms[slot] = sub->arms[slot - 1];
    sub->arms[0] = incumbent;

    /* The ring is always full, so the entry that the front vacates becomes the back. */
    for (slot = 1; slot < sub->size; slot++) {
        int64_t evicted_arm = sub->arms[slot];
        sub->arms[slot] = run->waiting[run->front];
        run->waiting[run->front] = evicted_arm;
        run->front = (run->front + 1) % (run->arms - sub->size);
    }
}

/* ---- UCB-M ---- */

static Run create_run(const Config *config, int64_t arms, int64_t horizon) {
    int64_t memory = config->memory;
    bool fits = arms <= memory;
    int64_t size = fits ? arms : memory;
    Run run = {
        .arms = arms,
        .pulls_left = horizon,
        .sub_phase = {
            .size = size,
            .budget = fits ? horizon : memory * (memory + 2),
            .arms = allocate_zeroed(size, sizeof(int64_t)),
            .counts = allocate_zeroed(size, sizeof(int64_t)),
            .sums = allocate_zeroed(size, sizeof(real)),
        },
    };
    /* Both schedules open with arms 0 to m - 1. */
    for (int64_t slot = 0; slot < size; slot++) run.sub_phase.arms[slot] = slot;
    if (!fits && config->schedule == QUEUE) {
        run.waiting = allocate_zeroed(arms - size, sizeof(int64_t));
        for (int64_t arm = size; arm < arms; arm++) run.waiting[arm - size] = arm;
    }
    return run;
}

static void free_run(Run *run) {
    free(run->waiting);
    free(run->sub_phase.arms);
    free(run->sub_phase.counts);
    free(run->sub_phase.sums);
}

static void advance_sub_phase(const Config *config, Run *run) {
    SubPhase *sub = &run->sub_phase;
    int64_t h0 = (run->arms - 2) / (sub->size - 1) + 1; /* ceil((K - 1) / (M - 1)) */
    if (++run->position == h0) {
        run->position = 0;
        sub->budget *= 2;
    }
    if (config->schedule == SWEEP) advance_sweep(run, get_most_played_arm(sub));
    else advance_queue(run, get_most_played_arm(sub));

    sub->clock = 0;
    for (int64_t slot = 0; slot < sub->size; slot++) {
        sub->counts[slot] = 0;
        sub->sums[slot] = 0;
    }
}

/* ---- QUCB-M ---- */

/* Round r is a new UCB-M on the first n_r arms, for t_r pulls. */
static Run create_round(const Config *config, int round) {
    double memory = (double)config->memory;
    double base = pow(memory * memory * (memory + 2), 1 / (1 - config->alpha));
    double length = ldexp(ceil(base), round);
    if (length >= 0x1p63) abort(); /* t_r would not fit in 64 bits. */
    return create_run(config, (int64_t)ceil(pow(length, config->alpha)), (int64_t)length);
}

/* ---- The policy ---- */

Policy *policy_new(Config config) {
    Policy *policy = allocate_zeroed(1, sizeof(Policy));
    policy->config = config;
    policy->run = config.algorithm == UCB_M ? create_run(&config, config.arms, config.horizon)
                                            : create_round(&config, ++policy->round);
    return policy;
}

int64_t policy_select(Policy *policy) {
    const Config *config = &policy->config;
    Run *run = &policy->run;
    SubPhase *sub = &run->sub_phase;

    if (run->pulls_left == 0) {
        if (config->algorithm == UCB_M) abort(); /* A pull past the horizon. */
        free_run(run);
        *run = create_round(config, ++policy->round);
    } else if (sub->clock == sub->budget) {
        advance_sub_phase(config, run);
    }
    if (sub->clock == 0 && config->on_memory) config->on_memory(sub->arms, sub->size);

    policy->pulled = select_slot(config, sub);
    return sub->arms[policy->pulled];
}

void policy_update(Policy *policy, double reward) {
    /* Thompson learns from one Bernoulli trial. Beta(1, 1) is uniform. */
    if (policy->config.allocator == THOMPSON && 0 < reward && reward < 1)
        reward = policy->config.beta(1, 1) < reward;

    SubPhase *sub = &policy->run.sub_phase;
    sub->counts[policy->pulled]++;
    sub->sums[policy->pulled] += (real)reward;
    sub->clock++;
    policy->run.pulls_left--;
}

void policy_free(Policy *policy) {
    free_run(&policy->run);
    free(policy);
}
