// Line plots that follow their box's size and the page's colours.

import uPlot from "uplot";
import { colour, onSchemeChange } from "./colours.js";
import { figure } from "./format.js";

export interface PlotOptions {
  /** The name of the horizontal axis. */
  x: string;
  /** Each line's name. */
  lines: string[];
  /** Each line's colour in the style sheet, such as `series-1`. */
  colours: string[];
  /** Writes a value of the vertical axis. */
  format?: (value: number) => string;
  /** The vertical axis's ends, or `null` for one that follows the data. */
  range: [number | null, number | null];
}

const FONT = '12px "Instrument Sans", system-ui, sans-serif';
const LEGEND_HEIGHT = 30;

export class Plot {
  readonly #plot: uPlot;
  readonly #columns: [number[], ...number[][]];

  /** @param box an element of the class `plot` */
  constructor(box: HTMLElement, options: PlotOptions) {
    const { x, lines, colours, format = figure, range } = options;
    const colourOf = (line: number) => colours[line] ?? "text";
    const rule = { stroke: () => colour("line"), width: 1 };
    const axis = (write: (value: number) => string): uPlot.Axis => ({
      font: FONT,
      stroke: () => colour("muted"),
      grid: rule,
      ticks: { show: false },
      values: (_, ticks) => ticks.map((tick) => write(tick)),
    });
    const series = lines.map((label, at): uPlot.Series => ({
      label,
      stroke: () => colour(colourOf(at)),
      width: 2,
      points: { show: false },
      value: (plot, _, column, hovered) => {
        const value = plot.data[column]?.at(hovered ?? -1);
        return typeof value === "number" ? format(value) : "–";
      },
    }));
    const size = () => ({ width: box.clientWidth, height: Math.max(box.clientHeight - LEGEND_HEIGHT, 0) });
    const [min, max] = range.map((end) => (end === null ? { pad: 0.05 } : { hard: end, soft: end, mode: 1 as const }));
    this.#columns = [[], ...lines.map(() => [])];
    this.#plot = new uPlot(
      {
        ...size(),
        padding: [10, 14, 0, 0],
        legend: { markers: { stroke: (_, column) => `var(--${colourOf(column - 1)})` } },
        cursor: { y: false, drag: { x: false } },
        scales: { x: { time: false }, y: { range: { min, max } as uPlot.Range.Config } },
        axes: [
          { ...axis(figure), size: 28, space: 70 },
          { ...axis(format), size: 48 },
        ],
        series: [{ label: x, value: (plot, _, __, hovered) => plot.data[0].at(hovered ?? -1) ?? "–" }, ...series],
      },
      this.#columns,
      box,
    );
    new ResizeObserver(() => this.#plot.setSize(size())).observe(box);
    onSchemeChange(() => this.#plot.redraw(false));
  }

  /** Adds a point to each line. `x` must grow. */
  add(x: number, ...values: number[]): void {
    const [xs, ...lines] = this.#columns;
    xs.push(x);
    lines.forEach((line, at) => line.push(values[at] ?? NaN));
    this.#plot.setData(this.#columns);
  }

  clear(): void {
    for (const column of this.#columns) column.length = 0;
    this.#plot.setData(this.#columns);
  }
}
