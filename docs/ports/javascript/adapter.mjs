// Speaks docs/protocol.md for a policy. To check your own, change the line that creates it.
import { readSync, writeSync } from "node:fs";
import { Policy } from "./ucb_m.mjs";

/** Blocks until each line arrives, so that a policy can request a sample without `await`. */
function* readLines() {
  const buffer = Buffer.alloc(65536);
  let rest = "";
  for (let size; (size = readSync(0, buffer)) > 0; ) {
    const lines = (rest + buffer.toString("utf8", 0, size)).split("\n");
    rest = lines.pop();
    yield* lines;
  }
}

const input = readLines();
const writeLine = (...fields) => writeSync(1, `${fields.join(" ")}\n`); // Unbuffered.

/** Writes a line, and reads the X of "reward X" or "sample X". */
function request(...fields) {
  writeLine(...fields);
  return Number(input.next().value.split(" ")[1]);
}

for (const start of input) {
  const options = {};
  for (const [, key, value] of start.matchAll(/(\S+)=(\S+)/g)) {
    options[key] = Number.isNaN(Number(value)) ? value : Number(value);
  }
  if (options.version !== 1) {
    writeLine("skip unknown version");
    continue;
  }
  const beta = (a, b) => request("beta", a, b);
  const onMemory = (arms) => writeLine("memory", ...arms);
  const policy = new Policy({ ...options, beta, onMemory });
  for (let step = 0; step < options.horizon; step++) {
    policy.update(request("pull", policy.select()));
  }
  writeLine("done");
}
