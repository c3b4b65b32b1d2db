// UCB-M and QUCB-M (arXiv 1901.08387), as docs/algorithms.md gives them.
//
// Each algorithm is a generator of sub-phases. It resumes when the yielded one is complete.

const { ceil, log, max, min, sqrt } = Math;

/** Each allocator's index, for a slot that has had u pulls with rewards that sum to s. */
const allocators = {
  ucb1: ({ u, s }, { clock }, { eta = 1 }) =>
    u === 0 ? Infinity : s / u + eta * sqrt((2 * log(clock)) / u),
  moss: ({ u, s }, { budget, slots }) =>
    u === 0 ? Infinity : s / u + sqrt(max(0, log(budget / (slots.length * u))) / u),
  thompson: ({ u, s }, _, { beta }) => beta(1 + s, 1 + u - s),
};

/** The slot with the highest score. A tie goes to the lowest slot. */
function findHighest(slots, score) {
  const scores = slots.map(score);
  return slots[scores.indexOf(scores.reduce((a, b) => max(a, b)))];
}

const range = (start, end) => Array.from({ length: end - start }, (_, i) => start + i);

/** `budget` pulls among `arms`, with statistics that start at zero. */
class SubPhase {
  clock = 0;

  constructor(arms, budget, pullsLeft) {
    this.slots = arms.map((arm) => ({ arm, u: 0, s: 0 }));
    this.budget = budget;
    this.length = min(budget, pullsLeft); // The run may end first. MOSS still sees the budget.
  }

  get recommendation() {
    return findHighest(this.slots, ({ u }) => u).arm;
  }
}

/** Each schedule makes a function from the incumbent, and j, to the next memory. */
const schedules = {
  sweep(K, M) {
    let excludedArm;
    return (incumbent, j) => {
      if (j === 0) excludedArm = incumbent;
      const entries = range(j * (M - 1), min((j + 1) * (M - 1), K - 1));
      const memory = new Set([incumbent, ...entries.map((n) => (n < excludedArm ? n : n + 1))]);
      for (let arm = 0; memory.size < M; arm++) memory.add(arm); // Top up.
      return [...memory];
    };
  },

  queue(K, M) {
    const waiting = range(1, K);
    let memory = [];
    return (incumbent) => {
      waiting.push(...memory.filter((arm) => arm !== incumbent));
      memory = [incumbent, ...waiting.splice(0, M - 1)];
      return memory;
    };
  },
};

function* ucbM({ arms: K, memory: M, horizon, schedule = "sweep" }) {
  if (M >= K) {
    yield new SubPhase(range(0, K), horizon, horizon);
    return;
  }
  const nextMemory = schedules[schedule](K, M);
  const h0 = ceil((K - 1) / (M - 1));
  let incumbent = 0;
  let pullsLeft = horizon;
  for (let budget = M * (M + 2); ; budget *= 2) {
    for (let j = 0; j < h0; j++) {
      const subPhase = new SubPhase(nextMemory(incumbent, j), budget, pullsLeft);
      yield subPhase;
      incumbent = subPhase.recommendation;
      pullsLeft -= subPhase.length;
      if (pullsLeft === 0) return;
    }
  }
}

function* qucbM({ memory: M, alpha = 0.205, schedule }) {
  const B = (M ** 2 * (M + 2)) ** (1 / (1 - alpha));
  for (let length = 2 * ceil(B); ; length *= 2) {
    yield* ucbM({ arms: ceil(length ** alpha), memory: M, horizon: length, schedule });
  }
}

const algorithms = { "ucb-m": ucbM, "qucb-m": qucbM };

/**
 * Call `select` and `update` in turn, once each for every pull.
 *
 * The options are the keys of the protocol's `start` line, each within the range that
 * docs/algorithms.md gives. Thompson also needs `beta(a, b)`, which returns a sample of Beta(a, b).
 * `onMemory(arms)`, if given, is called with the arms in memory when a sub-phase begins.
 */
export class Policy {
  #options;
  #subPhases;
  #subPhase;
  #pulled;

  constructor(options) {
    this.#options = options;
    this.#subPhases = algorithms[options.algorithm](options);
  }

  select() {
    if (!this.#subPhase || this.#subPhase.clock === this.#subPhase.length) {
      this.#subPhase = this.#subPhases.next().value;
      if (!this.#subPhase) throw new RangeError("a pull past the horizon");
      this.#options.onMemory?.(this.#subPhase.slots.map(({ arm }) => arm));
    }
    const index = allocators[this.#options.allocator];
    const subPhase = this.#subPhase;
    this.#pulled = findHighest(subPhase.slots, (slot) => index(slot, subPhase, this.#options));
    return this.#pulled.arm;
  }

  update(reward) {
    const { allocator, beta } = this.#options;
    // Thompson learns from one Bernoulli trial. Beta(1, 1) is uniform.
    if (allocator === "thompson" && 0 < reward && reward < 1) reward = Number(beta(1, 1) < reward);
    this.#pulled.u += 1;
    this.#pulled.s += reward;
    this.#subPhase.clock += 1;
  }
}
