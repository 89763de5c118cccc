// Colours a few lines of JavaScript, Python or WGSL.

import { find, make } from "./dom.js";

const TOKENS =
  /(?<comment>(?:\/\/|#) .*)|(?<string>"[^"\n]*")|\b(?:(?<keyword>import|export|from|as|const|let|new|async|await|function|for|of|while|yield|return|if|else|fn|var|struct)|(?<number>\d[\d.]*(?:e-?\d+)?))\b|\.?\w+|[^]/g;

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
