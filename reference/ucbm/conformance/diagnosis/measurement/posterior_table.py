"""Tabulate the posteriors that Thompson requests. They must be a function of a slot's s and u."""

from collections import Counter
from collections.abc import Sequence
from math import inf, isclose, nan

from ucbm.algorithms.allocators import compute_posterior
from ucbm.algorithms.types import Reward
from ucbm.conformance.diagnosis.measurement.components import (
    join_values,
)
from ucbm.conformance.diagnosis.measurement.runs import SubPhase
from ucbm.conformance.diagnosis.measurement.statistics_models import (
    StatisticsModel,
)

type Posterior = tuple[float, float]


class PosteriorTable:
    """The requested posterior for each observed (s, u), and the first deviation of each kind."""

    def __init__(self, subphases: Sequence[SubPhase], tolerance: float) -> None:
        self.posteriors: dict[tuple[float, int], Posterior] = {}
        self.deviations: dict[str, str] = {}
        self._transitions: dict[tuple[Posterior, Reward], Posterior] = {}
        self._tolerance = tolerance
        for subphase in sorted(subphases, key=lambda each: each.start > 0):
            self._read_subphase(subphase)

    def _read_subphase(self, subphase: SubPhase) -> None:
        samples = subphase.transcript.samples[subphase.start : subphase.stop]
        requests = [Counter(sample[:2] for sample in each) for each in samples]
        slot_count = len(subphase.arms)
        if wrong := [each.total() for each in requests if each.total() != slot_count]:
            self.deviations.setdefault("selection", f"{wrong[0]} samples for {slot_count} slots")
            return
        prior = self.posteriors.setdefault((0, 0), samples[0][0][:2])
        if requests[0].keys() != {prior}:
            text = join_values(f"Beta({a:g}, {b:g})" for a, b, _ in samples[0])
            if subphase.start:
                self.deviations.setdefault("survival", f"a later sub-phase starts from {text}")
            else:
                self.deviations.setdefault("leak", f"one case starts from {text}")
            return
        slots = dict.fromkeys(subphase.arms, ((0.0, 0), prior))
        for clock, (arm, reward) in enumerate(zip(subphase.pulls, subphase.rewards, strict=True)):
            (total, count), posterior = slots[arm]
            values = [value for a, b, value in samples[clock] if (a, b) == posterior]
            if max(values, default=0) < max(each[2] for each in samples[clock]) - self._tolerance:
                self.deviations.setdefault(
                    "selection", "a pull of a slot without the highest sample"
                )
            if clock + 1 == len(requests) or reward not in (0, 1):
                return
            removed, added = (
                requests[clock] - requests[clock + 1],
                requests[clock + 1] - requests[clock],
            )
            if removed and removed != Counter([posterior]):
                # An index that reads one slot for all changes even the unpulled ones.
                is_everywhere = removed.total() == slot_count and (slot_count > 2 or not reward)
                kind = "all slots" if is_everywhere else "other slot"
                self.deviations.setdefault(kind, "a pull changes the posterior of another slot")
                return
            statistics, successor = (total + reward, count + 1), next(iter(added), posterior)
            slots[arm], self._transitions[posterior, reward] = (statistics, successor), successor
            if not _are_close(self.posteriors.setdefault(statistics, successor), successor):
                self.deviations.setdefault(
                    "sequence", "equal sums and counts give different posteriors"
                )
                return

    def follows_model(self, model: StatisticsModel) -> bool:
        """Return whether each request is the correct posterior of the statistics of `model`."""
        return _are_close(self.posteriors[0, 0], _compute_posterior(*model.initial)) and all(
            _are_close(successor, _compute_posterior(*model.update(*_invert(posterior), reward)))
            for (posterior, reward), successor in self._transitions.items()
        )

    def find_highest_count(self) -> int:
        return max((count for _, count in self.posteriors), default=0)

    def list_wrong_statistics(self) -> list[tuple[float, int]]:
        """Return each (s, u) whose posterior is not the reference's, starting with the lowest u."""
        keys = (
            k for k, each in self.posteriors.items() if not _are_close(each, compute_posterior(*k))
        )
        return sorted(keys, key=lambda key: key[::-1])

    def fit_linear(self) -> list[tuple[float, float, float]] | None:
        """Return each Beta parameter's constant, and its coefficients of s and of u."""
        if not self.posteriors.keys() >= {(0, 0), (0, 1), (1, 1)}:
            return None
        columns = zip(*(self.posteriors[key] for key in ((0, 0), (0, 1), (1, 1))), strict=True)
        terms = [(prior, success - failure, failure - prior) for prior, failure, success in columns]
        is_linear = all(
            isclose(constant + s_weight * s + u_weight * u, value, abs_tol=1e-4)
            for (s, u), posterior in self.posteriors.items()
            for (constant, s_weight, u_weight), value in zip(terms, posterior, strict=True)
        )
        return terms if is_linear else None

    def derive_statistics_model(self) -> StatisticsModel:
        """Return the update of s and u that would give these posteriors under the correct index."""
        initial = _invert(self.posteriors[0, 0])
        if not (terms := self.fit_linear()):
            successors = {
                (*_invert(posterior), reward): _invert(successor)
                for (posterior, reward), successor in self._transitions.items()
            }
            has_counts = all(isclose(_invert(p)[1], u) for (_, u), p in self.posteriors.items())
            return StatisticsModel(
                f"sums and counts that give {self.describe()}",
                lambda s, u, r: successors.get((s, u, r), (nan, nan)),
                initial,
                inf if has_counts else 0,
            )
        (_, *total), (_, *failures) = terms
        count = [first + second for first, second in zip(total, failures, strict=True)]
        return StatisticsModel(
            f"a sum of {_format_linear(initial[0], *total)} "
            f"and a count of {_format_linear(initial[1], *count)}",
            lambda s, u, r: (s + total[0] * r + total[1], u + count[0] * r + count[1]),
            initial,
            inf if count[0] == 0 < count[1] else 0,
            is_misread=total == count and any(total),
        )

    def describe(self) -> str:
        if terms := self.fit_linear():
            return f"Beta({_format_linear(*terms[0])}, {_format_linear(*terms[1])})"
        return join_values(
            f"Beta({a:g}, {b:g}) for s = {s:g} and u = {u}"
            for s, u in self.list_wrong_statistics()[:3]
            for a, b in [self.posteriors[s, u]]
        )


def _format_linear(constant: float, s_weight: float, u_weight: float) -> str:
    terms = sorted([(s_weight, "s"), (u_weight, "u")], key=lambda term: term[0] < 0)
    text = " + ".join(
        f"{weight:g}{name}".replace(f"1{name}", name)
        if abs(weight) == 1 and name
        else f"{weight:g}{name}"
        for weight, name in [(constant, ""), *terms]
        if weight
    )
    return text.replace("+ -", "− ").replace("-", "−") or "0"


def _compute_posterior(total: float, count: float) -> Posterior:
    """A wrong count need not be an integer."""
    a, b = compute_posterior(total, 0)
    return a, b + count


def _invert(posterior: Posterior) -> tuple[float, float]:
    """Return the s and u of `posterior`."""
    return posterior[0] - 1, round(posterior[0] + posterior[1] - 2, 6)


def _are_close(first: Posterior, second: Posterior) -> bool:
    """A port may compute s from a running mean, or print few digits."""
    return all(
        isclose(a, b, rel_tol=1e-5, abs_tol=1e-5) for a, b in zip(first, second, strict=True)
    )
