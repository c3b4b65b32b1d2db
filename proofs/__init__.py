"""The paper's claims, checked by machine. `python -m proofs` checks them all.

claims      each claim, its verdict and its evidence, with those of the *_claims modules
theorems    the mathematics, in one module for each part of the paper
prover      the proof checker
reporting   the results, for a terminal and as docs/claims.md
"""
