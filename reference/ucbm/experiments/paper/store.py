"""The output directory of a reproduction. Its files are complete, and all belong to one plan."""

import io
from dataclasses import asdict
from pathlib import Path
from zipfile import BadZipFile

import msgspec
import numpy as np

from ucbm.algorithms.types import InputError
from ucbm.experiments.export import FORMAT_VERSION, encode_json, get_setting_fields
from ucbm.experiments.paper.plan import Plan
from ucbm.experiments.results import Result, Runs
from ucbm.experiments.settings import Setting
from ucbm.experiments.source_hash import compute_source_hash
from ucbm.outputs import STANDARD_OUTPUT, write_file

MANIFEST_NAME, REPORT_NAME = "plan.json", "report.md"
TEMPORARY_PATTERN = ".ucbm-*.tmp"
"""The files that `write_file` leaves if its process is killed."""


class CheckpointStore:
    """Creates `output_directory` for `plan`, or opens it. Any other content raises InputError."""

    def __init__(self, output_directory: Path, plan: Plan) -> None:
        self._output_directory = output_directory
        self._checkpoint_directory = output_directory / "checkpoints"
        manifest = {
            "format": FORMAT_VERSION,
            **asdict(plan),
            "engine": compute_source_hash(),
            "numpy": np.__version__,  # Its random streams may change between versions.
        }
        if output_directory == STANDARD_OUTPUT:
            raise InputError("--out must be a directory, got '-' (standard output)")
        if (output_directory / MANIFEST_NAME).exists():
            self._validate_manifest(manifest)
        elif any(
            path.is_file() and not path.match(TEMPORARY_PATTERN)
            for path in output_directory.rglob("*")
        ):
            raise InputError(
                f"--out directory '{output_directory}' is not empty and has no {MANIFEST_NAME}"
            )
        self._checkpoint_directory.mkdir(parents=True, exist_ok=True)
        for directory in output_directory, self._checkpoint_directory:
            for path in directory.glob(TEMPORARY_PATTERN):
                path.unlink(missing_ok=True)
        write_file(output_directory / MANIFEST_NAME, encode_json(manifest))

    def save_result(self, result: Result) -> None:
        """Write the checkpoint of a finished setting."""
        archive, arrays = io.BytesIO(), result.runs._asdict()
        np.savez(archive, format=FORMAT_VERSION, engine=compute_source_hash(), **arrays)
        write_file(self._get_path(result.setting), archive.getvalue())

    def load_result(self, setting: Setting) -> Result | None:
        """Return the result of `setting`, unless it is missing, damaged or from another engine."""
        try:
            with np.load(io.BytesIO(self._get_path(setting).read_bytes())) as archive:
                if (archive["format"], archive["engine"]) != (
                    FORMAT_VERSION,
                    compute_source_hash(),
                ):
                    return None
                return Result(setting, Runs(*(archive[name] for name in Runs._fields)))
        except FileNotFoundError, BadZipFile, EOFError, KeyError, ValueError, NotImplementedError:
            return None

    def _validate_manifest(self, expected: dict[str, object]) -> None:
        directory = self._output_directory
        try:
            content = (directory / MANIFEST_NAME).read_bytes()
            actual = msgspec.json.decode(content, type=dict[str, object])
        except ValueError, msgspec.DecodeError:
            raise InputError(
                f"{directory / MANIFEST_NAME} is damaged: use another --out directory"
            ) from None
        differences = [
            f"{key}={actual.get(key)} (now {value})"
            for key, value in expected.items()
            if actual.get(key) != value
        ]
        if not differences:
            return
        status = "an unfinished reproduction that cannot be resumed, because it has"
        if (directory / REPORT_NAME).exists():
            status = "a finished reproduction with"
        raise InputError(
            f"--out directory '{directory}' holds {status} {', '.join(differences)}. Its files "
            "are unchanged and stay readable. Use another --out directory"
        )

    def _get_path(self, setting: Setting) -> Path:
        values = [str(value) for value in get_setting_fields(setting).values() if value is not None]
        return self._checkpoint_directory / f"{'_'.join(values)}.npz"
