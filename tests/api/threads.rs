//! Tensors that threads share.

use std::thread;

use cresset::{Result, Tensor};

use crate::{DEVICES, gradient, leaf, values, vector};

const THREADS: usize = 4;
const ROUNDS: usize = 200;

/// Runs `work` for `ROUNDS` rounds on each of `THREADS` threads, which it tells apart by number.
fn together(work: impl Fn(usize) -> Result<()> + Sync) -> Result<()> {
    let work = &work;
    thread::scope(|scope| {
        let threads: [_; THREADS] =
            std::array::from_fn(|id| scope.spawn(move || (0..ROUNDS).try_for_each(|_| work(id))));
        threads.into_iter().try_for_each(|thread| thread.join().unwrap())
    })
}

#[test]
fn no_write_through_interleaved_or_whole_views_is_lost() -> Result<()> {
    for device in DEVICES {
        let shared = vector(&[0.0; 3 * THREADS], device)?;
        together(|id| {
            shared.view([3, THREADS])?.select(1, id)?.add_(1)?;
            shared.add_(2).map(drop)
        })?;
        assert_eq!(values(&shared), [(ROUNDS + 2 * THREADS * ROUNDS) as f32; 3 * THREADS], "{device}");
        assert_eq!(shared.version() as usize, 2 * THREADS * ROUNDS);
    }
    Ok(())
}

#[test]
fn threads_that_copy_between_two_tensors_both_ways_neither_deadlock_nor_tear() -> Result<()> {
    for device in DEVICES {
        let pair = [vector(&[1.0; 500], device)?, vector(&[2.0; 500], device)?];
        together(|id| {
            let (from, to) = (&pair[id % 2], &pair[1 - id % 2]);
            to.copy_(from)?;
            from.fill_(id)?;
            let seen = values(&to.deep_clone()?);
            assert_eq!(seen, [seen[0]; 500], "{device}");
            Ok(())
        })?;
    }
    Ok(())
}

#[test]
fn threads_that_share_a_parameter_lose_no_gradient_and_keep_their_own_modes() -> Result<()> {
    for device in DEVICES {
        let w: Tensor = leaf(&[1.0, 2.0], device)?;
        together(|id| match id {
            0 => cresset::no_grad(|| w.mul(3).map(|product| assert!(!product.requires_grad()))),
            _ => w.mul(3)?.sum()?.backward(),
        })?;
        assert_eq!(gradient(&w), [(3 * (THREADS - 1) * ROUNDS) as f32; 2], "{device}");
    }
    Ok(())
}
