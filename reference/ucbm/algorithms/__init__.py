"""The paper, as code. Read these modules in order:

allocators    one sub-phase: UCB1, MOSS or Thompson on the arms in memory   Sections 3 and 4.2
phases        the number of sub-phases, and their budgets                   Section 4.1
schedules     the arms that enter memory                                    Section 4.1
transitions   the step from one sub-phase to the next                       Algorithm 1
ucb_m         UCB-M, as a policy with `select` and `update`                 Algorithm 1
rounds        the length and the pool of each round                         Algorithm 2
qucb_m        QUCB-M, as a policy                                           Algorithm 2
invariants    the statements that hold in every run

The other modules validate, store, extend or accelerate these. This package imports only the
standard library.
"""
