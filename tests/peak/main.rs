//! The most memory that an op holds at once. A peak is a whole process's, so each test here must run alone.

use cresset::{Device, Result, Tensor, options::RandnOptions};

const DEVICES: &[Device] = if cfg!(feature = "gpu") { &[Device::Cpu, Device::Gpu] } else { &[Device::Cpu] };

/// The device's peak after one head's forward and backward pass, its inputs and their gradients included.
fn peak_of_attention(tokens: usize, width: usize, device: Device) -> Result<u64> {
    let draw = || Tensor::randn_with([1, 1, tokens, width], RandnOptions::new().device(device).requires_grad(true));
    let [query, key, value] = [draw()?, draw()?, draw()?];
    Tensor::scaled_dot_product_attention(&query, &key, &value)?.sum()?.backward()?;
    // Each query's weights sum to 1, so a loop that a driver cut short would show here.
    let mean: f32 = value.grad().expect("a gradient").mean()?.item_blocking()?;
    assert!((mean - 1.0).abs() < 1e-4, "{mean} on the {device}");
    Ok(device.memory_stats().peak_allocated_bytes)
}

#[test]
fn attention_takes_memory_in_proportion_to_its_tokens() -> Result<()> {
    for &device in DEVICES {
        let [short, long] = [peak_of_attention(128, 8, device)?, peak_of_attention(512, 8, device)?];
        assert!(short < long && long <= 4 * short, "{short} bytes and then {long} on the {device}");
    }
    Ok(())
}

#[test]
#[ignore = "takes minutes on a software adapter"]
fn attention_over_8192_tokens_peaks_under_32_mb() -> Result<()> {
    for &device in DEVICES {
        let peak = peak_of_attention(8192, 64, device)?;
        println!("{peak} bytes on the {device}");
        assert!(peak < 32_000_000);
    }
    Ok(())
}
