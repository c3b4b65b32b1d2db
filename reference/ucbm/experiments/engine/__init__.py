"""The compiled engine. It calls the reference's formulas and transitions from its own loops.

compiler     numba's decorators and cache
environment  the arms of one run: rewards and regret
slots        a sub-phase's statistics
lockstep     UCB1 and MOSS on a batch of runs, while the selected slot changes often
streaks      UCB1 and MOSS on one run, once it changes rarely
beta_tails   rejection sampling of the tail of a Beta distribution
thompson     Thompson sampling
ucb_m        the loop over sub-phases
baselines    UCBConstantSpace, Herschkorn's policy and Berry's rules
runner       the dispatch of a setting to a kernel

One slot, the leader, gets most pulls. Each allocator computes a condition under which the leader
is selected again, and draws only the leader's rewards while that condition holds.
"""
