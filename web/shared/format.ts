// Numbers, as the pages write them.

/** To three figures, with thousands apart. */
export function figure(value: number): string {
  if (value !== 0 && Math.abs(value) < 1e-4) return value.toExponential(2);
  return value.toLocaleString("en", { maximumSignificantDigits: 3 });
}

export function count(value: number): string {
  return value.toLocaleString("en");
}

export function percent(share: number, decimals = 1): string {
  return `${(100 * share).toFixed(decimals)}%`;
}

export function bytes(size: number): string {
  return scaled(size, ["B", "kB", "MB", "GB"]);
}

export function duration(milliseconds: number): string {
  return scaled(milliseconds * 1e6, ["ns", "µs", "ms", "s"]);
}

/** @param units each a thousand times the one before */
function scaled(value: number, [unit = "", ...larger]: string[]): string {
  return value < 999.5 || larger.length === 0 ? `${figure(value)} ${unit}` : scaled(value / 1000, larger);
}
