/* UCB-M and QUCB-M (arXiv 1901.08387), as docs/algorithms.md gives them. */
#ifndef UCB_M_H
#define UCB_M_H

#include <stdint.h>

typedef enum { UCB_M, QUCB_M } Algorithm;
typedef enum { UCB1, MOSS, THOMPSON } Allocator;
typedef enum { SWEEP, QUEUE } Schedule;

/* The caller keeps each value within the range that docs/algorithms.md gives. */
typedef struct {
    Algorithm algorithm;
    Allocator allocator;
    Schedule schedule;
    int64_t memory;  /* M */
    int64_t horizon; /* T, for UCB-M */
    int64_t arms;    /* K, for UCB-M */
    double alpha;    /* for QUCB-M */
    double eta;      /* for UCB1 */

    /* For Thompson: returns a sample of Beta(a, b). */
    double (*beta)(double a, double b);
    /* Optional: called with the arms in memory when a sub-phase begins. */
    void (*on_memory)(const int64_t *arms, int64_t size);
} Config;

typedef struct Policy Policy;

/* Call select and update in turn, once each for every pull. Running out of heap aborts. */
Policy *policy_new(Config config);
int64_t policy_select(Policy *policy);
void policy_update(Policy *policy, double reward);
void policy_free(Policy *policy);

#endif
