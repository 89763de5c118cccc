// The page that runs a visitor's exported model.

import { proxy } from "comlink";
import { startDemo } from "../shared/demo.js";
import { fill, find, row } from "../shared/dom.js";
import { download } from "../shared/download.js";
import { bytes, count, duration } from "../shared/format.js";
import { highlightElement } from "../shared/highlight.js";
import { bitmapCanvas } from "../shared/picture.js";
import { report } from "../shared/status.js";
import samplePicture from "./beacon.svg";
import { inputCard, type InputCard, outputCard, shapeText } from "./cards.js";
import sampleModel from "./edges.pt2?url";
import type { Leaf } from "./signature.js";
import type { Api, Member } from "./worker.js";

highlightElement("#python");
const { worker, device, run, runNext } = await startDemo<Api>(
  new Worker(new URL("./worker.ts", import.meta.url), { type: "module" }),
);

let model: { file: File; device: string; inputs: InputCard[]; outputs: Leaf[] } | undefined;
let picture: ImageBitmap | undefined;
let classes: string[] = [];

async function load(file: File): Promise<void> {
  const onProgress = (share: number) => report(`Loading ${file.name}`, share);
  onProgress(0);
  const { inputs, outputs, members, ops } = await worker.load(file, device.current, proxy(onProgress));
  // On another device, the same file keeps its settings.
  const cards = file === model?.file ? model.inputs : inputs.map(inputCard);
  model = { file, device: device.current, inputs: cards, outputs };

  const values = ({ shape }: Member) => shape.reduce((product, size) => product * size, 1);
  const parameters = members.filter(({ role }) => role === "parameter");
  fill("#name", file.name);
  fill("#parameters", count(parameters.reduce((sum, member) => sum + values(member), 0)));
  fill("#ops", count(ops));
  fill("#size", bytes(file.size));
  fill("#inputs", ...cards.map(({ element }) => element));
  fill(
    "#members tbody",
    ...members.map((one) => row(one.name, shapeText(one.shape), one.dtype, one.role, count(values(one)))),
  );
}

async function forward(): Promise<void> {
  if (!model || !picture) throw new Error("Choose a .pt2 file first");
  if (model.device !== device.current) await load(model.file);
  const { inputs, outputs } = model;
  fill("#time");
  fill("#outputs", ...outputs.map((leaf) => outputCard(leaf)));
  report("Running", NaN);
  const result = await worker.run(
    inputs.map((card) => card.read()),
    picture,
  );

  inputs.forEach(({ element }, at) => {
    element.querySelector("canvas")?.remove();
    if (result.pictures[at]) element.append(bitmapCanvas(result.pictures[at]));
  });
  fill("#time", duration(result.milliseconds));
  fill("#outputs", ...outputs.map((leaf, at) => outputCard(leaf, result.outputs[at], classes)));
  report(`Ran on the ${device.current.toUpperCase()}`);
}

/** Through an element, since `createImageBitmap` reads no SVG file. */
async function decode(file: File): Promise<ImageBitmap> {
  const image = Object.assign(new Image(), { src: URL.createObjectURL(file) });
  try {
    await image.decode();
    return await createImageBitmap(image);
  } catch (cause) {
    throw new Error(`${file.name} is not a picture that this browser reads`, { cause });
  } finally {
    URL.revokeObjectURL(image.src);
  }
}

/** Takes a model, a picture or class names, or several of them, and runs the model. */
async function accept(files: File[]): Promise<void> {
  const [pictureFile, names] = [/^image\//, /^text\/plain/].map((type) => files.find((file) => type.test(file.type)));
  const program = files.find((file) => file !== pictureFile && file !== names);
  if (pictureFile) picture = await decode(pictureFile);
  if (program) await load(program);
  if (program ?? names) classes = (await names?.text())?.split(/\r?\n/) ?? [];
  await forward();
}

const chooser = find("#files", HTMLInputElement);
chooser.onchange = () => {
  const files = [...(chooser.files ?? [])];
  // So that the same file can be chosen again, after a new export.
  chooser.value = "";
  runNext(() => accept(files));
};

function onDrag(event: DragEvent): void {
  event.preventDefault();
  document.body.classList.toggle("dragging", event.type === "dragover");
  const files = [...(event.dataTransfer?.files ?? [])];
  if (event.type === "drop") runNext(() => accept(files));
}

for (const type of ["dragover", "dragleave", "drop"] as const) document.addEventListener(type, onDrag);
find("#inputs", HTMLFormElement).onsubmit = (event) => {
  event.preventDefault();
  run(forward);
};
device.addEventListener("change", () => run(forward));

run(async () => {
  const [program, image] = await Promise.all([download(sampleModel), download(samplePicture)]);
  await accept([new File([program], "edges.pt2"), new File([image], "beacon.svg", { type: "image/svg+xml" })]);
});
