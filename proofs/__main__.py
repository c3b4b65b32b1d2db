"""Check the claims of the paper by machine, and report the evidence for each.

Exit status: 0, every verdict is the expected one; 1, one is not; 2, the command could not run.
"""

import argparse
import gc
import signal
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from importlib import import_module
from pathlib import Path

from proofs.prover.evidence import Evidence
from proofs.prover.verification import Claim, ClaimVerifier
from ucbm import InputError
from ucbm.outputs import CANNOT_RUN, Outputs

# Z3 and sympy take a second to load, and may be missing. `--help` needs neither.
lazy from proofs.claims import CLAIMS
lazy from proofs.reporting.markdown import format_page
lazy from proofs.reporting.terminal import format_finding, format_summary, format_tables
lazy from proofs.second_solver import confirm_conditions, format_script, list_conditions


@dataclass(frozen=True)
class Options:
    is_verbose: bool = False
    uses_cvc5: bool = False
    exports_smtlib: bool = False


def select_claims(claims: Sequence[Claim], names: Sequence[str]) -> list[Claim]:
    """Return the `claims` whose name contains one of `names`, or all if `names` is empty."""
    for name in names:
        if not any(name.lower() in claim.name.lower() for claim in claims):
            known_names = "; ".join(claim.name for claim in claims)
            raise InputError(f"no claim has {name!r} in its name. The claims are: {known_names}")
    return [c for c in claims if not names or any(n.lower() in c.name.lower() for n in names)]


def check_claims(claims: Sequence[Claim], outputs: Outputs, options: Options) -> int:
    """Print each finding, and return the exit status. Write the files only if that is 0."""
    verifier, findings = ClaimVerifier(), []
    printed_failures: dict[Evidence, str] = {}
    for claim in claims:
        findings.append(finding := verifier.verify_claim(claim))
        failures = {item: printed_failures.get(item, x) for item, x in finding.failures.items()}
        printed_failures |= dict.fromkeys(failures, "failed, as above")
        lines = format_finding(replace(finding, failures=failures), is_verbose=options.is_verbose)
        outputs.print("\n".join(lines))
    if unexpected := [finding.claim.name for finding in findings if not finding.is_expected]:
        outputs.print(f"\n{format_summary(findings)} Unexpected verdicts: {'; '.join(unexpected)}.")
        return outputs.finish(1)
    if not options.is_verbose:
        outputs.print("\n".join(["", *format_tables()]))
    outputs.print(f"\n{format_summary(findings)} Every verdict is as expected.")

    conditions = list_conditions(findings) if options.uses_cvc5 or options.exports_smtlib else []
    if options.uses_cvc5 and not confirm_conditions(conditions, outputs.print):
        return outputs.finish(1)
    outputs.write("--page", lambda: format_page(findings).encode())
    outputs.write("--smtlib", lambda: format_script(conditions).encode())
    return outputs.finish(0)


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser("python -m proofs", description=__doc__, allow_abbrev=False)
    parser.add_argument(
        "names",
        nargs="*",
        metavar="CLAIM",
        help="check only the claims with this in their name, as in 4.1, and list their evidence",
    )
    parser.add_argument("--page", type=Path, metavar="FILE", help="also write the docs page here")
    parser.add_argument("--cvc5", action="store_true", help="also check each condition with cvc5")
    parser.add_argument(
        "--smtlib", type=Path, metavar="FILE", help="also write the conditions here, as SMT-LIB"
    )
    arguments = parser.parse_args(argv)
    if arguments.page and arguments.names:
        parser.error("--page and CLAIM are mutually exclusive")
    try:
        outputs = Outputs({"--page": arguments.page, "--smtlib": arguments.smtlib})
        if arguments.cvc5:
            import_module("cvc5")
        claims = select_claims(CLAIMS, arguments.names)
    except ModuleNotFoundError as error:
        parser.exit(CANNOT_RUN, f'The proofs need {error.name}. Run: pip install ".[dev]"\n')
    except InputError as error:
        parser.error(str(error))
    options = Options(bool(arguments.names), arguments.cvc5, arguments.smtlib is not None)
    return check_claims(claims, outputs, options)


if __name__ == "__main__":
    # No cleanup is needed, so SIGINT and SIGPIPE may terminate the process immediately.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    if sys.platform != "win32":
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    gc.set_threshold(100_000)  # Most allocations are terms that stay reachable.
    sys.exit(main())
