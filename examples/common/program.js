// What the programs for Node share: their flags' numbers, and their ending.

/**
 * Runs a program, and prints its error as a sentence.
 * @param {() => Promise<void>} program
 */
export async function run(program) {
  try {
    await program();
  } catch (error) {
    console.error(`error: ${error instanceof Error ? error.message : String(error)}`);
    process.exitCode = 1;
  }
}

/**
 * @param {string} flag
 * @param {string} text
 */
export function wholeNumber(flag, text) {
  if (!/^\d+$/.test(text)) throw new Error(`--${flag} takes a whole number, not "${text}"`);
  return Number(text);
}
