// Reads a model's files: from the cache if they are there, and otherwise from their server.

import * as torch from "cresset";
import type { Files } from "../../examples/generate/chat.js";
import type { Address } from "./address.js";
import { openCache, WEIGHTS } from "./cache.js";

/** Hugging Face answers 401 for a repository that does not exist, so as not to give private ones away. */
const MISSING = [401, 403, 404];

export class ModelFiles implements Files {
  readonly model: string;
  readonly #folder: string;
  readonly #signal: AbortSignal;
  /** The small files that came from the server, by URL. */
  readonly #fetched = new Map<string, string>();

  constructor({ name, folder }: Address, signal: AbortSignal) {
    this.model = name;
    this.#folder = folder;
    this.#signal = signal;
  }

  async text(name: string): Promise<string> {
    const url = this.#folder + name;
    const kept = await (await openCache())?.match(url);
    if (kept) return kept.text();
    const unreachable = (cause: unknown): never => {
      const advice = "Check the connection, and that the server lets other sites read it (CORS).";
      throw new Error(`Cannot download ${url}. ${advice}`, { cause });
    };
    const response = await fetch(url, { signal: this.#signal }).catch(unreachable);
    if (MISSING.includes(response.status))
      throw new Error(`${this.model} is not a public model, or has no ${name}: status ${response.status}`);
    if (!response.ok) throw new Error(`Cannot download ${url}: status ${response.status}`);
    const text = await response.text().catch(unreachable);
    this.#fetched.set(url, text);
    return text;
  }

  async json(name: string): Promise<Record<string, unknown>> {
    const text = await this.text(name);
    try {
      const value: unknown = JSON.parse(text);
      if (value instanceof Object) return value as Record<string, unknown>;
    } catch {
      // The parser's message would only quote the start of a web page.
    }
    throw new Error(`${this.#folder}${name} is not a JSON object, so this is not a model's folder`);
  }

  async weights(
    device: torch.Device,
    onProgress: (sofar: torch.Progress) => void,
  ): Promise<Record<string, torch.Tensor>> {
    const options = { device, onProgress, signal: this.#signal, cache: true };
    return torch.load(this.#folder + WEIGHTS, options).catch((cause: unknown) => {
      if (!(cause instanceof torch.CressetError)) throw cause;
      throw new Error(`Cannot load ${cause.message.replace(/^load: /, "")}`, { cause });
    });
  }

  async hasKeptWeights(): Promise<boolean> {
    return (await (await openCache())?.match(this.#folder + WEIGHTS)) !== undefined;
  }

  /** Puts the small files beside the weights, if those are in the cache, so that the model needs no server. */
  async keep(): Promise<void> {
    const cache = (await this.hasKeptWeights()) ? await openCache() : undefined;
    // One that does not fit is only fetched again.
    for (const [url, text] of this.#fetched) await cache?.put(url, new Response(text)).catch(() => undefined);
  }
}
