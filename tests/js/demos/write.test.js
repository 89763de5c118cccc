// The demo "Write".

import assert from "node:assert/strict";
import { test } from "node:test";
import * as torch from "cresset";
import { Gpt2 } from "../../../examples/generate/gpt2.js";
import { Writer } from "../../../examples/generate/writer.js";
import { askToWrite, chooseToWrite, devices, MARKUP, outcome, press, testPage, withoutWebGpu } from "./site.js";
import { folderOf, serveHub, tinyGpt2, tinyLlama } from "./tiny-models.js";

/** @import { Page } from "playwright-core" */
/** @import { TestContext } from "node:test" */

const [GPT2, SMOLLM2] = ["distilbert/distilgpt2", "HuggingFaceTB/SmolLM2-135M-Instruct"];
const TOKENS = 12;

await torch.init();
/** So many that the models cannot help writing markup. */
const words = Array.from({ length: 50 }, (_, at) => `${MARKUP}${at}`);
const [gpt2, llama] = [tinyGpt2(words), tinyLlama(words)];
const template = { chat_template: "{{ bos_token }}Q: {{ messages[0].content }} A:", bos_token: { content: "^" } };
const folders = { [GPT2]: await folderOf(gpt2), [SMOLLM2]: await folderOf(llama, template) };

/**
 * What Node writes after `prompt`.
 * @param {import("./tiny-models.js").Model} model
 * @param {string} prompt
 * @param {{ quantize?: torch.quantization.Scheme, seed?: number }} options with no seed, it takes the likeliest tokens
 */
async function expected({ config, tokenizer, weights }, prompt, { quantize, seed } = {}) {
  const writer = new Writer(config, tokenizer, weights, { quantize });
  torch.manualSeed(seed ?? 0);
  let text = "";
  for await (const piece of writer.continue(prompt, { tokens: TOKENS, temperature: seed ? 1 : 0 })) text += piece;
  return text;
}

/**
 * The scores of the tiny GPT-2 with its block twice over.
 * @param {object} settings what its configuration has besides
 * @param {Record<string, number | torch.Tensor>} factors for the weights whose keys start so
 * @param {Record<string, torch.Tensor>} more further weights
 */
function scores(settings = {}, factors = {}, more = {}) {
  const config = /** @type {import("../../../examples/generate/gpt2.js").Config} */ (gpt2.config);
  const weights = { ...more };
  for (const [key, weight] of Object.entries(gpt2.weights))
    for (const name of [key, key.replace("h.0", "h.1")])
      weights[name] = weight.mul(Object.entries(factors).find(([start]) => name.startsWith(start))?.[1] ?? 1);
  return new Gpt2({ ...config, n_layer: 2, ...settings }, weights, 3).read([1, 2, 3]);
}

void test("a GPT-2 with a head of its own scores the tokens by it", () => {
  const embeddings = gpt2.weights["wte.weight"];
  assert.ok(embeddings);
  assert.ok(scores({}, {}, { "lm_head.weight": embeddings.neg() }).equalSync(scores().neg()));
});

// The factors are powers of two, so they round nothing.
void test("a GPT-2 scales its attention as its configuration says", () => {
  const queriesTimes = (/** @type {number} */ factor) => torch.tensor([factor, 1, 1]).repeatInterleave(32);
  const unscaled = scores({}, { "h.0.attn.c_attn": queriesTimes(4), "h.1.attn.c_attn": queriesTimes(4) });
  assert.ok(scores({ scale_attn_weights: false }).equalSync(unscaled));
  const byDepth = scores({}, { "h.1.attn.c_attn": queriesTimes(0.5) });
  assert.ok(scores({ scale_attn_by_inverse_layer_idx: true }).equalSync(byDepth));
  assert.ok(!scores().equalSync(unscaled) && !scores().equalSync(byDepth));
});

void test("a GPT-2 has the activation that its configuration names", () => {
  const letsFactorThrough = (/** @type {object} */ settings) =>
    scores(settings, { "h.0.mlp.c_fc": 2, "h.0.mlp.c_proj.weight": 0.5 }).equalSync(scores(settings));
  assert.deepEqual([{ activation_function: "relu" }, {}].map(letsFactorThrough), [true, false]);
});

/**
 * Loads the page again, with a hub of the test's own, and has it take the likeliest tokens.
 * @param {Page} page
 * @param {TestContext} context
 * @param {Record<string, import("./tiny-models.js").Folder>} others
 */
async function useHub(page, context, others = {}) {
  const hub = await serveHub(context, { ...folders, ...others });
  await page.goto(`${page.url()}&hub=${hub.origin}`);
  await makeGreedy(page);
  return hub;
}

/** @param {Page} page */
async function makeGreedy(page) {
  await page.waitForSelector("#badge[data-device]");
  assert.equal(await outcome(page), "");
  await page.fill("[name=tokens]", String(TOKENS));
  await page.fill("[name=temperature]", "0");
}

/** Writes by keyboard, and gives the text. @param {Page} page */
async function written(page) {
  await press(page, "#prompt", "Control+Enter");
  assert.equal(await outcome(page), "");
  return page.textContent("#text");
}

/** @param {Page} page */
const kept = (page) => page.locator("#kept code").allInnerTexts();

for (const device of devices) {
  const address = `write/?device=${device}`;
  testPage(`write, ${device}: both models write what they do in Node`, address, async (page, context) => {
    const hub = await useHub(page, context);
    await page.fill("#prompt", MARKUP);
    assert.equal(hub.asked.join(), "");

    const text = await expected(gpt2, MARKUP, { quantize: "int8" });
    assert.ok(text.includes(MARKUP));
    assert.equal(await written(page), MARKUP + text);
    assert.equal(await page.innerText("[role=status]"), `Wrote on the ${device.toUpperCase()}, up to the limit`);
    assert.equal(await page.innerText("#written"), String(TOKENS));
    assert.ok(parseFloat(await page.innerText("#speed")) > 0);

    await press(page, "[name=preset]:checked", "ArrowDown");
    const sizes = [];
    for (const quantize of /** @type {const} */ ([undefined, "int8", "int4"])) {
      await page.getByLabel(quantize ?? "float32").check();
      assert.equal(await written(page), await expected(llama, `^Q: ${MARKUP} A:`, { quantize }));
      sizes.push(await page.innerText("#memory"));
    }
    assert.deepEqual(sizes, ["47.9 kB", "13.7 kB", "10.2 kB"]);
    assert.equal(hub.asked.filter((name) => name === "model.safetensors").length, 2);
  });

  testPage(`write, ${device}: a text stops, and another follows`, address, async (page, context) => {
    await useHub(page, context);
    await chooseToWrite(page, { model: SMOLLM2, prompt: "Once", tokens: "99000" });
    await press(page, "#go");
    await page.waitForFunction(() => document.querySelectorAll("#text span").length > 2);
    await press(page, "#stop");
    assert.equal(await outcome(page), "");
    assert.equal(await page.innerText("[role=status]"), "Stopped");

    await page.fill("[name=tokens]", String(TOKENS));
    assert.equal(await written(page), `Once${await expected(llama, "Once")}`);
  });
}

const ON_CPU = "write/?device=cpu";

testPage("write: without WebGPU it writes, by a seed or to the end", "write/?device=gpu", async (page, context) => {
  const everyTokenEnds = { ...gpt2.config, eos_token_id: Array.from({ length: 200 }, (_, id) => id) };
  const hub = await useHub(page, context, { terse: await folderOf({ ...gpt2, config: everyTokenEnds }) });
  // Chromium takes a worker whose script was replaced for a stranger to the test's hub.
  await page.context().grantPermissions(["local-network-access"]);
  await withoutWebGpu(page);
  await makeGreedy(page);
  await chooseToWrite(page, { model: `${hub.origin}/${GPT2}`, prompt: "Café", temperature: "1", seed: "7" });
  assert.equal(await written(page), `Café${await expected(gpt2, "Café", { seed: 7 })}`);

  await chooseToWrite(page, { model: "terse" });
  assert.equal(await written(page), "Café");
  assert.equal(await page.innerText("[role=status]"), "Wrote on the CPU, to the text’s end");
});

testPage("write: a model needs no server until it is deleted", ON_CPU, async (page, context) => {
  const hub = await useHub(page, context);
  const first = await written(page);
  await page.getByLabel("SmolLM2").check();
  assert.equal(await page.inputValue("#prompt"), "Why is the sky blue?");
  assert.equal(await page.innerText("#go"), "Download and write");
  const answer = await written(page);

  hub.asked.length = 0;
  await page.reload();
  await makeGreedy(page);
  assert.deepEqual(await kept(page), [GPT2, SMOLLM2]);
  assert.equal(await page.innerText("#go"), "Write");
  await page.getByRole("radio", { name: "SmolLM2" }).check();
  assert.equal(await written(page), answer);
  await page.getByRole("radio", { name: "DistilGPT-2" }).check();
  assert.equal(await written(page), first);
  assert.equal(hub.asked.join(), "");

  await press(page, `[aria-label="Delete ${GPT2}"]`);
  assert.equal(await outcome(page), "");
  assert.deepEqual(await kept(page), [SMOLLM2]);
  assert.equal(await page.innerText("#go"), "Download and write");
  assert.equal(await written(page), first);
  assert.deepEqual(hub.asked, ["config.json", "tokenizer.json", "model.safetensors"]);
});

testPage("write: a download that stops or breaks leaves nothing", ON_CPU, async (page, context) => {
  const hub = await useHub(page, context);
  hub.fault = "stalls";
  await press(page, "#go");
  await page.getByText(/^Downloading: [\d.]+ k?B of [\d.]+ kB$/).waitFor();
  await page.keyboard.press("Escape");
  assert.equal(await outcome(page), "");
  assert.equal(await page.innerText("[role=status]"), "Stopped");

  hub.fault = "breaks";
  await press(page, "#go");
  assert.match(await outcome(page), /^Cannot load http.*model\.safetensors: it is cut short/);
  assert.deepEqual(await page.evaluate(async () => (await caches.open("cresset")).keys()), []);

  hub.fault = undefined;
  await written(page);
  assert.deepEqual(await kept(page), [GPT2]);
});

testPage("write: with a full cache it says so, and writes", ON_CPU, async (page, context) => {
  await useHub(page, context);
  const devTools = await page.context().newCDPSession(page);
  await devTools.send("Storage.overrideQuotaForOrigin", { origin: new URL(page.url()).origin, quotaSize: 10_000 });
  await page.fill("#prompt", "Once");
  assert.equal(await written(page), `Once${await expected(gpt2, "Once", { quantize: "int8" })}`);
  assert.match(await page.innerText("#notice"), /^distilbert\/distilgpt2 is not kept.*cache has no room/);
  assert.deepEqual(await kept(page), []);
});

testPage("write: a bad model or prompt gets an error", ON_CPU, async (page, context) => {
  const hub = await useHub(page, context, {
    other: { "config.json": JSON.stringify({ model_type: MARKUP }) },
    page: { "config.json": "<!doctype html>" },
    mish: await folderOf({ ...gpt2, config: { ...gpt2.config, activation_function: "mish" } }),
    yarn: await folderOf({ ...llama, config: { ...llama.config, rope_scaling: { type: "yarn" } } }),
  });
  for (const model of [MARKUP, "a/../b", "ftp://127.0.0.1/model", `${hub.origin}/model?version=2`])
    assert.ok((await askToWrite(page, { model })).startsWith(`"${model}" is not a name on Hugging Face`));
  assert.match(await askToWrite(page, { model: "" }), /^The model needs a name/);
  assert.equal(hub.asked.join(), "");

  const errorOf = (/** @type {string} */ model) => askToWrite(page, { model });
  assert.equal(await errorOf("no/such"), "no/such is not a public model, or has no config.json: status 401");
  assert.equal(await errorOf("other"), `other is neither a GPT-2 nor a Llama: its type is "${MARKUP}"`);
  for (const feature of ["mish", "yarn"])
    assert.equal(await errorOf(feature), `the model uses "${feature}", which this example lacks`);
  assert.match(await errorOf("page"), /config\.json is not a JSON object/);
  assert.match(await errorOf(`${hub.origin}/private`), /^Cannot download .*private\/config\.json.*CORS/);
  assert.equal(await askToWrite(page, { model: GPT2, chat: true }), `${GPT2} has no chat template`);
  assert.ok(!hub.asked.includes("model.safetensors"));

  const room = "tokens that the model has room for. Shorten it";
  const errorAfter = (/** @type {number} */ length) => askToWrite(page, { model: GPT2, prompt: "x".repeat(length) });
  assert.equal(await errorAfter(70), `The prompt takes 70 of the 64 ${room}.`);
  assert.equal(await errorAfter(53), `The prompt takes 53 of the 64 ${room}, or lower "Most tokens" to 11.`);
  assert.equal(await errorAfter(52), "");
});
