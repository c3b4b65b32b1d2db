"""Save a policy as JSON, and restore it. docs/api.md gives the format.

The round, phase, sub-phase and budget follow from the number of pulls, so they are not stored.
"""

import json
from random import Random

from ucbm.algorithms.allocators import MOSS, UCB1, Allocator, Thompson
from ucbm.algorithms.parameters import validate_integer
from ucbm.algorithms.qucb_m import QUCBM
from ucbm.algorithms.rounds import plan_round
from ucbm.algorithms.schedules import BUILT_IN_SCHEDULES, Queue, Sweep
from ucbm.algorithms.snapshot_validation import Fields, parse_checkpoint, parse_integers
from ucbm.algorithms.transitions import SubPhasePlan
from ucbm.algorithms.types import InputError
from ucbm.algorithms.ucb_m import UCBM

FORMAT, VERSION = "ucbm-snapshot", 1
INDEX_TOLERANCE = 1e-9
"""Another machine's logarithm may differ in its last bit."""


def snapshot(policy: UCBM | QUCBM) -> str:
    """Return `policy` as JSON text, from which `restore` continues pull for pull."""
    fields: Fields = {"format": FORMAT, "version": VERSION}
    match policy:
        case UCBM():
            ucb_m, start = policy, 0
            fields |= {"algorithm": "ucb-m", "arms": policy.parameters.size.arm_count}
        case QUCBM():
            current, ucb_m = policy.get_current_round()
            start = current.start
            fields |= {"algorithm": "qucb-m", "alpha": str(policy.parameters.alpha)}
        case _:
            raise InputError(f"only UCBM and QUCBM can be saved, got {type(policy).__name__}")

    size, allocator, schedule, _ = ucb_m.parameters
    if not isinstance(schedule, str):
        raise InputError(f"only a built-in schedule can be saved, got {schedule!r}")
    checkpoint = ucb_m.create_checkpoint()
    plan = checkpoint.plan
    fields |= {"memory": size.memory_size, "horizon": policy.parameters.horizon}
    fields |= {"pulls": start + checkpoint.pull_count}
    fields |= _encode_allocator(allocator) | {"schedule": schedule}
    match plan.schedule if isinstance(plan, SubPhasePlan) else BUILT_IN_SCHEDULES[schedule]:
        case Sweep(phase_incumbent):
            fields |= {"opener": phase_incumbent}
        case Queue(next_unseen_arm, waiting_arms):
            fields |= {"unseen": next_unseen_arm, "waiting": [*waiting_arms]}
    fields |= {"slots": plan.memory, "counts": checkpoint.counts, "totals": checkpoint.totals}
    fields |= {"selected": checkpoint.selected_slot, "samples": checkpoint.samples}
    return json.dumps(fields)


def _encode_allocator(allocator: Allocator) -> Fields:
    if type(allocator) is UCB1:
        return {"allocator": "ucb1", "eta": allocator.eta}
    if type(allocator) is MOSS:
        return {"allocator": "moss"}
    if type(allocator) is Thompson and type(allocator.rng) is Random:
        return {"allocator": "thompson", "generator": allocator.rng.getstate()[1]}
    raise InputError(
        f"only UCB1, MOSS, and Thompson on a random.Random can be saved, got {allocator!r}"
    )


def restore(text: str | bytes) -> UCBM | QUCBM:
    """Return the policy that `snapshot` saved. It has no observer."""
    try:
        fields = json.loads(text)
        if not isinstance(fields, dict) or fields.get("format") != FORMAT:
            raise InputError(f'the text is not a snapshot: it lacks "format": "{FORMAT}"')
        if fields["version"] != VERSION:
            raise InputError(f"version must be {VERSION}, got {fields['version']!r}")
        return _decode_policy(fields)
    except KeyError as error:
        raise InputError(f"cannot restore: the field {error} is missing") from None
    except (ValueError, TypeError, OverflowError, RecursionError) as error:
        raise InputError(f"cannot restore: {error}") from None


def _decode_policy(fields: Fields) -> UCBM | QUCBM:
    horizon = fields["horizon"]
    arguments = _decode_allocator(fields), fields["schedule"], horizon
    pull_count = validate_integer("pulls", fields["pulls"], minimum=0)
    if horizon is not None and pull_count > horizon:
        raise InputError(f"pulls must be at most horizon={horizon}, got {pull_count}")
    is_finished = pull_count == horizon
    if is_finished and fields["selected"] is not None:
        raise InputError(f"selected must be null after horizon={horizon} pulls")

    policy: UCBM | QUCBM
    if fields["algorithm"] == "ucb-m":
        policy = ucb_m = UCBM(fields["arms"], fields["memory"], *arguments)
    elif fields["algorithm"] == "qucb-m":
        policy = QUCBM(fields["memory"], fields["alpha"], *arguments)
        first_round, _ = policy.get_current_round()
        last_pull_index = pull_count - 1 if is_finished else pull_count  # It stays in that round.
        number = (last_pull_index // first_round.length + 1).bit_length()
        current = plan_round(policy.parameters.base, policy.parameters.alpha, number)
        policy.start_round(current)
        _, ucb_m = policy.get_current_round()
        pull_count -= current.start
    else:
        raise InputError(f"algorithm must be 'ucb-m' or 'qucb-m', got {fields['algorithm']!r}")

    checkpoint = parse_checkpoint(fields, ucb_m.parameters, pull_count)
    ucb_m.load_checkpoint(checkpoint)
    slot, indices = checkpoint.selected_slot, ucb_m.state.indices or ()
    if slot is not None and (
        slot >= len(indices) or indices[slot] < max(indices) - INDEX_TOLERANCE
    ):
        raise InputError(f"selected must be a slot with the highest index, got {slot}")
    return policy


def _decode_allocator(fields: Fields) -> Allocator:
    match fields["allocator"]:
        case "ucb1":
            return UCB1(fields["eta"])
        case "moss":
            return MOSS()
        case "thompson":
            words = parse_integers(fields, "generator")
            if not any(words[1:-1]) or max(words) >= 2**32:
                raise InputError("generator must be the state of a Mersenne Twister")
            rng = Random()
            rng.setstate((Random.VERSION, words, None))
            return Thompson(rng=rng)
        case name:
            raise InputError(f"allocator must be 'ucb1', 'moss' or 'thompson', got {name!r}")
