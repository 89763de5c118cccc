// Finding and making elements. Nothing here parses HTML, so text stays text.

/** The element that `selector` names, which must be a `kind`. */
export function find<Kind extends Element>(selector: string, kind: new () => Kind): Kind {
  const element = document.querySelector(selector);
  if (!(element instanceof kind)) throw new Error(`the page has no ${selector}`);
  return element;
}

/** A new element, with these properties and children. */
export function make<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  properties: Partial<Omit<HTMLElementTagNameMap[Tag], "innerHTML" | "outerHTML">> = {},
  ...children: (Node | string)[]
): HTMLElementTagNameMap[Tag] {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

/** Replaces what the element that `selector` names holds. */
export function fill(selector: string, ...children: (Node | string)[]): void {
  find(selector, HTMLElement).replaceChildren(...children);
}

/** A table's row. */
export function row(...cells: (Node | string)[]): HTMLTableRowElement {
  return make("tr", {}, ...cells.map((cell) => make("td", {}, cell)));
}

/** Has the browser download `contents`. */
export function offerFile(name: string, contents: BlobPart): void {
  const href = URL.createObjectURL(new Blob([contents]));
  make("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
