// The page on which GPT-2 writes.

import * as torch from "cresset";
import { pickDevice } from "../examples/common/device.js";
import { Writer } from "../examples/generate/writer.js";
import { breathe, download, onSubmit, output, report } from "./page.js";

/** @type {Record<string, Writer>} */
const writers = {};

onSubmit(async (field) => {
  const { device, described } = await pickDevice(field("device") || undefined);
  const writer = (writers[`${device} ${field("model")}`] ??= await loadWriter(field("model"), device));
  report(`Writing on ${described}`);
  output.append(field("prompt"));
  const options = { tokens: Number(field("tokens")), temperature: Number(field("temperature")) };
  for await (const piece of writer.continue(field("prompt"), options)) {
    output.append(piece);
    await breathe();
  }
  report(`Done: ${writer.speed}on ${described}`);
});

/**
 * @param {string} model a name on Hugging Face, or a folder's URL
 * @param {torch.Device} device
 */
async function loadWriter(model, device) {
  const folder = URL.canParse(model) ? model.replace(/\/$/, "") : `https://huggingface.co/${model}/resolve/main`;
  /** @type {(name: string) => Promise<unknown>} */
  const json = (name) => download(`${folder}/${name}`).then((response) => response.json());
  /** @param {torch.Progress} progress */
  const onProgress = ({ loaded }) => report(`Loading the model: ${(loaded / 1e6).toFixed(0)} MB`);
  report("Loading the model");
  return new Writer(
    await json("config.json"),
    await json("tokenizer.json"),
    await torch.load(`${folder}/model.safetensors`, { device, onProgress, cache: true }),
  );
}
