// A GPT-2 and a Llama with a few seeded weights, and a server that offers them as Hugging Face does.

import { once } from "node:events";
import { createServer } from "node:http";
import * as torch from "cresset";

const [WIDTH, HEADS] = [32, 2];

/**
 * A byte-level tokenizer without merges. Besides ASCII, it has the two bytes of "é", and `words`.
 * @param {string[]} words
 */
function tokenizerWith(words) {
  const ascii = Array.from({ length: 95 }, (_, at) => String.fromCharCode(32 + at));
  const tokens = [...ascii, "Ã", "©", ...words].map((token) => token.replaceAll(" ", "Ġ"));
  const bytes = { type: "ByteLevel", add_prefix_space: false };
  return {
    added_tokens: [],
    normalizer: null,
    pre_tokenizer: bytes,
    post_processor: null,
    decoder: bytes,
    model: { type: "BPE", vocab: Object.fromEntries(tokens.map((token, id) => [token, id])), merges: [] },
  };
}

/** @type {(shapes: Record<string, number[]>, dtype: torch.DType) => Record<string, torch.Tensor>} */
function seeded(shapes, dtype) {
  torch.manualSeed(0);
  return Object.fromEntries(
    Object.entries(shapes).map(([name, shape]) => [name, torch.randn(shape).mul(0.5).to(dtype)]),
  );
}

/** @typedef {{ config: object, tokenizer: object, weights: Record<string, torch.Tensor> }} Model */

/** It has room for 64 tokens. @type {(words: string[]) => Model} */
export function tinyGpt2(words) {
  const tokenizer = tokenizerWith(words);
  /** @type {Record<string, number[]>} */
  const shapes = { "wte.weight": [Object.keys(tokenizer.model.vocab).length, WIDTH], "wpe.weight": [64, WIDTH] };
  for (const norm of ["h.0.ln_1", "h.0.ln_2", "ln_f"]) shapes[`${norm}.weight`] = shapes[`${norm}.bias`] = [WIDTH];
  const outputs = { "attn.c_attn": 3 * WIDTH, "attn.c_proj": WIDTH, "mlp.c_fc": WIDTH, "mlp.c_proj": WIDTH };
  for (const [layer, size] of Object.entries(outputs))
    Object.assign(shapes, { [`h.0.${layer}.weight`]: [WIDTH, size], [`h.0.${layer}.bias`]: [size] });
  const config = { model_type: "gpt2", n_layer: 1, n_head: HEADS, n_positions: 64, layer_norm_epsilon: 1e-5 };
  return { config, tokenizer, weights: seeded(shapes, "float32") };
}

/** It has room for 100,000 tokens, and no token that ends a text. @type {(words: string[]) => Model} */
export function tinyLlama(words) {
  const tokenizer = tokenizerWith(words);
  /** @type {Record<string, number[]>} */
  const shapes = { "model.embed_tokens.weight": [Object.keys(tokenizer.model.vocab).length, WIDTH] };
  for (const norm of ["layers.0.input_layernorm", "layers.0.post_attention_layernorm", "norm"])
    shapes[`model.${norm}.weight`] = [WIDTH];
  for (const layer of ["self_attn.q", "self_attn.k", "self_attn.v", "self_attn.o", "mlp.gate", "mlp.up", "mlp.down"])
    shapes[`model.layers.0.${layer}_proj.weight`] = [WIDTH, WIDTH];
  const config = {
    model_type: "llama",
    num_hidden_layers: 1,
    hidden_size: WIDTH,
    num_attention_heads: HEADS,
    rms_norm_eps: 1e-5,
    hidden_act: "silu",
    max_position_embeddings: 100_000,
  };
  // As in SmolLM2's file.
  return { config, tokenizer, weights: seeded(shapes, "bfloat16") };
}

/** @typedef {Record<string, Uint8Array | string>} Folder */

/** @type {(model: Model, tokenizerConfig?: object) => Promise<Folder>} */
export async function folderOf({ config, tokenizer, weights }, tokenizerConfig = {}) {
  return {
    "config.json": JSON.stringify(config),
    "tokenizer.json": JSON.stringify(tokenizer),
    "tokenizer_config.json": JSON.stringify(tokenizerConfig),
    "model.safetensors": await torch.save(weights),
  };
}

/**
 * Serves each folder under its name, for as long as the test lasts. Pages may not read the folder `private`.
 * @param {import("node:test").TestContext} context
 * @param {Record<string, Folder>} folders
 */
export async function serveHub(context, folders) {
  const hub = {
    origin: "",
    /** @type {string[]} The names of the files that were asked for. */
    asked: [],
    /** @type {"stalls" | "breaks" | undefined} What happens halfway through the weights. */
    fault: undefined,
  };
  const server = createServer((request, response) => {
    const [, model = "", name = ""] = /^\/(.*?)(?:\/resolve\/main)?\/([^/]*)$/.exec(request.url ?? "") ?? [];
    hub.asked.push(name);
    response.setHeader("Cache-Control", "no-store");
    if (model !== "private") response.setHeader("Access-Control-Allow-Origin", "*");
    const file = folders[model]?.[name];
    if (file === undefined) return void response.writeHead(model in folders ? 404 : 401).end();
    response.writeHead(200, { "Content-Length": Buffer.byteLength(file) });
    if (!hub.fault || name !== "model.safetensors") response.end(file);
    else response.write(file.slice(0, file.length / 2), () => hub.fault === "breaks" && response.socket?.end());
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  context.after(() => server.close().closeAllConnections());
  hub.origin = `http://127.0.0.1:${/** @type {import("node:net").AddressInfo} */ (server.address()).port}`;
  return hub;
}
