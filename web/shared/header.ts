// The bar at the top of every page.

import icon from "../icon.svg";
import { fill, make } from "./dom.js";

const DEMOS = { inside: "Inside", train: "Train", write: "Write", model: "Your model", gpu: "Your GPU" };

/** Fills the page's `<header>`. `<body data-demo>` says which demo the page is, if it is one. */
export function drawHeader(): void {
  const { demo } = document.body.dataset;
  const home = demo ? "../" : "./";
  const links = Object.entries(DEMOS).map(([folder, title]) =>
    make("a", { href: `${home}${folder}/`, ariaCurrent: folder === demo ? "page" : null }, title),
  );
  fill(
    "body > header",
    make("a", { href: home, className: "brand" }, make("img", { src: icon, alt: "" }), "cresset"),
    make("nav", { ariaLabel: "Demos" }, ...links),
  );
}
