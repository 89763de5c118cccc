// A user's project: an empty folder that gets the files of `app/`, the packed tarball and the setting's tools.

import assert from "node:assert/strict";
import { execSync, spawn, spawnSync } from "node:child_process";
import { on, once } from "node:events";
import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { temporaryFolder } from "../js/temporary.js";

/** No tool reports home, and none colours what the tests read. */
const QUIET = { NEXT_TELEMETRY_DISABLED: "1", DENO_NO_UPDATE_CHECK: "1", NO_COLOR: "1", FORCE_COLOR: undefined };
const PATIENCE_MS = 300_000;

/**
 * Packs the package as it was last built.
 * @param {import("node:test").TestContext} context
 */
export function pack(context) {
  const folder = temporaryFolder(context);
  const name = execSync(`npm pack --silent --ignore-scripts --pack-destination "${folder}"`, { encoding: "utf8" });
  return join(folder, name.trim());
}

export class Project {
  /**
   * @param {import("node:test").TestContext} context The project lasts as long as this test.
   * @param {string} tarball
   * @param {readonly string[]} tools Packages to install with it.
   */
  constructor(context, tarball, tools) {
    /** @type {(() => Promise<unknown>)[]} What stops each program, before its folder goes. */
    this.stops = [];
    context.after(() => Promise.all(this.stops.map((stop) => stop())));
    this.context = context;
    this.tarball = tarball;
    this.folder = temporaryFolder(context);
    this.copy("app");
    this.write("package.json", `{ "type": "module" }`);
    const flags = "--silent --no-audit --no-fund --ignore-scripts --prefer-offline";
    execSync(`npm install ${flags} "${tarball}" ${tools.join(" ")}`, { cwd: this.folder });
  }

  /** @param {string} name A folder beside this file, whose contents the project gets. */
  copy(name) {
    cpSync(new URL(name, import.meta.url), this.folder, { recursive: true });
  }

  /** @param {string} file */
  read(file) {
    return readFileSync(join(this.folder, file), "utf8");
  }

  /**
   * @param {string} file
   * @param {string} text
   */
  write(file, text) {
    writeFileSync(join(this.folder, file), text);
  }

  /**
   * Runs Node, which must end by itself and succeed, and gives all that it printed.
   * @param {string[]} args
   * @param {NodeJS.ProcessEnv} env
   */
  node(args, env = {}) {
    const options = { cwd: this.folder, env: { ...process.env, ...QUIET, ...env }, timeout: PATIENCE_MS };
    const { status, stdout, stderr } = spawnSync(process.execPath, args, { ...options, encoding: "utf8" });
    assert.equal(status, 0, `${args.join(" ")} failed:\n${stdout}${stderr}`);
    return stdout + stderr;
  }

  /**
   * Starts a program that lasts as long as the project, and waits for it to print something.
   * @param {string} program
   * @param {string[]} args
   * @param {RegExp} awaited
   */
  async start(program, args, awaited) {
    const env = { ...process.env, ...QUIET };
    const child = spawn(program, args, { cwd: this.folder, env, stdio: ["ignore", "pipe", "inherit"] });
    const exit = once(child, "exit");
    this.stops.push(() => (child.kill(), exit));
    const lines = on(createInterface(child.stdout), "line", {
      close: ["close"],
      signal: AbortSignal.timeout(PATIENCE_MS),
    });
    for await (const line of lines) {
      const found = awaited.exec(String(line));
      if (found) return found[0];
    }
    throw new Error(`${program} ended without printing ${awaited}`);
  }
}
