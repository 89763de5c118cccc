//! Puts a message in the form that a chat model was taught.

use std::fs;

use minijinja::{Environment, context};

use crate::{
    common::{Result, download::model_file},
    model::read_json,
};

/// The prompt after which `model` writes its answer to `message`.
pub fn chat_prompt(model: &str, message: &str) -> Result<String> {
    let settings = read_json(model, "tokenizer_config.json")?;
    let in_own_file = || fs::read_to_string(model_file(model, "chat_template.jinja").ok()?).ok();
    let template = settings["chat_template"].as_str().map(String::from).or_else(in_own_file);
    let template = template.ok_or_else(|| format!("{model} has no chat template"))?;
    let token = |name: &str| settings[name].as_str().or(settings[name]["content"].as_str());
    let mut jinja = Environment::new();
    jinja.set_trim_blocks(true);
    jinja.set_lstrip_blocks(true);
    let values = context! {
        messages => [context! { role => "user", content => message }],
        add_generation_prompt => true,
        bos_token => token("bos_token"),
        eos_token => token("eos_token"),
    };
    Ok(jinja.render_str(&template, values).map_err(|error| format!("the chat template of {model}: {error}"))?)
}
