// Makes a writer from a model's files.

import * as torch from "cresset";
import { checkConfig, Writer } from "../../examples/generate/writer.js";
import type { ModelFiles } from "./files.js";

export type Stage =
  { name: "downloading" | "reading"; loaded: number; total: number | undefined } | { name: "preparing" };

export interface Description {
  config: unknown;
  tokenizer: unknown;
}

/** The weights come in thousands of pieces, and the page needs to hear of few. */
const REPORT_EVERY_MS = 50;

/** Reads the small files, so that a model that cannot run is refused before its weights are downloaded. */
export async function describe(files: ModelFiles): Promise<Description> {
  const config = await files.json("config.json");
  const kind = config.model_type ?? ("n_layer" in config ? "gpt2" : "unknown");
  if (kind !== "gpt2" && kind !== "llama")
    throw new Error(`${files.model} is neither a GPT-2 nor a Llama: its type is ${JSON.stringify(kind)}`);
  checkConfig(config);
  return { config, tokenizer: await files.json("tokenizer.json") };
}

export async function loadWriter(
  files: ModelFiles,
  { config, tokenizer }: Description,
  { device, quantize }: { device: torch.Device; quantize: torch.quantization.Scheme | undefined },
  onStage: (stage: Stage) => unknown,
): Promise<Writer> {
  const name = (await files.hasKeptWeights()) ? "reading" : "downloading";
  let reportedAt = -Infinity;
  const weights = await files.weights(device, ({ loaded, total }) => {
    if (performance.now() < reportedAt + REPORT_EVERY_MS) return;
    reportedAt = performance.now();
    onStage({ name, loaded, total });
  });
  try {
    await onStage({ name: "preparing" });
    const writer = new Writer(config, tokenizer, weights, { quantize });
    // Otherwise the first token would be charged with the quantising.
    if (device === "gpu") await torch.gpu.synchronize();
    return writer;
  } finally {
    for (const weight of Object.values(weights)) weight.dispose();
  }
}
