// `load` and `save`.

import * as torch from "cresset";
import { equal, fails, holds, ok, test, thrownBy } from "../harness.js";
import { bytesOf, loads, matches, refusals, urlOf } from "../samples.js";

/**
 * A response that gives `bytes` in pieces, as they are asked for, and then closes unless `end` does otherwise.
 * @param {Uint8Array} bytes
 * @param {{ piece?: number, length?: number, end?: (stream: ReadableStreamDefaultController) => void }} options
 */
function trickle(bytes, { piece = 37, length, end = (stream) => stream.close() } = {}) {
  const state = { sent: 0, isCancelled: false };
  const body = new ReadableStream({
    pull: (stream) =>
      state.sent < bytes.length ? stream.enqueue(bytes.slice(state.sent, (state.sent += piece))) : end(stream),
    cancel: () => void (state.isCancelled = true),
  });
  return Object.assign(new Response(body, { headers: length ? { "Content-Length": `${length}` } : {} }), { state });
}

/** @param {torch.Device} device */
const allocated = (device) => torch.memoryStats(device).allocatedBytes;

/** A file of two tensors, of which the first takes many chunks. */
async function largeFile() {
  const values = Int32Array.from({ length: 3_100_001 }, (_, at) => at);
  return { values, file: await torch.scope(() => torch.save({ a: torch.tensor(values), b: torch.tensor([1]) })) };
}

for (const [name, description] of Object.entries(loads)) {
  test(`${name} loads as in Python`, async (on) => {
    const load = () => torch.load(urlOf(`samples/${name}`), on);
    if (name === "float64.pt" && on.device === "gpu") await fails("unsupported", /float64/, load);
    else await matches(await load(), description, on.device);
  });
}

test("each refusal names the file and the cause", async (on) => {
  for (const [name, { code, message }] of Object.entries(refusals)) {
    const cause = message.replace(/[\\|]/g, "\\$&");
    await fails(code, new RegExp(`^load: .*${name}: .*${cause}`), () => torch.load(urlOf(`samples/${name}`), on));
  }
  await fails("format", /only from a path or URL/, async () => torch.load(await bytesOf("samples/model.index.json")));
  await fails("io", /^load: the response: .*404/, () => torch.load(new Response("gone", { status: 404 })));
  // @ts-expect-error: not a source
  await fails("value", /^load: source must be .*not 7/, () => torch.load(7));
  // @ts-expect-error: snake_case
  await fails("value", /nearest is onProgress/, () => torch.load(new Blob(), { on_progress: () => 1 }));
});

test("every kind of source gives the same", async (on) => {
  for (const name of ["dtypes.safetensors", "checkpoint.pt", "views-legacy.pt", "deflated.npz", "fortran.npy"]) {
    const bytes = await bytesOf(`samples/${name}`);
    const inLarger = Uint8Array.of(1, ...bytes, 2).subarray(1, -1);
    const dataUrl = `data:;base64,${btoa(String.fromCharCode(...bytes))}`;
    const sources = [inLarger, bytes.buffer, new Blob([bytes]), dataUrl, urlOf(`samples/${name}`).href, trickle(bytes)];
    for (const source of sources) await matches(await torch.load(source, on), loads[name], on.device);
  }
  const used = new Response("x");
  await used.text();
  await fails("io", /already been read/, () => torch.load(used));
});

test("views of one storage still share it", async (on) => {
  const { base, part } = await torch.load(urlOf("samples/views.pt"), on);
  part?.fill_(-1);
  await holds(base?.get(1, ":3"), [-1, 7, -1]);
});

test("a cut download is a format error, and leaves nothing allocated", async (on) => {
  for (const name of ["dtypes.safetensors", "checkpoint.pt", "views-legacy.pt", "deflated.npz", "fortran.npy"]) {
    const bytes = await bytesOf(`samples/${name}`);
    const before = allocated(on.device);
    for (const cut of [bytes.subarray(0, 70), bytes.subarray(0, -1)]) {
      const broken = trickle(cut, { length: bytes.length, end: (stream) => stream.error(new TypeError("reset")) });
      for (const source of [cut, trickle(cut), broken]) {
        await fails("format", /^load: the (bytes given|response): .*cut short/, () => torch.load(source, on));
      }
    }
    ok(allocated(on.device) <= before);
  }
});

test("sizes that the file cannot back take no memory, and its download stops", async (on) => {
  const claiming = (/** @type {number} */ size) => {
    const header = JSON.stringify({ w: { dtype: "U8", shape: [size], data_offsets: [0, size] } });
    const headerLength = new Uint8Array(BigUint64Array.of(BigInt(header.length)).buffer);
    return Uint8Array.of(...headerLength, ...new TextEncoder().encode(header), ...new Uint8Array(99));
  };
  const { reservedBytes } = torch.memoryStats(on.device);
  // Its bits overflow a 32-bit count.
  const file = claiming(2 ** 30);
  for (const source of [file, trickle(file), trickle(file, { length: file.length })]) {
    await fails("format", /cut short: it has \d+ bytes, and needs 10737/, () => torch.load(source, on));
  }
  ok(torch.memoryStats(on.device).reservedBytes <= reservedBytes);
  const endless = trickle(claiming(99), { end: (stream) => stream.enqueue(new Uint8Array(1)) });
  await fails("format", /past the end/, () => torch.load(endless, on));
  ok(endless.state.isCancelled);
});

test("a download goes to the device while it arrives, and reports its progress", async (on) => {
  const { values, file } = await largeFile();
  const [before, total] = [allocated(on.device), file.length];
  /** @type {(torch.Progress & { held: number })[]} */
  const reports = [];
  const { a } = await torch.load(trickle(file, { piece: 1e6, length: total }), {
    onProgress: (progress) => reports.push({ ...progress, held: allocated(on.device) - before }),
    ...on,
  });
  equal(
    reports.map((report) => [report.file, report.loaded, report.total]),
    Array.from({ length: 13 }, (_, at) => ["the response", Math.min((at + 1) * 1e6, total), total]),
  );
  ok(reports.some(({ loaded, held }) => loaded < total / 2 && held > 0));
  const read = await a?.toTypedArray();
  ok(read?.length === values.length && values.every((value, at) => read[at] === value));
});

test("a signal stops the loading, even of a stream that has stalled, with its own reason", async (on) => {
  const { file } = await largeFile();
  const [reason, before] = [new Error("mine"), allocated(on.device)];
  const isStopped = async (/** @type {torch.FileSource} */ source, /** @type {torch.LoadOptions} */ options) =>
    ok((await thrownBy(() => torch.load(source, { ...options, ...on }))) === reason);
  await isStopped(file, { signal: AbortSignal.abort(reason) });

  const halfway = new AbortController();
  await isStopped(file, {
    signal: halfway.signal,
    onProgress: ({ loaded }) => loaded > 4e6 && halfway.abort(reason),
  });

  const stalled = new AbortController();
  const end = () => void setTimeout(() => stalled.abort(reason));
  await isStopped(trickle(file.subarray(0, 6e6), { piece: 1e6, length: file.length, end }), { signal: stalled.signal });
  ok(allocated(on.device) <= before);
});

test(
  "the cache is used when asked for, and keeps only whole, valid files",
  async (on) => {
    const [good, bad] = [urlOf("samples/dtypes.safetensors"), urlOf("samples/module.pt")];
    const kept = async () => (await (await caches.open("cresset")).keys()).map(({ url }) => url);
    await torch.load(good, on);
    await fails("format", /ReLU/, () => torch.load(bad, { cache: true }));
    const stop = new AbortController();
    await thrownBy(() => torch.load(good, { cache: true, signal: stop.signal, onProgress: () => stop.abort() }));
    equal(await kept(), []);

    await torch.load(good, { cache: true });
    equal(await kept(), [good.href]);
    await matches(await torch.load(good, { cache: true, ...on }), loads["dtypes.safetensors"], on.device);
    await (await caches.open("cresset")).put(good, new Response(await torch.save("from the cache")));
    equal(await torch.load(good, { cache: true }), "from the cache");
    await caches.delete("cresset");
  },
  { inBrowser: true },
);

test("save writes the files that Python has read, and those of every release load", async (on) => {
  for (const [sample, saved] of Object.entries({ "dtypes.pt": "flat", "checkpoint.pt": "nested-v1" })) {
    const bytes = await bytesOf(`saved/${saved}.safetensors`);
    equal(await torch.save(await torch.load(urlOf(`samples/${sample}`), on)), bytes);
    await matches(await torch.load(bytes, on), loads[sample], on.device);
  }
});

test("save takes tensors as they are at the call, and plain values come back as they were", async (on) => {
  const x = torch.arange(6, on).view(2, 3).t();
  const plain = [
    null,
    true,
    -0,
    NaN,
    -Infinity,
    1e300,
    2 ** 53,
    2n ** 60n,
    "😀",
    Uint8Array.of(9),
    [],
    { z: {}, a: 1 },
  ];
  const bytes = torch.save({ x, plain });
  x.zero_().dispose();
  /** @type {{ x: torch.Tensor, plain: unknown }} */
  const loaded = await torch.load(await bytes);
  equal(loaded.plain, plain);
  await holds(loaded.x.flatten(), [0, 3, 1, 4, 2, 5]);
});

test("save refuses what would not come back, and says where it is", async () => {
  const cycle = { self: {} };
  cycle.self = cycle;
  await fails("value", /^save: a\.0 is undefined/, () => torch.save({ a: [undefined] }));
  await fails("value", /^save: a is an instance of Map/, () => torch.save({ a: new Map() }));
  await fails("value", /^save: a is a promise/, () => torch.save({ a: torch.tensor(1).item() }));
  await fails("value", /^save: the value does not fit/, () => torch.save(2n ** 63n));
  await fails("value", /^save: a has a lone surrogate/, () => torch.save({ a: "\ud800" }));
  await fails("value", /^save: self\..*holds itself/, () => torch.save(cycle));
  await fails("unsupported", /^save: .*not a path in Node/, () => torch.save({}, "data:,"));
});
