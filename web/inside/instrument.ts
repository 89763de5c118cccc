// Rewrites the visitor's program so that it says which line it is on, and what its variables hold.

import { type AnyNode, parse } from "acorn";
import { simple } from "acorn-walk";

/** What the rewritten program calls, on an object named `$watch`. */
export interface Watch {
  /** Before each statement, and each round of a loop. */
  line(number: number): void;
  /** After a variable is given a value. */
  variable(name: string, value: unknown): void;
}

/** Throws a `SyntaxError` that says where, if `source` is not JavaScript. */
export function instrument(source: string): string {
  const insertions: [at: number, text: string][] = [];
  const line = (node: AnyNode) => `$watch.line(${node.loc?.start.line ?? 0});`;
  const block = ({ body }: { body: AnyNode[] }) => {
    for (const statement of body) {
      const variables = assigned(statement).map((name) => `$watch.variable("${name}", ${name});`);
      insertions.push([statement.start, line(statement)], [statement.end, `;${variables.join("")}`]);
    }
  };
  const loop = ({ body }: { body: AnyNode }) => {
    if (body.type === "BlockStatement" && body.body.length > 0) return;
    insertions.push([body.start, `{${line(body)}`], [body.end, "}"]);
  };

  simple(read(source), {
    Program: block,
    BlockStatement: block,
    ForStatement: loop,
    ForOfStatement: loop,
    WhileStatement: loop,
    DoWhileStatement: loop,
  });
  // Inner nodes were visited first and the sort is stable, so they also close first.
  insertions.sort(([a], [b]) => a - b);
  return insertions.reduceRight((text, [at, inserted]) => text.slice(0, at) + inserted + text.slice(at), source);
}

function read(source: string): AnyNode {
  const allowances = { allowAwaitOutsideFunction: true, allowReturnOutsideFunction: true };
  try {
    return parse(source, { ecmaVersion: "latest", locations: true, ...allowances });
  } catch (cause) {
    // The parser's messages end in "(line:column)".
    throw new SyntaxError((cause as Error).message.replace(/^(.*) \((\d+):\d+\)$/, "Line $2: $1"), { cause });
  }
}

/** The variables that a statement declares or assigns to. */
function assigned(node: AnyNode | null): string[] {
  switch (node?.type) {
    case "VariableDeclaration":
      return node.declarations.flatMap(({ id }) => assigned(id));
    case "ExpressionStatement":
      return node.expression.type === "AssignmentExpression" ? assigned(node.expression.left) : [];
    case "ArrayPattern":
      return node.elements.flatMap(assigned);
    case "Identifier":
      return [node.name];
    default:
      return [];
  }
}
