// Continues a prompt with GPT-2 or Llama in Node, with the flags of main.rs.

import { parseArgs } from "node:util";
import * as torch from "cresset";
import { pickDevice } from "../common/device.js";
import { run, wholeNumber } from "../common/program.js";
import { chatPrompt } from "./chat.js";
import { filesOf, loadWriter } from "./files.js";

await run(async () => {
  const { values: flags } = parseArgs({
    options: {
      prompt: { type: "string", default: "The history of the bicycle begins" },
      tokens: { type: "string", default: "64" },
      temperature: { type: "string", default: "0.8" },
      device: { type: "string" },
      model: { type: "string", default: "distilbert/distilgpt2" },
      seed: { type: "string" },
      quantize: { type: "string" },
      chat: { type: "boolean", default: false },
    },
  });
  const { quantize, chat } = flags;
  if (quantize !== undefined && quantize !== "int8" && quantize !== "int4")
    throw new Error(`--quantize takes int8 or int4, not "${quantize}"`);
  const options = {
    tokens: wholeNumber("tokens", flags.tokens),
    temperature: Number(flags.temperature),
    isTemplated: chat,
  };
  const { device, described } = await pickDevice(flags.device);
  if (flags.seed !== undefined) torch.manualSeed(wholeNumber("seed", flags.seed));

  const prompt = chat ? await chatPrompt(filesOf(flags.model), flags.prompt) : flags.prompt;
  const writer = await loadWriter(flags.model, device, quantize);
  if (!chat) process.stdout.write(prompt);
  for await (const piece of writer.continue(prompt, options)) process.stdout.write(piece);
  process.stdout.write("\n");
  console.error(`${writer.speed}on ${described}`);
});
