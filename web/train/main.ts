// The page on which a convolutional network learns.

import { proxy } from "comlink";
import { startDemo } from "../shared/demo.js";
import { find, offerFile } from "../shared/dom.js";
import { bytes, count } from "../shared/format.js";
import { highlightElement } from "../shared/highlight.js";
import { attempt, report } from "../shared/status.js";
import { Dashboard } from "./dashboard.js";
import type { Source } from "./data.js";
import type { Api } from "./worker.js";

const FASHION_BYTES = 30.9e6;

const go = find("#go", HTMLButtonElement);
const files = find("#files", HTMLInputElement);
const fashion = find("[value=fashion]", HTMLInputElement);
const dashboard = new Dashboard();
highlightElement("#python");

const { worker, device, run } = await startDemo<Api>(
  new Worker(new URL("./worker.ts", import.meta.url), { type: "module" }),
);
/** What the visitor wants, which the loop looks at between two slices of training. */
const wish = { toTrain: false, toBegin: true };

function source(): Source {
  const url = new URLSearchParams(location.search).get("fashion");
  return fashion.checked ? { name: "fashion", files: [...(files.files ?? [])], url } : { name: "shapes" };
}

async function begin(): Promise<void> {
  wish.toBegin = false;
  report("Preparing the data", NaN);
  const onProgress = (loaded: number) => report(`Downloading the data: ${bytes(loaded)}`, loaded / FASHION_BYTES);
  try {
    dashboard.begin(await worker.begin(source(), device.current, proxy(onProgress)));
  } catch (error) {
    wish.toBegin = true;
    throw error;
  }
}

/** Trains until a round ends or the visitor pauses, and says what the button does next. */
async function loop(): Promise<string> {
  while (wish.toTrain) {
    if (wish.toBegin) await begin();
    const advance = await worker.advance();
    dashboard.add(advance);
    const { step } = dashboard;
    const goal = Math.ceil(step / advance.round) * advance.round;
    report(`Step ${count(step)} of ${count(goal)}`, step / goal);
    if (step === goal && !wish.toBegin) {
      report(`Done, after ${count(step)} steps`);
      return "Train more";
    }
  }
  report("Paused");
  return "Resume";
}

function train(): void {
  wish.toTrain = true;
  go.textContent = "Pause";
  run(async () => {
    let label = "Train";
    try {
      label = await loop();
    } finally {
      wish.toTrain = false;
      go.textContent = label;
    }
  });
}

function restart(): void {
  wish.toBegin = true;
  train();
}

go.onclick = () => {
  wish.toTrain = !wish.toTrain;
  if (wish.toTrain) train();
  else go.textContent = "Resume";
};
find("#restart", HTMLElement).onclick = find("#data", HTMLElement).onchange = restart;
device.addEventListener("change", restart);
files.onchange = () => {
  fashion.checked = true;
  restart();
};
find("#checkpoint", HTMLElement).onclick = () =>
  attempt(async () => offerFile("cnn.safetensors", (await worker.checkpoint()) as Uint8Array<ArrayBuffer>));
find("#log", HTMLElement).onclick = () => offerFile("log.csv", dashboard.csv);
train();
