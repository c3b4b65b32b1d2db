"""Speaks docs/protocol.md for a policy. To check your own, replace `new_policy`."""

import sys
from random import Random
from typing import Protocol, override

import ucbm


class Policy(Protocol):
    def select(self) -> int: ...
    def update(self, reward: float, /) -> None: ...


# ---- Replace this function, and the import of ucbm, with your own. ----
def new_policy(case: dict[str, str], rng: Random) -> Policy | None:
    """The policy for the keys of a `start` line, or None to skip. Thompson draws from `rng`."""
    allocator = {
        "ucb1": ucbm.UCB1(eta=float(case.get("eta", 1))),
        "moss": ucbm.MOSS(),
        "thompson": ucbm.Thompson(rng=rng),
    }.get(case["allocator"])
    memory, horizon = int(case["memory"]), int(case["horizon"])
    match case["algorithm"], allocator, case["schedule"]:
        case "ucb-m", ucbm.Allocator(), "sweep" | "queue" as schedule:
            return ucbm.UCBM(int(case["arms"]), memory, allocator, schedule, horizon)
        case "qucb-m", ucbm.Allocator(), "sweep" | "queue" as schedule:
            return ucbm.QUCBM(memory, case["alpha"], allocator, schedule, horizon)
    return None


# ---- Keep the rest as it is. ----
def request_number(line: str) -> float:
    """Write a line, and read the X of "reward X" or "sample X"."""
    print(line, flush=True)
    return float(sys.stdin.readline().split()[1])


class ProtocolRandom(Random):
    """A generator that gets its Beta samples from the checker."""

    @override
    def betavariate(self, alpha: float, beta: float) -> float:
        return request_number(f"beta {alpha} {beta}")


def main() -> None:
    for start in sys.stdin:
        case = dict(pair.split("=", 1) for pair in start.split()[1:])
        if case["version"] != "1" or (policy := new_policy(case, ProtocolRandom())) is None:
            print("skip not implemented", flush=True)
            continue
        for _ in range(int(case["horizon"])):
            policy.update(request_number(f"pull {policy.select()}"))
        print("done", flush=True)


if __name__ == "__main__":
    main()
