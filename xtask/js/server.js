// Static servers for the site and the browser tests: on loopback, and cross-origin isolated.

import { once } from "node:events";
import { createServer } from "node:http";
import { fileURLToPath } from "node:url";
import sirv from "sirv";

/** The folders that test pages may load from. The rest of the checkout stays private. */
const PUBLIC = ["pkg/dist", "examples", "benches", "tests", "node_modules"];

/** Where the site is served, and the other addresses that lead to it. */
const SITE = "/web/";
const REDIRECTS = new Map([
  ["/", SITE],
  [`${SITE}generate.html`, `${SITE}write/`],
  [`${SITE}train.html`, `${SITE}train/`],
]);

const ISOLATION = new Map([
  ["Cross-Origin-Opener-Policy", "same-origin"],
  ["Cross-Origin-Embedder-Policy", "require-corp"],
]);

/**
 * Serves the checkout, on a free port unless one is given.
 * @param {number} port
 */
export function serve(port = 0) {
  const files = sirv(fileURLToPath(new URL("../..", import.meta.url)), { dev: true });
  const server = createServer((request, response) => {
    response.setHeaders(ISOLATION);
    const url = request.url ?? "/";
    const isPublic = PUBLIC.some((folder) => url.startsWith(`/${folder}/`)) && !/(\.|%2e){2}/i.test(url);
    if (isPublic) files(request, response);
    else response.writeHead(404).end();
  });
  return listen(server, port);
}

/**
 * Serves the site that was built into `folder`.
 * @param {string} folder
 * @param {number} port
 */
export function serveSite(folder, port = 0) {
  const files = sirv(folder, { etag: true });
  const server = createServer((request, response) => {
    response.setHeaders(ISOLATION);
    const [url = "/", query = ""] = request.url?.split(/(?=\?)/) ?? [];
    // A page's relative addresses need the slash after its folder.
    const moved = REDIRECTS.get(url) ?? (/^\/web(\/\w+)?$/.test(url) ? `${url}/` : undefined);
    if (moved) response.writeHead(302, { Location: moved + query }).end();
    else if (url.startsWith(SITE)) files(Object.assign(request, { url: url.slice(SITE.length - 1) }), response);
    else response.writeHead(404).end();
  });
  return listen(server, port);
}

/**
 * Serves one folder's files: by default to any page, as a model hub does.
 * @param {string} folder
 * @param {Record<string, string>} headers
 */
export function serveFolder(folder, headers = { "Access-Control-Allow-Origin": "*" }) {
  const files = sirv(folder, { setHeaders: (response) => response.setHeaders(new Headers(headers)) });
  return listen(createServer(files), 0);
}

/**
 * @param {import("node:http").Server} server
 * @param {number} port
 */
async function listen(server, port) {
  await once(server.listen(port, "127.0.0.1"), "listening");
  const address = /** @type {import("node:net").AddressInfo} */ (server.address());
  return { origin: `http://127.0.0.1:${address.port}`, close: () => server.close() };
}
