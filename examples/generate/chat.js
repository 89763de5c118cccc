// Puts a message in the form that a chat model was taught, in Node and on a page alike.

import { Template } from "@huggingface/jinja";

/** @typedef {string | { content: string } | null} Token */

/**
 * A model's files, by their names.
 * @typedef {object} Files
 * @property {string} model what to call it in an error
 * @property {(name: string) => Promise<string>} text
 * @property {(name: string) => Promise<unknown>} json
 */

/**
 * The prompt after which a model writes its answer to `message`.
 * @param {Files} files
 * @param {string} message
 */
export async function chatPrompt(files, message) {
  const settings = /** @type {{ chat_template?: string, bos_token?: Token, eos_token?: Token }} */ (
    await files.json("tokenizer_config.json")
  );
  const template = settings.chat_template ?? (await files.text("chat_template.jinja").catch(() => ""));
  if (!template) throw new Error(`${files.model} has no chat template`);
  /** @param {Token | undefined} token */
  const text = (token) => (typeof token === "string" ? token : token?.content);
  return new Template(template).render({
    messages: [{ role: "user", content: message }],
    add_generation_prompt: true,
    bos_token: text(settings.bos_token),
    eos_token: text(settings.eos_token),
  });
}
