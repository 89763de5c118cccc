// Prints the results as Markdown: for each group, times and ratios.

import { GROUPS } from "../workloads.js";
import { CONTESTANTS } from "./contestants.js";

/** @import { Cell, Row } from "./judge.js" */
/** @typedef {Record<string, Row>} Results By workload. */
/** @typedef {[workload: string, row: Row][]} Rows */

const BROWSER_PEERS = Object.keys(CONTESTANTS).filter((name) => CONTESTANTS[name]?.role === "browser peer");

/**
 * Each is the best time among `theirs` over the time of `ours`. From Python, an add of one element times only the
 * interpreter, and would flatter a mean.
 * @type {{ title: string, ours: string, theirs: string[], notInMean?: string }[]}
 */
const RATIOS = [
  { title: "native : PyTorch", ours: "native", theirs: ["pytorch"], notInMean: "add1" },
  { title: "native : Candle", ours: "native", theirs: ["candle"] },
  { title: "Chromium : best peer", ours: "chromium", theirs: BROWSER_PEERS },
  { title: "Chromium : PyTorch", ours: "chromium", theirs: ["pytorch"], notInMean: "add1" },
  { title: "Node : PyTorch", ours: "node", theirs: ["pytorch"], notInMean: "add1" },
];

/** @param {string} name */
const titleOf = (name) => CONTESTANTS[name]?.title ?? name;

/** @param {number | undefined} value */
const figure = (value) => (value === undefined ? "" : value >= 999.5 ? value.toFixed(0) : value.toPrecision(3));

/** @param {number} value */
const multiple = (value = NaN) => (Number.isFinite(value) ? `${figure(value)}×` : "-");

/** The shortest time among these contestants, or infinity. @type {(row: Row | undefined, names: string[]) => number} */
const best = (row, names) => Math.min(...names.map((name) => row?.[name]?.ms ?? Infinity));

/** @param {Cell | undefined} cell */
function timeOf(cell) {
  if (cell?.status === "ok") return [figure(cell.ms), cell.variant].join(" ").trim();
  return !cell || cell.status === "skipped" ? "-" : cell.status.toUpperCase();
}

/** @type {(head: string[], body: string[][]) => string} */
function table(head, body) {
  const widths = head.map((_, column) => Math.max(...[head, ...body].map((line) => line[column]?.length ?? 0)));
  const lines = [head, widths.map((width) => "-".repeat(width)), ...body];
  return lines
    .map((line) => `| ${widths.map((width, column) => line[column]?.padEnd(width)).join(" | ")} |`)
    .join("\n");
}

/** @param {Rows} rows */
function times(rows) {
  const names = Object.keys(CONTESTANTS).filter((name) => rows.some(([, row]) => row[name]));
  const body = rows.map(([workload, row]) => [workload, ...names.map((name) => timeOf(row[name]))]);
  return table(["ms", ...names.map(titleOf)], body);
}

/** @param {Rows} rows */
function ratios(rows) {
  const columns = RATIOS.map(({ title, ours, theirs, notInMean }) => {
    const values = rows.map(([, row]) => best(row, theirs) / (row[ours]?.ms ?? NaN));
    const counted = values.filter((_, line) => rows[line]?.[0] !== notInMean);
    const mean = Math.exp(counted.reduce((sum, value) => sum + Math.log(value), 0) / counted.length);
    // A column with a gap has no mean or worst, so that a failure cannot improve them.
    return { title, values: [...values, ...(Number.isFinite(mean) ? [mean, Math.min(...counted)] : [])] };
  }).filter(({ values }) => values.some(Number.isFinite));
  if (columns.length === 0) return "";
  const labels = [...rows.map(([workload]) => workload), ...(rows.length > 1 ? ["geometric mean", "worst"] : [])];
  const body = labels.map((label, line) => [label, ...columns.map(({ values }) => multiple(values[line]))]);
  return table(["speed; above 1, cresset wins", ...columns.map(({ title }) => title)], body);
}

/** @param {Rows} rows */
function queue(rows) {
  const body = rows.flatMap(([workload, row]) =>
    Object.entries(row).map(([name, cell]) => [workload, titleOf(name), figure(cell.askMs), timeOf(cell)]),
  );
  return table(["GPU", "contestant", "ms to ask", "ms to finish"], body);
}

/** What ten times the size multiplies each figure by. @param {Results} results */
function growth(results) {
  /** @type {[contestant: string, figure: "ms" | "peakBytes"][]} */
  const figures = [
    ["pytorch", "ms"],
    ["native", "ms"],
    ["chromium", "ms"],
    ["pytorch", "peakBytes"],
    ["native", "peakBytes"],
  ];
  const body = Object.entries(results).flatMap(([workload, row]) => {
    const larger = results[`${workload}-x10`];
    const factors = figures.map(([name, figure]) => (larger?.[name]?.[figure] ?? NaN) / (row[name]?.[figure] ?? NaN));
    return larger ? [[workload, ...factors.map((factor) => multiple(factor))]] : [];
  });
  const titles = figures.map(([name, figure]) => `${titleOf(name)}, ${figure === "ms" ? "time" : "memory"}`);
  return table(["growth at ten times the size", ...titles], body);
}

/** How near decoding comes to the fastest read of as many bytes, by any contestant. @param {Results} results */
function bandwidth(results) {
  const floor = best(results.bandwidth, Object.keys(CONTESTANTS));
  const shares = Object.entries(results["gpt2-decode"] ?? {}).flatMap(([name, { ms }]) =>
    ms && Number.isFinite(floor) ? [`${titleOf(name)} ${((100 * floor) / ms).toFixed(0)}%`] : [],
  );
  return shares.length > 0 ? `gpt2-decode, as a share of what the bandwidth allows: ${shares.join(", ")}.` : "";
}

/** Each contestant's configurations, and the reason for each missing time. @param {Results} results */
function notes(results) {
  const cells = Object.entries(results).flatMap(([workload, row]) =>
    Object.entries(row).map(([name, cell]) => ({ workload, title: titleOf(name), ...cell })),
  );
  const configs = cells.flatMap(({ title, config }) => (config ? [`- ${title}: ${config}`] : []));
  const reasons = cells.flatMap(({ title, workload, why }) => (why ? [`- ${title}, ${workload}: ${why}`] : []));
  return [...new Set(configs), ...reasons].join("\n");
}

/** @type {(setting: string, results: Results) => string} */
export function report(setting, results) {
  const shown = new Set();
  const sections = Object.entries(GROUPS).flatMap(([group, workloads]) => {
    const all = Object.keys(workloads).map((name) => /** @type {Rows[number]} */ ([name, results[name] ?? {}]));
    const rows = all.filter(([, row]) => Object.keys(row).length > 0);
    // Groups overlap.
    if (rows.every(([name]) => shown.has(name))) return [];
    for (const [name] of rows) shown.add(name);
    const heading = `### ${group}${rows.length < all.length ? `, ${rows.length} of ${all.length} workloads` : ""}`;
    if (group === "scale") return [heading, times(rows), growth(results)];
    return [heading, ...(group === "gpu" ? [queue(rows)] : [times(rows), ratios(rows)])];
  });
  return [setting, ...sections, bandwidth(results), notes(results)].filter(Boolean).join("\n\n");
}
