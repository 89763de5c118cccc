//! `cargo xtask examples` and `soak`: the checks that take too long for `test`.

use anyhow::Result;

use crate::{
    package,
    shell::{Run, command},
    tools,
};

pub fn examples() -> Result<()> {
    package::build(package::Options::default())?;
    tools::vulkan_driver()?;
    command("node --test --test-reporter=spec tests/js/examples.test.js").env("CHROMIUM", tools::chromium()?).run()
}

pub fn soak() -> Result<()> {
    package::build(package::Options::default())?;
    command("node --test --test-reporter=spec --test-concurrency=1 tests/js/fuzz.test.js tests/js/soak.test.js")
        .envs([("CALLS", "1000000"), ("GPU_CALLS", "5000")])
        .env("CHROMIUM", tools::chromium()?)
        .run()
}
