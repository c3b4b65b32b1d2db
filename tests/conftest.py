"""Property tests are seeded and quick. `--hypothesis-profile thorough` tries many more examples."""

from hypothesis import settings

common = {"deadline": None, "database": None}
settings.register_profile("quick", derandomize=True, max_examples=60, **common)
settings.register_profile("thorough", derandomize=False, max_examples=2_000, **common)
settings.load_profile("quick")
