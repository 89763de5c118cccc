// Colours a few lines of JavaScript, Python or WGSL.

import { find, make } from "./dom.js";

const KEYWORDS =
  "import export from as const let new async await function for of while yield return if else fn var struct";

/** Each group is named after its class in the style sheet. */
const PATTERNS = [
  /(?<comment>(?:\/\/|#) .*)/,
  /(?<string>"[^"\n]*")/,
  RegExp(`\\b(?<keyword>${KEYWORDS.replaceAll(" ", "|")})\\b`),
  /\b(?<number>\d[\d.]*(?:e-?\d+)?)\b/,
  // Any other word is taken whole, with its dot, so that `Array.from` holds no keyword.
  /\.?\w+|[^]/,
];
const TOKENS = RegExp(PATTERNS.map(({ source }) => source).join("|"), "g");

/** `source` as text, with a span around each comment, string, keyword and number. */
export function highlight(source: string): (Node | string)[] {
  return [...source.matchAll(TOKENS)].map(({ 0: token, groups = {} }) => {
    const className = Object.keys(groups).find((kind) => groups[kind]);
    return className ? make("span", { className }, token) : token;
  });
}

/** Colours the code that the page already holds in the element that `selector` names. */
export function highlightElement(selector: string): void {
  const code = find(selector, HTMLElement);
  code.replaceChildren(...highlight(code.textContent));
}
