// What the extension reads from source text by itself. It needs no editor, so tests run it alone.

/** Blanks out what `pattern` matches, so that lines and columns stay where they are. */
function blank(text: string, pattern: RegExp): string {
  return text.replace(pattern, (found) => found.replace(/[^\n]/g, " "));
}

export interface PytestItem {
  line: number; // from 0, as are `lastLine` and columns
  lastLine: number;
  id: string; // "TestOps::test_add"
}

/** The classes and functions that pytest collects by default, outer ones before inner. */
export function findTests(source: string): PytestItem[] {
  const notCode = /#.*|("""|''')(?:\\[^]|(?!\1)[^\\])*\1|(["'])(?:\\[^]|(?!\2)[^\\\n])*\2/g;
  const items: PytestItem[] = [];
  let enclosing: { indent: number; item?: PytestItem; isClass: boolean }[] = [];
  let brackets = 0;
  blank(source, notCode).split("\n").forEach((text, line) => {
    const indent = text.search(/\S/);
    if (indent < 0) return;
    if (brackets === 0) enclosing = enclosing.filter((outer) => outer.indent < indent);
    for (const { item } of enclosing) if (item) item.lastLine = line;
    brackets = Math.max(brackets + text.split(/[([{]/).length - text.split(/[)\]}]/).length, 0);
    const [, keyword, name = ""] = /^\s*(?:async\s+)?(def|class)\s+([\p{L}\p{N}_]+)/u.exec(text) ?? [];
    if (!keyword) return;
    const isClass = keyword === "class";
    const parent = enclosing.at(-1);
    const named = isClass ? name.startsWith("Test") || /TestCase\b/.test(text) : name.startsWith("test");
    const id = parent?.item ? `${parent.item.id}::${name}` : name;
    const collected = named && (!parent || (parent.isClass && parent.item));
    const item = collected ? { line, lastLine: line, id } : undefined;
    if (item) items.push(item);
    enclosing.push({ indent, item, isClass });
  });
  return items;
}

export interface Mention {
  line: number;
  column: number;
  name: string;
}

const controlWords = ["if", "else", "for", "while", "do", "switch", "case", "default", "try", "catch"];

/**
 * The names in a C or C++ function up to the end of `stoppedLine`. Blocks that have closed are left
 * out, since a name there may be another variable's. So is what the stopped line has yet to declare.
 */
export function namesInScope(source: string, stoppedLine: number): Mention[] {
  const notCode = /\/\/.*|\/\*[^]*?\*\/|(["'])(?:\\[^]|(?!\1)[^\\\n])*\1|^[ \t]*#.*/gm;
  const lines = blank(source, notCode).split("\n").slice(0, stoppedLine + 1);
  const notYetDeclared = /(?<=\w[\s*&]+)\w+(?=\s*=[^=])|[{}]/g;
  lines.push(blank(lines.pop() ?? "", notYetDeclared));
  const blocks = [{ mentions: [] as Mention[], isFunction: true, brackets: 0 }];
  let statement: Mention[] = [];
  lines.forEach((code, line) => {
    for (const { 0: token, index: column } of code.matchAll(/(?<![\w.]|->|::)[A-Za-z_]\w*|[{}();]/g)) {
      const block = blocks.at(-1);
      if (!block) return;
      if (token === "(" || token === ")") {
        block.brackets += token === "(" ? 1 : -1;
      } else if (token === "{") {
        const isFunction = !controlWords.includes(statement[0]?.name ?? "if");
        blocks.push({ mentions: statement.splice(0), isFunction, brackets: 0 });
      } else if (token === "}") {
        statement = [];
        if (blocks.length > 1) blocks.pop();
      } else if (token !== ";") {
        statement.push({ line, column, name: token });
      } else if (block.brackets === 0) {
        block.mentions.push(...statement.splice(0));
      }
    }
  });
  const start = blocks.map((block) => block.isFunction).lastIndexOf(true);
  return [...blocks.slice(start).flatMap((block) => block.mentions), ...statement];
}
