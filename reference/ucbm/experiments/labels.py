"""The labels of results in a table or a plot. Different settings never share a label."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence

from ucbm.experiments.algorithm import Algorithm
from ucbm.experiments.instances import Finite, Instance
from ucbm.experiments.settings import Setting
from ucbm.text import escape_unprintable

OBJECT_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")


def format_conditions(settings: Sequence[Setting]) -> list[list[str]]:
    """Return four columns: the instance, the horizon, the runs and the seed of each setting."""
    instances = [*dict.fromkeys(setting.instance for setting in settings)]
    labels = _number_labels((escape_unprintable(str(i)), _get_instance_key(i)) for i in instances)
    instance_labels = dict(zip(instances, labels, strict=True))
    return [
        [instance_labels[setting.instance] for setting in settings],
        [f"horizon {setting.horizon:,}" for setting in settings],
        [f"runs {setting.runs:,}" for setting in settings],
        [f"seed {setting.seed}" for setting in settings],
    ]


def format_shared_conditions(settings: Sequence[Setting]) -> str:
    """Return the conditions that are equal in all `settings`."""
    return ", ".join(column[0] for column in format_conditions(settings) if len({*column}) == 1)


def format_labels(settings: Sequence[Setting], omitted_parameter: str | None = None) -> list[str]:
    """Return each setting's algorithm, with the conditions that differ among `settings`.

    Two labels are equal only if their settings differ in `omitted_parameter` and in nothing else.
    """
    columns = [column for column in format_conditions(settings) if len({*column}) > 1]
    occurrence_counts: Counter[Hashable] = Counter()
    keyed_labels = []
    for setting, *conditions in zip(settings, *columns, strict=True):
        algorithm = setting.algorithm
        label = ", ".join([algorithm.format_label(omitted_parameter), *conditions])
        key = _get_algorithm_key(algorithm, omitted_parameter)
        point = label, key, algorithm.parameters.get(omitted_parameter or "")
        occurrence_counts[point] += 1
        keyed_labels.append((label, (key, occurrence_counts[point])))
    return _number_labels(keyed_labels)


def _get_instance_key(instance: Instance) -> Hashable:
    return instance.means.tobytes() if isinstance(instance, Finite) else instance


def _get_algorithm_key(algorithm: Algorithm, omitted_parameter: str | None) -> str:
    """Return the unrounded parameters, and all attributes of a user's allocator or schedule.

    Addresses are removed, so that objects created with equal arguments have equal keys.
    """
    values = [
        getattr(value, "__dict__", value)
        for name, value in algorithm.parameters.items()
        if name != omitted_parameter
    ]
    return OBJECT_ADDRESS.sub("", repr(values))


def _number_labels(keyed_labels: Iterable[tuple[str, Hashable]]) -> list[str]:
    """Append #2, #3, … to a label for its second, third, … distinct key."""
    key_numbers: defaultdict[str, dict[Hashable, int]] = defaultdict(dict)
    labels = []
    for label, key in keyed_labels:
        number = key_numbers[label].setdefault(key, len(key_numbers[label]) + 1)
        labels.append(label if number == 1 else f"{label} #{number}")
    return labels
