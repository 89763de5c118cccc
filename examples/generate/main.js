// Continues a prompt with GPT-2 in Node, with the flags of main.rs.

import { readFile } from "node:fs/promises";
import { parseArgs } from "node:util";
import * as torch from "cresset";
import { pickDevice } from "../common/device.js";
import { modelFile } from "../common/download.js";
import { run, wholeNumber } from "../common/program.js";
import { Writer } from "./writer.js";

await run(async () => {
  const { values: flags } = parseArgs({
    options: {
      prompt: { type: "string", default: "The history of the bicycle begins" },
      tokens: { type: "string", default: "64" },
      temperature: { type: "string", default: "0.8" },
      device: { type: "string" },
      model: { type: "string", default: "distilbert/distilgpt2" },
      seed: { type: "string" },
    },
  });
  const options = { tokens: wholeNumber("tokens", flags.tokens), temperature: Number(flags.temperature) };
  const { device, described } = await pickDevice(flags.device);
  if (flags.seed !== undefined) torch.manualSeed(wholeNumber("seed", flags.seed));

  /** @type {(name: string) => Promise<unknown>} */
  const json = async (name) => readFile(await modelFile(flags.model, name), "utf8").then(JSON.parse);
  const writer = new Writer(
    await json("config.json"),
    await json("tokenizer.json"),
    await torch.load(await modelFile(flags.model, "model.safetensors"), { device }),
  );

  process.stdout.write(flags.prompt);
  for await (const piece of writer.continue(flags.prompt, options)) process.stdout.write(piece);
  process.stdout.write("\n");
  console.error(`${writer.speed}on ${described}`);
});
