// `torch.save`.

import * as core from "../../generated/core.js";
import { CressetError, wrongArgument } from "../error.js";
import { requireWasm } from "../loader.js";
import { filesFor, pathOrUrl } from "../paths.js";
import { type Data, toTree } from "./tree.js";

/**
 * A safetensors file of `value` as it is at the call. A flat object of tensors gives a plain one; nested objects,
 * arrays, numbers and strings go in its metadata, and come back from `load` as they were.
 *
 * In Node, the file at `path` is replaced with it, whole or not at all.
 */
export async function save(value: Data | object, path?: string | URL): Promise<Uint8Array<ArrayBuffer>> {
  requireWasm();
  const given: unknown = path;
  if (given !== undefined && typeof given !== "string" && !(given instanceof URL))
    throw wrongArgument("save", "path", "a path", given);
  // The bytes of a GPU tensor come as a promise.
  const parts = await Promise.all(core.saveParts(toTree("save", value)).map((part) => Promise.resolve(part)));
  const bytes = new Uint8Array(parts.reduce((size, part) => size + part.length, 0));
  let end = 0;
  for (const part of parts) {
    bytes.set(part, end);
    end += part.length;
  }
  if (path !== undefined) await replaceFile(path, bytes);
  return bytes;
}

async function replaceFile(path: string | URL, bytes: Uint8Array): Promise<void> {
  const [files, name] = [filesFor(path)?.promises, path.toString()];
  if (!files)
    throw new CressetError("unsupported", `save: ${name} is not a path in Node; leave it out, and use the bytes`);
  const draft = pathOrUrl(`${name}.${crypto.randomUUID()}.partial`);
  try {
    await files.writeFile(draft, bytes, { flush: true });
    await files.rename(draft, pathOrUrl(path));
  } catch (cause) {
    await files.rm(draft).catch(() => undefined);
    throw new CressetError("io", `save: ${name}: ${(cause as Error).message}`, { cause });
  }
}
