"""Call a function in a forked process, in which one module of `ucbm.algorithms` is mutated."""

import importlib.util
import os
import pickle
import resource
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace

ROOT = Path(__file__).parents[2]
ALGORITHMS = ROOT / "reference/ucbm/algorithms"
MEMORY_LIMIT_BYTES = 4 * 2**30
TIMEOUT = "timeout"


def _install_mutant(module, path):
    """Unload every module that may have imported `module`, and resolve it to `path`."""
    for name in [*sys.modules]:
        is_dependent = name.partition(".")[0] in ("ucbm", "proofs") or name.endswith(".oracle")
        if is_dependent and not name.startswith("proofs.symbolic"):
            del sys.modules[name]

    def find_spec(name, *_):
        is_mutated = name == f"ucbm.algorithms.{module}"
        return importlib.util.spec_from_file_location(name, path) if is_mutated else None

    sys.meta_path.insert(0, SimpleNamespace(find_spec=find_spec))


def call_with_mutant(module, source, function, *arguments, cpu_seconds=120):
    """Return `function(*arguments)`, or TIMEOUT if it exceeds its CPU or memory limit."""
    with tempfile.TemporaryDirectory() as directory:
        source_path, result_path = Path(directory, f"{module}.py"), Path(directory, "result")
        source_path.write_text(source, encoding="utf-8")
        if (process_id := os.fork()) == 0:
            try:
                resource.setrlimit(resource.RLIMIT_CPU, (cpu_seconds, cpu_seconds))
                resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_LIMIT_BYTES, MEMORY_LIMIT_BYTES))
                _install_mutant(module, source_path)
                result_path.write_bytes(pickle.dumps(function(*arguments)))
            finally:
                os._exit(0)
        os.waitpid(process_id, 0)
        return pickle.loads(result_path.read_bytes()) if result_path.exists() else TIMEOUT


def find_violation():
    """Return the oracle's first error, or None."""
    try:
        importlib.import_module("tests.proofs.oracle").check_invariants()
    except Exception as error:
        return f"{type(error).__name__}: {error}"[:100]
    return None
