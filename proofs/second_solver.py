"""Check the conditions that Z3 has proved with cvc5 too, from their SMT-LIB text."""

import signal
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor

lazy import cvc5

from proofs.prover.evidence import Condition
from proofs.prover.verification import Finding

_LINEARIZATION = {"nl-cov": "false", "nl-ext": "full"}
_EXTRA_LEMMAS = ("nl-ext-tplanes", "nl-ext-tplanes-interleave", "nl-ext-factor", "nl-ext-rbound")
ATTEMPTS: tuple[dict[str, str], ...] = (
    _LINEARIZATION | {"rlimit": "200000"},
    {"nl-cov": "true", "nl-ext": "light"},
    {},
    _LINEARIZATION | dict.fromkeys(_EXTRA_LEMMAS, "true"),
)
"""cvc5's options, in the order tried."""

CPU_LIMIT_SECONDS = 3.0
"""For one attempt. cvc5's own limits do not interrupt its nonlinear procedures."""


def list_conditions(findings: Iterable[Finding]) -> list[Condition]:
    """Return each distinct condition of the evidence of `findings`."""
    evidence = dict.fromkeys(item for finding in findings for item in finding.evidence)
    conditions = {
        condition.smtlib: Condition(f"{item.name}: {condition.name}", condition.smtlib)
        for item in evidence
        for condition in item.export_conditions()
    }
    return [*conditions.values()]


def format_script(conditions: Iterable[Condition]) -> str:
    """Return one SMT-LIB script, to which a solver must answer `unsat` for each condition."""
    return "".join(f"; {name}\n{smtlib.rstrip()}\n(reset)\n" for name, smtlib in conditions)


def _run_script(script: str, options: dict[str, str], cpu_limit_seconds: float) -> str:
    """Run in a worker process, which SIGPROF terminates at the limit."""
    signal.setitimer(signal.ITIMER_PROF, cpu_limit_seconds)
    solver = cvc5.Solver(cvc5.TermManager())
    for name, value in options.items():
        solver.setOption(name, value)
    parser = cvc5.InputParser(solver)
    parser.setStringInput(cvc5.InputLanguage.SMT_LIB_2_6, script, "condition")
    outputs = []
    while not (command := parser.nextCommand()).isNull():
        outputs.append(command.invoke(solver, parser.getSymbolManager()))
    signal.setitimer(signal.ITIMER_PROF, 0)
    return "".join(outputs).strip()


def confirm_conditions(
    conditions: Sequence[Condition],
    report: Callable[[str], None],
    cpu_limit_seconds: float = CPU_LIMIT_SECONDS,
) -> bool:
    """Report each condition that cvc5 does not prove. Return whether it proves all of them."""
    executor, confirmed_count = ProcessPoolExecutor(1), 0
    for name, script in conditions:
        for options in ATTEMPTS:
            try:
                answer = executor.submit(_run_script, script, options, cpu_limit_seconds).result()
            except BrokenProcessPool:
                answer, executor = "unknown", ProcessPoolExecutor(1)
            if answer in ("sat", "unsat"):
                break
        if answer == "unsat":
            confirmed_count += 1
        else:
            report(f"cvc5 answers {'sat' if answer == 'sat' else 'unknown'}: {name}")
    executor.shutdown()
    report(f"cvc5 confirms {confirmed_count} of {len(conditions)} conditions.")
    return confirmed_count == len(conditions)
