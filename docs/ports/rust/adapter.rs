//! Speaks docs/protocol.md for a policy. To check your own, change `new_policy`.

mod ucb_m;

use std::{collections::HashMap, io::stdin};
use ucb_m::{Algorithm, Allocator, Config, Policy, Schedule};

/// Locks standard input for this one line. A loop over `stdin().lines()` would hold the lock,
/// and `request` would wait for it for ever.
fn read_line() -> Option<String> {
    stdin().lines().next().map(|line| line.expect("a line of text"))
}

/// Writes a line, which `println!` flushes, and reads the X of "reward X" or "sample X".
fn request(line: String) -> f64 {
    println!("{line}");
    let reply = read_line().expect("a reply");
    reply.split_whitespace().nth(1).and_then(|x| x.parse().ok()).expect("a number")
}

/// The policy for a case, or `None` to skip it.
fn new_policy(case: &HashMap<&str, &str>) -> Option<Policy> {
    let integer = |key| case[key].parse().expect("an integer");
    let decimal = |key| case[key].parse().expect("a decimal");
    Some(Policy::new(Config {
        algorithm: match case["algorithm"] {
            "ucb-m" => Algorithm::UcbM { arms: integer("arms"), horizon: integer("horizon") },
            "qucb-m" => Algorithm::QucbM { alpha: decimal("alpha") },
            _ => return None,
        },
        allocator: match case["allocator"] {
            "ucb1" => Allocator::Ucb1 { eta: decimal("eta") },
            "moss" => Allocator::Moss,
            "thompson" => Allocator::Thompson { beta: |a, b| request(format!("beta {a} {b}")) },
            _ => return None,
        },
        schedule: match case["schedule"] {
            "sweep" => Schedule::Sweep,
            "queue" => Schedule::Queue,
            _ => return None,
        },
        memory: integer("memory"),
    }))
}

fn main() {
    while let Some(start) = read_line() {
        let case: HashMap<_, _> =
            start.split_whitespace().filter_map(|pair| pair.split_once('=')).collect();
        if case["version"] == "1"
            && let Some(mut policy) = new_policy(&case)
        {
            for _ in 0..case["horizon"].parse::<u64>().expect("an integer") {
                let reward = request(format!("pull {}", policy.select()));
                policy.update(reward);
            }
            println!("done");
        } else {
            println!("skip not implemented");
        }
    }
}
