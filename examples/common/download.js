// Files that Node downloads once, into `~/.cache/cresset`, which the Rust examples share.

import { createWriteStream, existsSync } from "node:fs";
import { mkdir, rename, rm } from "node:fs/promises";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { pipeline } from "node:stream/promises";

/**
 * The path of a model's file: in the folder `model` if there is one, else from that repository on Hugging Face.
 * @param {string} model
 * @param {string} name
 */
export async function modelFile(model, name) {
  if (existsSync(model)) return join(model, name);
  // Such a part makes it a path, which would lead out of the cache.
  if (model.split("/").some((part) => /^(\.|$)/.test(part))) throw new Error(`there is no folder ${model}`);
  return cached(`https://huggingface.co/${model}/resolve/main/${name}`, `${model}/${name}`);
}

/**
 * The path of what `url` holds, which the cache keeps as `name`.
 * @param {string} url
 * @param {string} name
 */
export async function cached(url, name) {
  const path = join(process.env.XDG_CACHE_HOME ?? join(homedir(), ".cache"), "cresset", name);
  if (existsSync(path)) return path;
  // The file gets its name only when it is whole.
  const partial = `${path}.${process.pid}.part`;
  try {
    const response = await fetch(url);
    if (!response.ok || !response.body) throw new Error(`status ${response.status}`);
    await mkdir(dirname(path), { recursive: true });
    const size = Number(response.headers.get("Content-Length"));
    await pipeline(withProgress(response.body, size, name), createWriteStream(partial));
    await rename(partial, path);
    return path;
  } catch (cause) {
    await rm(partial, { force: true });
    throw new Error(`cannot download ${url}: ${String(cause)}`, { cause });
  }
}

/**
 * @param {AsyncIterable<Uint8Array>} chunks
 * @param {number} size
 * @param {string} label
 */
async function* withProgress(chunks, size, label) {
  /** @param {string} line */
  const show = (line) => process.stderr.isTTY && process.stderr.write(`\r${line}\x1b[K`);
  let loaded = 0;
  for await (const chunk of chunks) {
    loaded += chunk.length;
    const bar = "█".repeat((30 * loaded) / Math.max(size, loaded)).padEnd(30, "░");
    show(`${label} ${bar} ${(loaded / 2 ** 20).toFixed(0)} MiB`);
    yield chunk;
  }
  show("");
}
