// Holds one model, and writes with it.

import * as torch from "cresset";
import { chatPrompt } from "../../examples/generate/chat.js";
import type { Writer } from "../../examples/generate/writer.js";
import { count } from "../shared/format.js";
import { host } from "../shared/host.js";
import { ModelFiles } from "./files.js";
import { describe, loadWriter, type Stage } from "./load.js";
import type { Settings } from "./settings.js";

export interface Token {
  text: string;
  /** Since the model began to read the prompt. */
  milliseconds: number;
}

export interface Listener {
  onStage: (stage: Stage) => unknown;
  onLoaded: () => unknown;
  onStart: (weightBytes: number) => unknown;
  onToken: (token: Token) => unknown;
}

/** Whether the model ended its text, used up its tokens, or was stopped. */
export type Ending = "finished" | "full" | "stopped";

let held: { settings: Settings; writer: Writer } | undefined;
let job = new AbortController();

function release(): void {
  held?.writer.dispose();
  held = undefined;
}

function haveSameWeights(one: Settings, other: Settings): boolean {
  return one.address.folder === other.address.folder && one.device === other.device && one.quantize === other.quantize;
}

/** The model that `settings` ask for. The last one makes room for it, but not for a mistyped name. */
async function writerFor(settings: Settings, files: ModelFiles, listener: Listener): Promise<Writer> {
  if (held && haveSameWeights(held.settings, settings)) return held.writer;
  const description = await describe(files);
  release();
  const writer = await loadWriter(files, description, settings, (stage) => listener.onStage(stage));
  held = { settings, writer };
  await listener.onLoaded();
  return writer;
}

function checkRoom(writer: Writer, prompt: string, { tokens, chat }: Settings): void {
  const taken = writer.encode(prompt, chat).length;
  const room = writer.context - taken;
  if (tokens <= room) return;
  const advice = room > 0 ? `Shorten it, or lower "Most tokens" to ${count(room)}.` : "Shorten it.";
  throw new Error(
    `The prompt takes ${count(taken)} of the ${count(writer.context)} tokens that the model has room for. ${advice}`,
  );
}

async function write(settings: Settings, listener: Listener, signal: AbortSignal): Promise<Ending> {
  const { tokens, temperature, chat, seed } = settings;
  const files = new ModelFiles(settings.address, signal);
  const prompt = chat ? await chatPrompt(files, settings.prompt) : settings.prompt;
  const writer = await writerFor(settings, files, listener);
  await files.keep();
  checkRoom(writer, prompt, settings);
  await listener.onStart(writer.bytes);
  signal.throwIfAborted();

  torch.manualSeed(seed);
  const start = performance.now();
  let written = 0;
  let shown: unknown;
  try {
    for await (const text of writer.continue(prompt, { tokens, temperature, isTemplated: chat })) {
      const earlier = shown;
      shown = listener.onToken({ text, milliseconds: performance.now() - start });
      written++;
      // Waiting for the page lets a call of `stop` in. Its answer for the token before has come, so that takes no time.
      await earlier;
      signal.throwIfAborted();
    }
  } finally {
    await shown;
  }
  return written < tokens ? "finished" : "full";
}

const api = {
  async write(settings: Settings, listener: Listener): Promise<Ending> {
    job = new AbortController();
    const { signal } = job;
    try {
      return await write(settings, listener, signal);
    } catch (error) {
      if (signal.aborted) return "stopped";
      throw error;
    }
  },
  stop: () => job.abort(),
  /** Frees the model in `folder`, if that is the one held. */
  forget(folder: string): void {
    if (held?.settings.address.folder === folder) release();
  },
};

export type Api = typeof api;
host(api);
