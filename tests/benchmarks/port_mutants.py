"""Seeded one-token mutants of the example ports. The mutated line gives the true component."""

import re
import shutil
import subprocess
from pathlib import Path
from typing import NamedTuple

PORTS = Path(__file__).parents[2] / "docs/ports"
SOURCES = {
    "c": PORTS / "c/ucb_m.c",
    "javascript": PORTS / "javascript/ucb_m.mjs",
    "rust": PORTS / "rust/ucb_m.rs",
}

# Each entry is (text of the first line, line count, components). Where one line implements two
# components, either is correct: the phase counter, the clock, and the comparison of indices.
# fmt: off
REGIONS = {
    "c": [
        ("real u = (real)sub->counts", 7, "index"),
        ("real highest = -INFINITY", 3, "index"),
        ("if (index > highest)", 1, "index tie_break"),
        ("highest = index;", 1, "index"),
        ("static int64_t get_most_played_arm", 5, "recommendation"),
        ("static bool contains", 4, "schedule"),
        ("static void advance_sweep", 10, "schedule"),
        ("static void advance_queue", 15, "schedule"),
        (".budget = fits", 1, "budget"),
        ("Both schedules open with", 5, "schedule"),
        ("int64_t h0 =", 3, "budget schedule"),
        ("sub->budget *= 2", 1, "budget"),
        ("if (config->schedule == SWEEP)", 2, "schedule"),
        ("sub->clock = 0;", 1, "budget index"),
        ("sub->counts[slot] = 0;", 2, "statistics"),
        ("double base = pow", 4, "rounds"),
        ("sub->clock == sub->budget", 1, "budget"),
        ("sub->counts[policy->pulled]++", 2, "statistics"),
        ("sub->clock++", 1, "budget index"),
        ("pulls_left--", 1, "rounds"),
    ],
    "javascript": [
        ("const allocators =", 6, "index"),
        ("({ arm, u: 0, s: 0 })", 1, "statistics"),
        ("this.length = min(", 1, "budget rounds"),
        ("return findHighest(this.slots", 1, "recommendation"),
        ("sweep(K, M) {", 19, "schedule"),
        ("const h0 =", 1, "budget schedule"),
        ("for (let budget =", 1, "budget"),
        ("for (let j = 0", 1, "budget schedule"),
        ("incumbent = subPhase.recommendation", 1, "recommendation"),
        ("const B =", 3, "rounds"),
        ("this.#pulled.u += 1", 2, "statistics"),
        ("this.#subPhase.clock += 1", 1, "budget index"),
    ],
    "rust": [
        ("Slot { arm, count: 0", 1, "statistics"),
        ("Self { slots, budget, clock: 0 }", 1, "budget index"),
        ("let (u, s) =", 7, "index"),
        ("self.slots[find_highest(", 1, "recommendation"),
        ("SubPhase::new(0..memory,", 1, "budget schedule"),
        ("Schedule::Sweep => Challengers::Sweep", 2, "schedule"),
        ("let base = (memory", 2, "rounds"),
        ("Self::new(config, length.powf", 1, "rounds"),
        ("let challenger_count =", 3, "budget schedule"),
        ("let budget = if self.position", 1, "budget"),
        ("let mut memory = vec!", 17, "schedule"),
        ("self.round += 1;", 1, "rounds"),
        ("} else if self.run.sub_phase.clock", 1, "budget"),
        ("slot.sum += match", 1, "statistics"),
        ("_ => reward,", 3, "statistics"),
        ("sub_phase.clock += 1;", 1, "budget index"),
        ("self.run.pulls_left -= 1;", 1, "rounds"),
    ],
}
REPLACEMENTS = {
    "+": ["-", "*"], "-": ["+"], "*": ["+", "/"], "/": ["*", "-"], "**": ["*"], "%": ["/"],
    "<": ["<=", ">"], ">": [">=", "<"], "==": ["!=", ">"], "===": ["!==", ">"], "!==": ["==="],
    "+=": ["=", "-="], "*=": ["+=", "="], "++": ["--", "+= 2"], "&&": ["||"],
    "0": ["1"], "1": ["0", "2"], "2": ["1", "3", "4"],
    "ceil": ["floor"], "log": ["log10", "sqrt", ""], "sqrt": ["", "log"], "fmax": ["fmin"],
    "max": ["min"], "INFINITY": ["0", "1"], "Infinity": ["0", "1"],
    "u": ["s", "(u + 1)"], "s": ["u"], "t": ["u", "b"], "b": ["t"], "m": ["1"], "K": ["M"],
    "M": ["K", "(M + 1)"], "j": ["0"], "clock": ["budget"], "budget": ["clock"],
    "counts": ["sums"], "sums": ["counts"], "slot": ["0"], "best": ["0"], "incumbent": ["0"],
    "reward": ["(reward > 0.5)", "reward * reward"],
    "ln": ["log10", "sqrt", "abs"], "div_ceil": ["div_euclid"], "count": ["sum"], "sum": ["count"],
}
# fmt: on
COMPILERS = {
    "c": ["cc", "-w", "adapter.c", "ucb_m.c", "-lm", "-o", "port"],
    "rust": ["rustc", "--edition=2024", "-Awarnings", "adapter.rs", "-o", "port"],
}
TOKEN = re.compile(r"->|=>|\*\*|\+\+|--|[=!]==?|[<>+*-]=|&&|0x\w+|\w+|\S")
COMMENT = re.compile(r"/\*.*|//.*|^\s*\*.*|^static .*")


class Mutation(NamedTuple):
    language: str
    line_index: int
    text: str
    components: frozenset[str]


def list_mutations(language):
    """Return each replacement of one token, and each deletion of a one-line statement."""
    lines, mutations = SOURCES[language].read_text().splitlines(), []
    for marker, line_count, components in REGIONS[language]:
        (first_index,) = [index for index, line in enumerate(lines) if marker in line]
        for line_index in range(first_index, first_index + line_count):
            code = COMMENT.sub("", lines[line_index]).rstrip()
            texts = [
                code[: token.start()] + replacement + code[token.end() :]
                for token in TOKEN.finditer(code)
                for replacement in REPLACEMENTS.get(token[0], ())
            ]
            if re.fullmatch(r"\s*(?!return|const|let|int64_t|real|double|else)[^{}]*;", code):
                texts.append(";")
            label = frozenset(components.split())
            mutations += [Mutation(language, line_index, text, label) for text in texts]
    return mutations


def apply_mutations(mutations):
    """Return the source of a port with all of `mutations`."""
    lines = SOURCES[mutations[0].language].read_text().splitlines()
    for mutation in mutations:
        lines[mutation.line_index] = mutation.text
    source = "\n".join(lines) + "\n"
    return source.replace("const { ceil, log,", "const { ceil, floor, log, log10,")


def build_port(mutations, directory, announces_memory, c_flags=()):
    """Return the command of the mutant, or None if it does not compile."""
    language = mutations[0].language
    shutil.copytree(PORTS / language, directory, dirs_exist_ok=True)
    source = apply_mutations(mutations)
    if not announces_memory:
        source = source.replace("&& config->on_memory)", "&& 0)")
        source = source.replace("this.#options.onMemory?.", "undefined?.")
    (directory / SOURCES[language].name).write_text(source)
    if language == "javascript":
        return ["node", "--max-old-space-size=256", str(directory / "adapter.mjs")]
    command = [*COMPILERS[language], *(c_flags if language == "c" else ())]
    compiled = subprocess.run(command, cwd=directory, capture_output=True)
    return [str(directory / "port")] if compiled.returncode == 0 else None
