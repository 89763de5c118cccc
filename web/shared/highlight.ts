// Colours a few lines of JavaScript or Python.

import { make } from "./dom.js";

const TOKENS =
  /(?<comment>(?:\/\/|#) .*)|(?<string>"[^"\n]*")|\b(?:(?<keyword>import|export|from|as|const|let|new|async|await|function|for|of|while|yield|return)|(?<number>\d[\d.]*(?:e-?\d+)?))\b|\w+|[^]/g;

/** `source` as text, with a span around each comment, string, keyword and number. */
export function highlight(source: string): (Node | string)[] {
  return [...source.matchAll(TOKENS)].map(({ 0: token, groups = {} }) => {
    const className = Object.keys(groups).find((kind) => groups[kind]);
    return className ? make("span", { className }, token) : token;
  });
}
