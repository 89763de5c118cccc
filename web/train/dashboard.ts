// Shows a training's figures, plots and predictions, and keeps its log.

import { fill, find, make } from "../shared/dom.js";
import { count, figure, percent } from "../shared/format.js";
import { bitmapCanvas } from "../shared/picture.js";
import { Plot } from "../shared/plot.js";
import type { Advance, Prediction, Test } from "./session.js";

/** The steps that the loss is averaged over. */
const WINDOW = 20;

export class Dashboard {
  readonly #lossPlot = new Plot(find("#loss-plot", HTMLElement), {
    x: "step",
    lines: ["batch", `mean of ${WINDOW}`],
    colours: ["edge", "series-1"],
    range: [0, null],
  });
  readonly #accuracyPlot = new Plot(find("#accuracy-plot", HTMLElement), {
    x: "step",
    lines: ["right"],
    colours: ["series-2"],
    format: (share) => percent(share, 0),
    range: [0, 1],
  });
  #log: { loss: number; accuracy?: number }[] = [];
  #canvases: HTMLCanvasElement[] = [];

  get step(): number {
    return this.#log.length;
  }

  get csv(): string {
    const lines = this.#log.map(({ loss, accuracy }, at) => `${at + 1},${loss},${accuracy ?? ""}\n`);
    return `step,loss,test_accuracy\n${lines.join("")}`;
  }

  begin(pictures: ImageBitmap[]): void {
    this.#log = [];
    this.#canvases = pictures.map(bitmapCanvas);
    this.#lossPlot.clear();
    this.#accuracyPlot.clear();
  }

  add({ losses, picturesPerSecond, test }: Advance): void {
    for (const loss of losses) {
      this.#log.push({ loss });
      const recent = this.#log.slice(-WINDOW);
      const mean = recent.reduce((sum, entry) => sum + entry.loss, 0) / recent.length;
      this.#lossPlot.add(this.step, loss, mean);
      fill("#loss", mean.toFixed(3));
    }
    fill("#step", count(this.step));
    fill("#speed", figure(picturesPerSecond));
    if (test) this.#addTest(test);
  }

  #addTest({ accuracy, pictures, predictions }: Test): void {
    Object.assign(this.#log.at(-1) ?? {}, { accuracy });
    this.#accuracyPlot.add(this.step, accuracy);
    fill("#accuracy", percent(accuracy));
    fill("#tested", `On ${count(pictures)} pictures`);
    fill("#predictions", ...predictions.map((prediction, at) => card(prediction, this.#canvases[at] ?? "")));
  }
}

function card({ guess, confidence, truth }: Prediction, picture: Node | string): HTMLElement {
  const isRight = guess === truth;
  const note = make("span", { className: "note" }, isRight ? `${percent(confidence, 0)} sure` : `is ${truth}`);
  return make("li", { className: isRight ? "" : "bad" }, picture, make("b", {}, guess), note);
}
