// What both pages do: run a job when their form is sent, and show how it goes.

/**
 * @template {Element} Kind
 * @param {string} selector
 * @param {new () => Kind} kind
 */
export function find(selector, kind) {
  const element = document.querySelector(selector);
  if (!(element instanceof kind)) throw new Error(`the page has no ${selector}`);
  return element;
}

export const output = find("output", HTMLOutputElement);

/** @param {string} text */
export function report(text) {
  find("[role=status]", HTMLElement).textContent = text;
}

/** Lets the browser paint and take input, which it cannot while work on the CPU goes on. */
export function breathe() {
  return new Promise((resolve) => {
    const { port1, port2 } = new MessageChannel();
    port1.onmessage = resolve;
    port2.postMessage(null);
  });
}

/** @param {string} url */
export async function download(url) {
  const response = await fetch(url);
  if (!response.ok) throw new Error(`cannot download ${url}: status ${response.status}`);
  return response;
}

/** @param {(field: (name: string) => string) => Promise<void>} job it is given the form's text by name */
export function onSubmit(job) {
  const [form, button] = [find("form", HTMLFormElement), find("button", HTMLButtonElement)];
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    const fields = new FormData(form);
    button.disabled = true;
    output.textContent = "";
    job((name) => /** @type {string} */ (fields.get(name)))
      .catch((/** @type {unknown} */ error) => report(String(error)))
      .finally(() => (button.disabled = false));
  });
}
