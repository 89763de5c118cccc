// The page on which a language model writes.

import { proxy } from "comlink";
import { startDemo } from "../shared/demo.js";
import { fill, find } from "../shared/dom.js";
import { bytes } from "../shared/format.js";
import { report } from "../shared/status.js";
import { type Address, addressOf } from "./address.js";
import { deleteModel, openCache } from "./cache.js";
import type { Stage } from "./load.js";
import { chosenModel, form, readSettings, type Settings } from "./settings.js";
import { Shelf } from "./shelf.js";
import { Transcript } from "./transcript.js";
import type { Api, Ending, Listener } from "./worker.js";

const { worker, device, run } = await startDemo<Api>(
  new Worker(new URL("./worker.ts", import.meta.url), { type: "module" }),
);
const transcript = new Transcript();
const shelf = new Shelf((address) => run(() => forget(address)));

/** The button says whether it will start a download. */
function labelButton(): void {
  const address = addressOf(chosenModel());
  fill("#go", address && shelf.has(address) ? "Write" : "Download and write");
}

async function showCache(): Promise<void> {
  await shelf.refresh();
  labelButton();
}

async function forget({ name, folder }: Address): Promise<void> {
  await Promise.all([deleteModel(folder), worker.forget(folder)]);
  await showCache();
  // The button that had the focus is gone.
  find("#kept-title", HTMLElement).focus();
  report(`Deleted ${name}`);
}

function reportStage(stage: Stage, { quantize }: Settings): void {
  if (stage.name === "preparing") {
    report(quantize ? `Quantising to ${quantize}` : "Preparing the weights", NaN);
    return;
  }
  const { name, loaded, total } = stage;
  const amount = total ? `${bytes(loaded)} of ${bytes(total)}` : bytes(loaded);
  report(`${name === "reading" ? "Reading from the cache" : "Downloading"}: ${amount}`, loaded / (total ?? NaN));
}

/** A cache that fails does not stop the writing, but the visitor should know what the next text will cost. */
async function warnUnkept({ name }: Address): Promise<void> {
  const reason = (await openCache())
    ? "The browser’s cache has no room for it. Delete a model below, or free some of the disk."
    : "The browser gives this page no cache, which needs HTTPS and leave to store data.";
  fill("#notice", `${name} is not kept, so it will have to download again. ${reason}`);
}

function listenerFor(settings: Settings): Listener {
  return {
    onStage: (stage) => reportStage(stage, settings),
    async onLoaded() {
      await showCache();
      if (!shelf.has(settings.address)) await warnUnkept(settings.address);
    },
    onStart(weightBytes) {
      transcript.begin(settings.chat ? "" : settings.prompt, weightBytes);
      report("Reading the prompt", NaN);
    },
    onToken(token) {
      transcript.add(token);
      report(`Writing on the ${settings.device.toUpperCase()}`, transcript.written / settings.tokens);
    },
  };
}

function summary(ending: Ending, { device }: Settings): string {
  if (ending === "stopped") return "Stopped";
  return `Wrote on the ${device.toUpperCase()}, ${ending === "full" ? "up to the limit" : "to the text’s end"}`;
}

async function write(): Promise<void> {
  fill("#notice");
  const settings = readSettings(device.current);
  report(`Opening ${settings.address.name}`, NaN);
  try {
    report(summary(await worker.write(settings, proxy(listenerFor(settings))), settings));
  } finally {
    transcript.end();
    // Weights that turn out to be of no use are kept too, and can be deleted.
    await showCache();
  }
}

form.onsubmit = () => run(write);
form.addEventListener("input", labelButton);
find("#stop", HTMLElement).onclick = () => void worker.stop();
document.onkeydown = ({ key }) => {
  if (key === "Escape") void worker.stop();
};
run(showCache);
