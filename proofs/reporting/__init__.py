"""Format the results of the proofs."""
