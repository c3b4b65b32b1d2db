"""Run a policy, and list the arms that it pulls."""

from collections.abc import Callable, Sequence

from ucbm import Arm, Policy, Reward


def run_policy(policy: Policy, get_reward: Callable[[Arm], Reward], horizon: int) -> list[Arm]:
    """Make `horizon` pulls, each with the reward `get_reward(arm)`."""
    arms = []
    for _ in range(horizon):
        arms.append(policy.select())
        policy.update(get_reward(arms[-1]))
    return arms


def run_on_rewards(policy: Policy, rewards: Sequence[Reward]) -> list[Arm]:
    """Supply `rewards` in order, independently of the arms pulled."""
    stream = iter(rewards)
    return run_policy(policy, lambda _: next(stream), len(rewards))
