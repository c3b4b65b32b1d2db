//! UCB-M and QUCB-M (arXiv 1901.08387), as docs/algorithms.md gives them.

use std::collections::VecDeque;

#[derive(Clone, Copy)]
pub enum Algorithm {
    UcbM { arms: u64, horizon: u64 },
    QucbM { alpha: f64 },
}

#[derive(Clone, Copy)]
pub enum Allocator {
    Ucb1 { eta: f64 },
    Moss,
    Thompson { beta: fn(f64, f64) -> f64 },
}

#[derive(Clone, Copy)]
pub enum Schedule {
    Sweep,
    Queue,
}

/// The caller keeps each value within the range that docs/algorithms.md gives.
#[derive(Clone, Copy)]
pub struct Config {
    pub algorithm: Algorithm,
    pub allocator: Allocator,
    pub schedule: Schedule,
    pub memory: u64,
}

/// The position of the highest value. A tie goes to the first, where `max_by` would take the last.
fn find_highest<T: PartialOrd>(values: impl Iterator<Item = T>) -> usize {
    let highest = values.enumerate().reduce(|best, next| if next.1 > best.1 { next } else { best });
    highest.expect("a memory is never empty").0
}

struct Slot {
    arm: u64,
    count: u64,
    sum: f64,
}

/// `budget` pulls among the arms in memory, with statistics that start at zero.
struct SubPhase {
    slots: Vec<Slot>,
    budget: u64,
    clock: u64,
}

impl SubPhase {
    fn new(arms: impl IntoIterator<Item = u64>, budget: u64) -> Self {
        let slots = arms.into_iter().map(|arm| Slot { arm, count: 0, sum: 0.0 }).collect();
        Self { slots, budget, clock: 0 }
    }

    fn compute_index(&self, slot: &Slot, allocator: Allocator) -> f64 {
        let (u, s) = (slot.count as f64, slot.sum);
        let (t, b, m) = (self.clock as f64, self.budget as f64, self.slots.len() as f64);
        match allocator {
            Allocator::Thompson { beta } => beta(1.0 + s, 1.0 + u - s),
            _ if slot.count == 0 => f64::INFINITY,
            Allocator::Ucb1 { eta } => s / u + eta * (2.0 * t.ln() / u).sqrt(),
            Allocator::Moss => s / u + ((b / (m * u)).ln().max(0.0) / u).sqrt(),
        }
    }

    fn get_most_played_arm(&self) -> u64 {
        self.slots[find_highest(self.slots.iter().map(|slot| slot.count))].arm
    }
}

/// The state of a schedule between sub-phases.
enum Challengers {
    /// The incumbent when the phase began, which the phase's list leaves out.
    Sweep { excluded_arm: u64 },
    /// The arms that are not in memory.
    Queue { waiting: VecDeque<u64> },
}

/// One run of UCB-M. QUCB-M makes a new one for each round.
struct Run {
    arms: u64,
    pulls_left: u64,
    /// j: which sub-phase of its phase this is.
    position: u64,
    challengers: Challengers,
    sub_phase: SubPhase,
}

impl Run {
    fn new(config: Config, arms: u64, horizon: u64) -> Self {
        let memory = config.memory;
        // Both schedules open with the lowest-numbered arms.
        let sub_phase = if arms <= memory {
            SubPhase::new(0..arms, horizon)
        } else {
            SubPhase::new(0..memory, memory * (memory + 2))
        };
        let challengers = match config.schedule {
            Schedule::Sweep => Challengers::Sweep { excluded_arm: 0 },
            Schedule::Queue => Challengers::Queue { waiting: (memory..arms).collect() },
        };
        Self { arms, pulls_left: horizon, position: 0, challengers, sub_phase }
    }

    /// UCB-M's only run, or round r of QUCB-M: a run on the first n_r arms, for t_r pulls.
    fn for_round(config: Config, round: i32) -> Self {
        match config.algorithm {
            Algorithm::UcbM { arms, horizon } => {
                assert!(round == 1, "a pull past the horizon");
                Self::new(config, arms, horizon)
            }
            Algorithm::QucbM { alpha } => {
                let memory = config.memory as f64;
                let base = (memory * memory * (memory + 2.0)).powf(1.0 / (1.0 - alpha));
                let length = 2f64.powi(round) * base.ceil();
                assert!(length < u64::MAX as f64, "t_r does not fit in 64 bits");
                Self::new(config, length.powf(alpha).ceil() as u64, length as u64)
            }
        }
    }

    fn advance_sub_phase(&mut self) {
        let ended = &self.sub_phase;
        let size = ended.slots.len();
        let challenger_count = size as u64 - 1;
        let h0 = (self.arms - 1).div_ceil(challenger_count);
        self.position = (self.position + 1) % h0;
        let budget = if self.position == 0 { 2 * ended.budget } else { ended.budget };

        let incumbent = ended.get_most_played_arm();
        let mut memory = vec![incumbent];
        match &mut self.challengers {
            Challengers::Sweep { excluded_arm } => {
                if self.position == 0 {
                    *excluded_arm = incumbent;
                }
                let entries = (self.position * challenger_count..self.arms - 1).take(size - 1);
                memory.extend(entries.map(|n| if n < *excluded_arm { n } else { n + 1 }));
                // After the end of the list, the lowest-numbered arms fill the remaining slots.
                let top_up = (0..).filter(|arm| !memory.contains(arm));
                memory.extend(top_up.take(size - memory.len()).collect::<Vec<_>>());
            }
            Challengers::Queue { waiting } => {
                let arms = ended.slots.iter().map(|slot| slot.arm);
                waiting.extend(arms.filter(|&arm| arm != incumbent));
                memory.extend(waiting.drain(..size - 1));
            }
        }
        self.sub_phase = SubPhase::new(memory, budget);
    }
}

/// Call `select` and `update` in turn, once each for every pull.
pub struct Policy {
    config: Config,
    round: i32,
    run: Run,
    /// The slot that awaits its reward.
    pulled: usize,
}

impl Policy {
    pub fn new(config: Config) -> Self {
        Self { config, round: 1, run: Run::for_round(config, 1), pulled: 0 }
    }

    pub fn select(&mut self) -> u64 {
        if self.run.pulls_left == 0 {
            self.round += 1;
            self.run = Run::for_round(self.config, self.round);
        } else if self.run.sub_phase.clock == self.run.sub_phase.budget {
            self.run.advance_sub_phase();
        }
        let sub_phase = &self.run.sub_phase;
        let index = |slot| sub_phase.compute_index(slot, self.config.allocator);
        self.pulled = find_highest(sub_phase.slots.iter().map(index));
        sub_phase.slots[self.pulled].arm
    }

    pub fn update(&mut self, reward: f64) {
        let sub_phase = &mut self.run.sub_phase;
        let slot = &mut sub_phase.slots[self.pulled];
        slot.sum += match self.config.allocator {
            // Thompson learns from one Bernoulli trial. Beta(1, 1) is uniform.
            Allocator::Thompson { beta } if 0.0 < reward && reward < 1.0 => {
                f64::from(beta(1.0, 1.0) < reward)
            }
            _ => reward,
        };
        slot.count += 1;
        sub_phase.clock += 1;
        self.run.pulls_left -= 1;
    }
}
