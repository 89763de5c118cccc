// Holds an exported model to the answers that `record.py` wrote beside it.

import * as torch from "cresset";

const TOLERANCE = 1e-3;
/** A gradient this far below a model's largest is rounding noise, such as that of the bias of attention's keys. */
const NOISE = 1e-3;
const LEARNING_RATE = 1e-4;

/**
 * @typedef {{ args: torch.Data[], kwargs: Record<string, torch.Data>, outputs: torch.Data }} Run
 * @typedef {Record<string, torch.Tensor>} Tensors
 * @typedef {{ runs: Run[], grads: Tensors, buffers: Tensors, losses: torch.Tensor }} Answers
 */

/**
 * Rejects with the first difference. Gives the worst error of an output, as a share of that output's largest value.
 * @param {string} stem The path or URL without its extension.
 * @param {torch.Device} device
 */
export async function agrees(stem, device) {
  /** @type {torch.export.ExportedModule<torch.Data>} */
  const model = (await torch.export.load(`${stem}.pt2`, { device })).module();
  /** @type {Answers} */
  const { runs, grads, buffers, losses } = await torch.load(`${stem}.pt`, { device });
  const forward = (/** @type {Run} */ { args, kwargs }) => model.forward(...args, kwargs);
  let worst = 0;
  for (const [at, run] of runs.entries()) {
    const isTracked = at === 0 && Object.keys(grads).length > 0;
    const outputs = isTracked ? forward(run) : torch.noGrad(() => forward(run));
    worst = Math.max(worst, await compare(`run ${at}`, outputs, run.outputs));
    if (isTracked) objective(outputs).backward();
  }
  const floor = NOISE * Math.max(0, ...(await Promise.all(Object.values(grads).map(largest))));
  const parameters = new Map(model.namedParameters({ removeDuplicate: false }));
  for (const [name, grad] of Object.entries(grads)) {
    await compare(`${name}.grad`, parameters.get(name)?.grad ?? torch.zerosLike(grad), grad, floor);
  }
  const state = model.stateDict();
  for (const [name, buffer] of Object.entries(buffers)) await compare(name, state[name], buffer);

  if (losses.numel() === 0) return worst;
  const optimizer = new torch.optim.AdamW(model.parameters(), { lr: LEARNING_RATE });
  const found = Array.from({ length: losses.numel() }, () => {
    optimizer.zeroGrad();
    const loss = objective(forward(/** @type {Run} */ (runs[0])));
    loss.backward();
    optimizer.step();
    return loss.detach();
  });
  await compare("losses", torch.stack(found), losses);
  await compare("changes of the loss", torch.stack(found).diff(), losses.diff(), (await largest(losses)) / 100);
  return worst;
}

/** @param {torch.Data} outputs */
function objective(outputs) {
  const tracked = leaves(outputs).filter((leaf) => leaf.requiresGrad);
  return torch.stack(tracked.map((leaf) => leaf.float().sin().mean())).sum();
}

/** @type {(data: unknown) => torch.Tensor[]} */
const leaves = (data) =>
  torch.isTensor(data) ? [data] : typeof data === "object" && data ? Object.values(data).flatMap(leaves) : [];

/** @param {torch.Tensor} tensor */
async function largest(tensor) {
  return tensor.numel() === 0 ? 0 : await tensor.float().nanToNum(0, 0, 0).abs().max().item();
}

/**
 * @param {string} path
 * @param {unknown} actual
 * @param {unknown} expected
 * @returns {Promise<number>}
 */
async function compare(path, actual, expected, floor = 0) {
  /** @param {unknown} data */
  const outline = (data) => {
    if (torch.isTensor(data)) return `${data.dtype}[${data.shape.join()}] on the ${data.device}`;
    return typeof data === "object" && data ? `{${Object.keys(data).join()}}` : String(data);
  };
  if (outline(actual) !== outline(expected)) throw new Error(`${path} is ${outline(actual)}, not ${outline(expected)}`);
  if (torch.isTensor(actual) && torch.isTensor(expected)) {
    const [ours, theirs] = [actual.detach().float(), expected.float()];
    const errors = ours.sub(theirs).maskedFill(ours.isclose(theirs, 0, 0, true), 0);
    const error = (await largest(errors.nanToNum(1e30))) / Math.max(await largest(theirs), floor, 1e-30);
    if (error > TOLERANCE) throw new Error(`${path} is off by ${error.toPrecision(2)} of its largest value`);
    return error;
  }
  let worst = 0;
  for (const [key, part] of typeof expected === "object" && expected ? Object.entries(expected) : []) {
    worst = Math.max(worst, await compare(`${path}.${key}`, Reflect.get(Object(actual), key), part));
  }
  return worst;
}
