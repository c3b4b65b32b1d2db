"""Theorems about the source of `ucbm.algorithms`. Each is a harness for `proofs.symbolic`.

Each proof is an induction: one harness establishes an invariant, and others start from an
arbitrary state that satisfies it, make one call, and prove it again. In reading order:

- `positions`, `schedules`: the sequence of sub-phase plans, under each schedule.
- `allocators`, `policy_state`, `ucb_m`: the pulls of UCBM, given the contract of the transitions.
- `qucb_m`: the rounds of QUCBM, given the contract of UCBM.
- `contracts`, `equivalences`: finite checks of the code that is not interpreted.
"""
