//! Times a task, and fingerprints its result, as `../web/measure.js` does. Candle's program shares this file.

use std::{env, error::Error, hint::black_box, time::Instant};

use serde_json::{Value, json};

use crate::workload::{Job, fingerprint};

const CHECKED_STEPS: usize = 4;

pub type Outcome<T> = Result<T, Box<dyn Error>>;

/// A library's tensor.
pub trait Values {
    /// In row-major order.
    fn values(&self) -> Outcome<Vec<f32>>;
}

/// A workload that is ready to run.
pub struct Task<T> {
    /// Does the work, and gives the result, or in training the loss.
    run: Box<dyn FnMut() -> Outcome<T>>,
    /// In training, they are checked too.
    pub biases: Vec<T>,
}

impl<T> Task<T> {
    pub fn new<E: Error + 'static>(mut run: impl FnMut() -> Result<T, E> + 'static) -> Self {
        Task { run: Box::new(move || Ok(run()?)), biases: Vec::new() }
    }
}

/// Reads the job from the command line, and prints its measurement.
pub fn answer_job(measure: impl FnOnce(&Job) -> Outcome<Value>) -> Outcome<()> {
    match env::args().nth(1).filter(|arg| arg.starts_with('{')) {
        Some(job) => println!("{}", measure(&serde_json::from_str(&job)?)?),
        None => eprintln!("this is one contestant of the benchmark; `cargo xtask bench` races them all"),
    }
    Ok(())
}

pub fn skip(why: &str) -> Value {
    json!({ "skip": why })
}

fn ms_since(start: Instant) -> f64 {
    start.elapsed().as_secs_f64() * 1e3
}

/// Measures a task on the CPU.
pub fn calls<T: Values>(mut task: Task<T>, job: &Job, config: &str) -> Outcome<Value> {
    let check = fingerprint(&checked_result(&mut task, job)?);
    let samples: Vec<_> = time(&mut task, job)?.iter().map(|ms| ms / f64::from(job.chain())).collect();
    Ok(json!({ "config": config, "check": check, "samples": samples }))
}

fn checked_result<T: Values>(task: &mut Task<T>, job: &Job) -> Outcome<Vec<f32>> {
    if job.lr.is_none() {
        (task.run)()?;
        return (task.run)()?.values();
    }
    let losses = (0..CHECKED_STEPS).map(|_| (task.run)()).collect::<Outcome<Vec<_>>>()?;
    Ok(losses.iter().chain(&task.biases).map(T::values).collect::<Outcome<Vec<_>>>()?.concat())
}

fn time<T>(task: &mut Task<T>, Job { lr, timing, .. }: &Job) -> Outcome<Vec<f64>> {
    let mut timed = |calls: u32| {
        let start = Instant::now();
        (0..calls).try_for_each(|_| black_box((task.run)()).map(drop))?;
        Outcome::Ok(ms_since(start) / f64::from(calls))
    };
    // Training steps are capped, so that a fast contestant does not overfit the one batch and drift into denormals.
    let (most_warm_ups, most_calls) = if lr.is_some() { (50, 20) } else { (u32::MAX, u32::MAX) };
    let (mut warm_ups, mut spent) = (0, 0.0);
    while spent < timing.warm_up_ms && warm_ups < most_warm_ups {
        (warm_ups, spent) = (warm_ups + 1, spent + timed(1)?);
    }
    let calls = ((timing.sample_ms * f64::from(warm_ups) / spent).ceil() as u32).clamp(1, most_calls);

    let (mut samples, start) = (Vec::new(), Instant::now());
    while samples.len() < if ms_since(start) < timing.enough_ms { timing.most_samples } else { timing.fewest_samples } {
        samples.push(timed(calls)?);
    }
    Ok(samples)
}

/// Measures a task on the GPU: the time until its calls have returned, and until its result has arrived.
pub fn queue<T: Values>(mut task: Task<T>, job: &Job, config: &str) -> Outcome<Value> {
    // The first round compiles the shaders.
    let mut result = (task.run)()?.values()?;
    let (mut asked, mut samples) = (Vec::new(), Vec::new());
    for _ in 0..job.timing.fewest_samples {
        let start = Instant::now();
        let pending = (task.run)()?;
        asked.push(ms_since(start));
        result = pending.values()?;
        samples.push(ms_since(start));
    }
    Ok(json!({ "config": config, "check": fingerprint(&result), "asked": asked, "samples": samples }))
}
