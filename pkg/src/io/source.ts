// Opens what the user names as a file, and names that in whatever goes wrong.

import { checkBoolean, checkKeywords } from "../checks.js";
import { CressetError, wrongArgument } from "../error.js";
import { requireWasm } from "../loader.js";
import { filesFor, pathOrUrl } from "../paths.js";
import { type Device, deviceNumber } from "../types.js";
import { type Bytes, present, type Report, Streamed } from "./bytes.js";

/** A URL, a response, a blob, bytes, or in Node a path. */
export type FileSource = string | URL | Response | Blob | ArrayBuffer | ArrayBufferView;

/** How much of a file has come. Each file of a sharded checkpoint counts from 0. */
export interface Progress {
  /** The file's URL, path or name. */
  file: string;
  loaded: number;
  /** The size in bytes, if it is known. */
  total: number | undefined;
}

/** What loading a file takes. */
export interface LoadOptions {
  /** Where the tensors go, whichever device they were saved from. By default the CPU. */
  device?: Device | null;
  onProgress?: (progress: Progress) => void;
  /** Stops the loading, which then rejects with the signal's reason. */
  signal?: AbortSignal;
  /** In a browser, keeps a URL's file in the cache `"cresset"` once it has loaded, and reads it there next time. */
  cache?: boolean;
}

const CACHE_NAME = "cresset";

/** Checks the options, and gives the device's number. */
export function checkLoadOptions(op: string, options: LoadOptions): number {
  requireWasm();
  checkKeywords(op, options, ["device", "onProgress", "signal", "cache"]);
  checkBoolean(op, "cache", options.cache ?? false);
  const { onProgress, signal } = options as Record<string, unknown>;
  if (onProgress !== undefined && typeof onProgress !== "function")
    throw wrongArgument(op, "onProgress", "a function", onProgress);
  if (signal !== undefined && !(signal instanceof AbortSignal))
    throw wrongArgument(op, "signal", "an AbortSignal", signal);
  return deviceNumber(op, options.device ?? "cpu");
}

/** Lends `parse` the bytes of `source`. */
export async function withBytes<Parsed>(
  op: string,
  source: FileSource,
  { onProgress, signal, cache }: LoadOptions,
  parse: (bytes: Bytes) => Promise<Parsed>,
): Promise<Parsed> {
  const file = nameOf(op, source);
  const report: Report = (loaded, total) => {
    onProgress?.({ file, loaded, total });
    signal?.throwIfAborted();
  };
  const attempt = (bytes: Bytes) => parse(bytes).finally(() => bytes.close());
  try {
    signal?.throwIfAborted();
    if (!isLocation(source)) return await attempt(open(source, report, signal));
    const files = filesFor(source);
    if (files) return await attempt(openPath(files, source, report));
    const isCached = cache === true && "caches" in globalThis;
    return await download(source, signal, isCached, async (response) => attempt(open(response, report, signal)));
  } catch (error) {
    signal?.throwIfAborted();
    throw blame(op, file, error);
  }
}

/** Makes the message of `error` start with the op and the file. */
export function blame(op: string, file: string, error: unknown): unknown {
  if (!(error instanceof CressetError)) return error;
  return new CressetError(error.code, `${op}: ${file}: ${error.message.replace(`${op}: `, "")}`, {
    cause: error.cause,
  });
}

/** The file called `name` in the folder of `source`. */
export function beside(source: FileSource, name: string): FileSource {
  const location = source instanceof Response ? source.url : isLocation(source) ? source.toString() : "";
  if (!location)
    throw new CressetError("format", "load: the index of a sharded checkpoint loads only from a path or URL");
  if (filesFor(location) && !location.startsWith("file:")) return location.replace(/[^/\\]*$/, () => name);
  return location.replace(/[^/?#]*([?#].*)?$/, () => encodeURIComponent(name));
}

/** What messages and progress call `source`. It refuses anything that is no {@link FileSource}. */
export function nameOf(op: string, source: unknown): string {
  if (isLocation(source)) return source.toString().replace(/^(data:.{20}).*/s, "$1…");
  if (source instanceof Response) return source.url || "the response";
  if (source instanceof Blob) return (source as Partial<File>).name ?? "the blob";
  if (source instanceof ArrayBuffer || ArrayBuffer.isView(source)) return "the bytes given";
  throw wrongArgument(op, "source", "a URL, a path, a Response, a Blob or bytes", source);
}

function isLocation(source: unknown): source is string | URL {
  return typeof source === "string" || source instanceof URL;
}

async function download<Parsed>(
  url: string | URL,
  signal: AbortSignal | undefined,
  isCached: boolean,
  attempt: (response: Response) => Promise<Parsed>,
): Promise<Parsed> {
  // A cache that is forbidden or full is no reason not to load.
  const cache = isCached ? await caches.open(CACHE_NAME).catch(() => undefined) : undefined;
  const kept = await cache?.match(url);
  if (kept) return attempt(kept);
  const response = await fetch(url, { signal }).catch((cause: unknown) => {
    throw new CressetError("io", `it cannot be fetched: ${String(cause)}`, { cause });
  });
  const copy = cache && response.ok ? response.clone().body : null;
  const parsed = attempt(response);
  if (cache && copy) await cache.put(url, new Response(endingWith(parsed, copy), response)).catch(() => undefined);
  return parsed;
}

/** A cache stores a stream as it comes, but keeps it only if it ends well. This one does so only if `verdict` does. */
function endingWith(verdict: Promise<unknown>, stream: ReadableStream<Uint8Array>): ReadableStream<Uint8Array> {
  const gate = new TransformStream<Uint8Array, Uint8Array>({
    start: (controller) => void verdict.catch((error: unknown) => controller.error(error)),
    flush: () => verdict.then(() => undefined),
  });
  return stream.pipeThrough(gate);
}

function open(source: Exclude<FileSource, string | URL>, report: Report, signal: AbortSignal | undefined): Bytes {
  // The pipe ends the wait for a stream that has stalled.
  const abortable = (stream: ReadableStream<Uint8Array>) =>
    signal ? stream.pipeThrough(new TransformStream<Uint8Array, Uint8Array>(), { signal }) : stream;
  if (source instanceof Blob) return new Streamed(abortable(source.stream()), source.size, source.size, report);
  if (source instanceof Response) {
    if (!source.ok) throw new CressetError("io", `the server answered with status ${source.status}`);
    if (source.bodyUsed || source.body?.locked) throw new CressetError("io", "its body has already been read");
    const length = Number(source.headers.get("Content-Length")) || undefined;
    return new Streamed(abortable(source.body ?? new Blob().stream()), undefined, length, report);
  }
  const all =
    source instanceof ArrayBuffer
      ? new Uint8Array(source)
      : new Uint8Array(source.buffer, source.byteOffset, source.byteLength);
  return present(all.length, (offset, length) => all.subarray(offset, offset + length), report);
}

function openPath(files: NonNullable<ReturnType<typeof filesFor>>, path: string | URL, report: Report): Bytes {
  const descriptor = onDisk(() => files.openSync(pathOrUrl(path), "r"));
  let buffer = new Uint8Array();
  const read = (offset: number, length: number) => {
    if (buffer.length < length) buffer = new Uint8Array(length);
    if (onDisk(() => files.readSync(descriptor, buffer, 0, length, offset)) === length)
      return buffer.subarray(0, length);
    throw new CressetError("io", "it became shorter while it was read");
  };
  return present(files.fstatSync(descriptor).size, read, report, () => files.closeSync(descriptor));
}

function onDisk<Result>(access: () => Result): Result {
  try {
    return access();
  } catch (cause) {
    throw new CressetError("io", (cause as Error).message, { cause });
  }
}
