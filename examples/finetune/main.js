// Fine-tunes the MiniLM that model.py exports, in Node, with the flags of main.rs.

import { readFile } from "node:fs/promises";
import { parseArgs } from "node:util";
import { Tokenizer } from "@huggingface/tokenizers";
import * as torch from "cresset";
import { pickDevice } from "../common/device.js";
import { modelFile } from "../common/download.js";
import { run, wholeNumber } from "../common/program.js";

const TOKENIZER = "sentence-transformers/all-MiniLM-L6-v2";

/** @typedef {{ labels: string[], training: [string, number][], unseen: string[] }} Sentences */

/** @type {(text: string) => object} */
const parse = JSON.parse;
const json = (/** @type {string | URL} */ path) => readFile(path, "utf8").then(parse);

await run(async () => {
  const { values: flags } = parseArgs({
    options: {
      model: { type: "string", default: "minilm.pt2" },
      device: { type: "string" },
      steps: { type: "string", default: "8" },
      out: { type: "string", default: "minilm-tuned.safetensors" },
    },
  });
  const steps = wholeNumber("steps", flags.steps);
  const { device, described } = await pickDevice(flags.device);
  const model = (await torch.export.load(flags.model, { device })).module();
  const tokenizer = new Tokenizer(await json(await modelFile(TOKENIZER, "tokenizer.json")), {});
  const { labels, training, unseen } = /** @type {Sentences} */ (
    await json(new URL("sentences.json", import.meta.url))
  );

  const [sentences, answers] = [training.map(([sentence]) => sentence), training.map(([, label]) => label)];
  const inputs = tokens(tokenizer, sentences, device);
  const classes = torch.tensor(answers, { dtype: "int64", device });
  const optimizer = new torch.optim.AdamW(model.parameters(), { lr: 1e-4 });
  console.error(`training on ${described}`);
  for (let step = 1; step <= steps; step++) {
    const loss = torch.nn.functional.crossEntropy(model.forward(inputs), classes);
    optimizer.zeroGrad();
    loss.backward();
    optimizer.step();
    console.log(`step ${step}: loss ${(await loss.item()).toFixed(5)}`);
  }

  const unseenInputs = tokens(tokenizer, unseen, device);
  const [chances, guesses] = torch.noGrad(() => model.forward(unseenInputs).softmax(1).max(1));
  for (const [at, sentence] of unseen.entries()) {
    const [chance, guess] = [await chances.get(at).item(), await guesses.get(at).item()];
    console.log(`${(100 * chance).toFixed(1).padStart(5)}% ${labels[guess] ?? ""}: ${sentence}`);
  }
  await torch.save(model.stateDict(), flags.out);
  console.error(`saved ${flags.out}`);
});

/**
 * The ids, padded to one length, and the mask of those that are not padding.
 * @param {Tokenizer} tokenizer
 * @param {string[]} sentences
 * @param {torch.Device} device
 */
function tokens(tokenizer, sentences, device) {
  const rows = sentences.map((sentence) => tokenizer.encode(sentence).ids);
  const length = Math.max(...rows.map((row) => row.length));
  const padded = rows.map((row) => Array.from({ length }, (_, at) => row[at] ?? 0));
  const ids = torch.tensor(padded, { dtype: "int64", device });
  return { input_ids: ids, attention_mask: ids.ne(0).long() };
}
