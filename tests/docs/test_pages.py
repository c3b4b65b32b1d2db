"""Every command and snippet in the README and the manual is run, and every link is followed.

A page's blocks run in order, in one temporary directory. Its language decides what a block must do:

    sh        succeed
    console   print what follows each `$ command`, where ... matches anything
    python    run; or, after `<!-- from: PATH -->`, appear verbatim in that file;
              or, after `<!-- save: NAME -->`, become a file for later blocks
    pycon     pass as a doctest
"""

import doctest
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from textwrap import dedent, indent

import pytest

import ucbm
from tests.support.processes import ENVIRONMENT, ROOT

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r"^(?: *<!-- (\w+): (.*?) -->\n)?( *)```(\w*)\n(.*?)^\3```$", re.M | re.S)
SHELL_ENVIRONMENT = ENVIRONMENT | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
pages = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def run_shell(script):
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    return subprocess.run(["bash", "-ec", script], env=SHELL_ENVIRONMENT, text=True, **streams)


def require_tools(script):
    for tool in re.findall(r"\b(?:cc|gcc|node|rustc)\b", script):
        if shutil.which(tool) is None and not os.environ.get("CI"):
            pytest.skip(f"{tool} is not installed")


@pages
def test_code_blocks_run(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "docs", tmp_path / "docs")
    (tmp_path / "proofs").symlink_to(ROOT / "proofs")
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "__main__"}
    for directive, value, _, language, code in BLOCK.findall(page.read_text()):
        code = dedent(code)
        if directive == "from":
            source = (ROOT / value).read_text()
            for part in code.split("\n\n\n"):
                assert part in source or indent(part, "    ") in source
        elif directive == "save":
            Path(value).write_text(code)
        elif directive == "tested":  # It installs the project, so another file runs it.
            assert "README.md" in (ROOT / value).read_text()
        elif language == "sh":
            require_tools(code)
            assert (process := run_shell(code)).returncode == 0, process.stdout
        elif language == "console":
            require_tools(code)
            for command, expected in re.findall(
                r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", code, re.M
            ):
                output = run_shell(command).stdout
                assert doctest.OutputChecker().check_output(expected, output, doctest.ELLIPSIS), (
                    output
                )
        elif language == "python":
            exec(compile(code, page.name, "exec"), names)
        elif language == "pycon":
            test = doctest.DocTestParser().get_doctest(code, names, page.name, None, 0)
            runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS)
            assert runner.run(test, clear_globs=False).failed == 0
            names = test.globs
        else:
            assert language in ("text", "json")


@pages
def test_links_resolve(page):
    text = BLOCK.sub("", page.read_text())
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)(?:#([^)]*))?\)", text):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor and path.suffix == ".md":
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.M)
            assert anchor in [
                re.sub(r"[^\w\- ]", "", h).lower().replace(" ", "-") for h in headings
            ]


def test_package_docstring_example():
    assert doctest.testmod(ucbm)[:2] == (0, 4)
