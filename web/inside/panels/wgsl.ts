// Lays a shader out for reading. The package writes each function on one line.

const INDENT = "  ";

/** Whether an item is a chain of pointwise ops, whose steps start from `s0`, or one op's formula, such as `n5`. */
export function isPointwise(item: string): boolean {
  return /^fn (\w+\(s0: |n\d+\()/.test(item);
}

/** A function or the like, with a line for each statement and each field. Only white space changes. */
export function layOut(item: string): string {
  const isStruct = item.startsWith("struct ");
  const isShort = item.length <= 100 && item.split(isStruct ? "," : ";").length <= 2;
  if (isShort) return item.replace(/\{ */, "{ ").replace(/ *\}$/, " }");

  const lines: string[] = [];
  let [line, braces, brackets] = ["", 0, 0];
  const endLine = () => {
    if (line.trim()) lines.push(INDENT.repeat(braces) + line.trim());
    line = "";
  };
  for (const [token] of item.matchAll(/\} *else|[^]/g)) {
    if (token.startsWith("}")) {
      endLine();
      braces--;
    }
    line += token;
    // The semicolons of a `for` and the commas of an attribute are in brackets.
    brackets += Number(token === "(") - Number(token === ")");
    if (brackets === 0 && ["{", "}", isStruct ? "," : ";"].includes(token)) endLine();
    if (token === "{") braces++;
  }
  endLine();
  return lines.join("\n");
}
