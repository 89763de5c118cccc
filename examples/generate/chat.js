// Puts a message in the form that a chat model was taught.

import { readFile } from "node:fs/promises";
import { Template } from "@huggingface/jinja";
import { modelFile } from "../common/download.js";
import { readJson } from "./files.js";

/** @typedef {string | { content: string } | null} Token */

/**
 * The prompt after which `model` writes its answer to `message`.
 * @param {string} model
 * @param {string} message
 */
export async function chatPrompt(model, message) {
  const settings = /** @type {{ chat_template?: string, bos_token?: Token, eos_token?: Token }} */ (
    await readJson(model, "tokenizer_config.json")
  );
  const inOwnFile = async () => readFile(await modelFile(model, "chat_template.jinja"), "utf8");
  const template = settings.chat_template ?? (await inOwnFile().catch(() => ""));
  if (!template) throw new Error(`${model} has no chat template`);
  /** @param {Token | undefined} token */
  const text = (token) => (typeof token === "string" ? token : token?.content);
  return new Template(template).render({
    messages: [{ role: "user", content: message }],
    add_generation_prompt: true,
    bos_token: text(settings.bos_token),
    eos_token: text(settings.eos_token),
  });
}
