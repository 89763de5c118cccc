// Reads a model's files in Node.

import { readFile } from "node:fs/promises";
import * as torch from "cresset";
import { modelFile } from "../common/download.js";
import { checkConfig, Writer } from "./writer.js";

/**
 * @param {string} model a folder, or a repository on Hugging Face
 * @returns {import("./chat.js").Files}
 */
export function filesOf(model) {
  /** @param {string} name */
  const text = async (name) => readFile(await modelFile(model, name), "utf8");
  return { model, text, json: (name) => text(name).then(JSON.parse) };
}

/**
 * @param {string} model a folder, or a repository on Hugging Face
 * @param {torch.Device} device
 * @param {torch.quantization.Scheme | undefined} quantize
 */
export async function loadWriter(model, device, quantize) {
  const { json } = filesOf(model);
  const [config, tokenizer] = [await json("config.json"), await json("tokenizer.json")];
  checkConfig(config);
  /** @type {Record<string, torch.Tensor>} */
  const weights = await torch.load(await modelFile(model, "model.safetensors"), { device });
  const writer = new Writer(config, tokenizer, weights, { quantize });
  for (const weight of Object.values(weights)) weight.dispose();
  return writer;
}
