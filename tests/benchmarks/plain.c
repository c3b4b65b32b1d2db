/* A plain simulator: UCB-M (sweep) with every index or sample computed at every pull.
 *
 * engine_speed.py builds it with cc -O2 and calls it through ctypes, as the engine's baseline.
 * It uses a fast generator, and one logarithm a pull for UCB1.
 */
#include <math.h>
#include <stdint.h>
#include <stdlib.h>

enum { UCB1, MOSS, THOMPSON };

static uint64_t state;

void set_seed(uint64_t value) { state = value; }

/* SplitMix64, as the engine uses for rewards. */
static double draw_uniform(void) {
    uint64_t z = state += 0x9E3779B97F4A7C15u;
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9u;
    z = (z ^ z >> 27) * 0x94D049BB133111EBu;
    return (int64_t)((z ^ z >> 31) >> 11) * 0x1p-53;
}

/* Marsaglia's polar method, which gives two at a time. */
static double draw_normal(void) {
    static double spare;
    static int has_spare;
    if (has_spare) {
        has_spare = 0;
        return spare;
    }
    double x, y, r;
    do {
        x = 2 * draw_uniform() - 1, y = 2 * draw_uniform() - 1, r = x * x + y * y;
    } while (r >= 1 || r == 0);
    r = sqrt(-2 * log(r) / r);
    spare = y * r, has_spare = 1;
    return x * r;
}

/* Marsaglia and Tsang's method, for a shape of at least 1. */
static double draw_gamma(double shape) {
    double d = shape - 1.0 / 3, c = 1 / sqrt(9 * d);
    for (;;) {
        double x = draw_normal(), v = 1 + c * x;
        if (v <= 0) continue;
        v = v * v * v;
        double u = draw_uniform();
        if (u < 1 - 0.0331 * x * x * x * x || log(u) < x * x / 2 + d * (1 - v + log(v)))
            return d * v;
    }
}

static double draw_beta(double a, double b) {
    double x = draw_gamma(a);
    return x / (x + draw_gamma(b));
}

static int select_slot(int allocator, double eta, int slot_count, const double *counts,
                       const double *totals, int64_t clock, int64_t budget) {
    if (allocator != THOMPSON && clock < slot_count) return clock;
    double twice_log = allocator == UCB1 ? 2 * log(clock) : 0, best = -1;
    int selected_slot = 0;
    for (int slot = 0; slot < slot_count; slot++) {
        double u = counts[slot], s = totals[slot], value;
        if (allocator == UCB1) {
            value = s / u + eta * sqrt(twice_log / u);
        } else if (allocator == MOSS) {
            double excess = log(budget / (slot_count * u));
            value = s / u + sqrt((excess > 0 ? excess : 0) / u);
        } else {
            value = draw_beta(1 + s, 1 + u - s);
        }
        if (value > best) best = value, selected_slot = slot;
    }
    return selected_slot;
}

/* Makes `pull_count` pulls of a run planned for `horizon`. Returns their regret against `best`. */
double run_ucb_m(const double *means, double best, int arm_count, int memory_size, int allocator,
                 double eta, int64_t horizon, int64_t pull_count) {
    int slot_count = memory_size < arm_count ? memory_size : arm_count, incumbent = 0;
    int subphase_count =
        memory_size < arm_count ? (arm_count + memory_size - 3) / (memory_size - 1) : 1;
    int64_t budget = memory_size < arm_count ? (int64_t)memory_size * (memory_size + 2) : horizon;
    int *memory_arms = malloc(slot_count * sizeof *memory_arms);
    double *counts = malloc(slot_count * sizeof *counts);
    double *totals = malloc(slot_count * sizeof *totals);
    double regret = 0;
    for (; pull_count > 0; budget *= 2) {
        int phase_incumbent = incumbent;
        for (int subphase = 0; subphase < subphase_count && pull_count > 0; subphase++) {
            for (int slot = 0; slot < slot_count; slot++) {
                int list_index = subphase * (slot_count - 1) + slot - 1;
                int overrun = list_index - (arm_count - 1);
                memory_arms[slot] = slot == 0     ? incumbent
                                    : overrun < 0 ? list_index + (list_index >= phase_incumbent)
                                                  : overrun + (overrun >= incumbent);
                counts[slot] = totals[slot] = 0;
            }
            for (int64_t clock = 0; clock < budget && pull_count > 0; clock++, pull_count--) {
                int slot = select_slot(allocator, eta, slot_count, counts, totals, clock, budget);
                counts[slot] += 1;
                totals[slot] += draw_uniform() < means[memory_arms[slot]];
                regret += best - means[memory_arms[slot]];
            }
            int most_played = 0;
            for (int slot = 1; slot < slot_count; slot++)
                if (counts[slot] > counts[most_played]) most_played = slot;
            incumbent = memory_arms[most_played];
        }
    }
    free(memory_arms), free(counts), free(totals);
    return regret;
}
