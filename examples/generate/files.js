// Reads a model's files in Node.

import { readFile } from "node:fs/promises";
import * as torch from "cresset";
import { modelFile } from "../common/download.js";
import { Writer } from "./writer.js";

/** @type {(model: string, name: string) => Promise<unknown>} */
export const readJson = async (model, name) => readFile(await modelFile(model, name), "utf8").then(JSON.parse);

/**
 * @param {string} model a folder, or a repository on Hugging Face
 * @param {torch.Device} device
 * @param {torch.quantization.Scheme | undefined} quantize
 */
export async function loadWriter(model, device, quantize) {
  const [config, tokenizer] = [await readJson(model, "config.json"), await readJson(model, "tokenizer.json")];
  /** @type {Record<string, torch.Tensor>} */
  const weights = await torch.load(await modelFile(model, "model.safetensors"), { device });
  const writer = new Writer(config, tokenizer, weights, { quantize });
  for (const weight of Object.values(weights)) weight.dispose();
  return writer;
}
