// The first page, on which a network learns at once, beside the code that trains it.

import { proxy } from "comlink";
import { startDemo } from "../shared/demo.js";
import { fill, find } from "../shared/dom.js";
import { percent } from "../shared/format.js";
import { highlight } from "../shared/highlight.js";
import { report } from "../shared/status.js";
import source from "./learn.js?raw";
import { paint } from "./map.js";
import type { Api, Frame } from "./worker.js";

/** At full speed it would be over before anyone had looked. */
const FRAME_MS = 25;

const body = source.slice(source.indexOf("  const model"), source.lastIndexOf("}"));
fill("#source", ...highlight(body.replace(/^ {2}/gm, "").trim()));

const { worker, device, run } = await startDemo<Api>(
  new Worker(new URL("./worker.ts", import.meta.url), { type: "module" }),
);
let seed = 0;

async function show(frame: Frame): Promise<void> {
  await new Promise((resolve) => setTimeout(resolve, FRAME_MS));
  paint(frame);
  report(`Step ${frame.step}, loss ${frame.loss.toFixed(3)}, ${percent(frame.accuracy, 0)} right`);
}

const train = () => run(() => worker.train(device.current, seed++, proxy(show)));
find("#again", HTMLButtonElement).onclick = train;
device.addEventListener("change", train);
train();
