"""Recognise the step, time and run columns of a log by their usual names."""

import re
from enum import Enum, auto

from ucbm.tables.cells import normalize_name


class OrderRole(Enum):
    """What the name of a column implies about its values."""

    STEP = auto()
    """It counts the pulls."""
    COUNTER = auto()
    """It usually counts the pulls, but `round` may be QUCB-M's, and `t` may be a time."""
    ROW_INDEX = auto()
    """It counts the rows of a data frame, which may have been filtered or sorted."""
    POSSIBLE_COUNTER = auto()
    """It has other common meanings, so it is a counter only if its values are."""
    TIME = auto()


SUFFIX = "(id|idx|index|n|no|nr|num|number|count|counter)"
ORDER_PATTERNS = {
    OrderRole.STEP: rf"(global|time)?steps?{SUFFIX}?|pull(no|nr|num|number)",
    OrderRole.COUNTER: rf"t|(round|trial|iter|iteration|period|turn|tick|seq|sequence){SUFFIX}?",
    OrderRole.ROW_INDEX: r"unnamed0\d*|indexlevel0|level0|rownames?",
    OrderRole.TIME: r"\w*(timestamp|datetime)\w*|(event|log|wall|unix|start|elapsed|clock)?"
    r"time(s|sec|ms|us|ns|utc)?|ts|date|when|elapsed(s|sec|seconds|ms)?|(creat|logg|record)edat",
    OrderRole.POSSIBLE_COUNTER: rf"|[inkx]|it|obs|{SUFFIX}|"
    rf"(pull|row|line|record|event|play|episode|epoch|sample|decision|impression)s?{SUFFIX}?",
}
RUN_PATTERN = rf"(run|sim|simulation|replicate|replication|repetition)({SUFFIX}|name)?"
ANY_RUN_PATTERN = (
    rf"{RUN_PATTERN}|(\w*seed|rep|repeat|trial|episode|iter|iteration|exp|experiment|instance|agent|policy|algo"
    rf"|algorithm|allocator|method|config|worker|job|fold|eta|alpha)({SUFFIX}|name)?"
)
RUN_COMMENT = re.compile(r"\W*(run|seed|sim|simulation|replicat\w+|experiment)\W*\d", re.IGNORECASE)


def classify_order_column(name: str, is_row_index: bool) -> OrderRole | None:
    """Return the role of the column `name`. `is_row_index` is true of an unnamed first column."""
    if is_row_index:
        return OrderRole.ROW_INDEX
    roles = (role for role, pattern in ORDER_PATTERNS.items() if matches_name(pattern, name))
    return next(roles, None)


def matches_name(pattern: str, name: str) -> bool:
    """Return whether `name` matches, without its letter case and punctuation."""
    return bool(re.fullmatch(pattern, re.sub(r"[\W_]", "", normalize_name(name[:80]))))
