import { parseSync } from "vite";

const COMPARISONS = new Set(["===", "!==", "<", "<=", ">", ">=", "in", "instanceof"]);
const OPERATORS = {
  "<": "<=",
  "<=": "<",
  ">": ">=",
  ">=": ">",
  "+": "-",
  "-": "+",
  "*": "/",
  "/": "*",
  "+=": "-=",
  "-=": "+=",
};
const METHODS = { some: "every", every: "some", min: "max", max: "min", startsWith: "includes", endsWith: "includes" };
const REFINEMENTS = new Set([
  "filter",
  "slice",
  "trim",
  "sort",
  "toSorted",
  "toLowerCase",
  "toUpperCase",
  "replace",
  "replaceAll",
]);
const WRAPPERS = new Set(["deepFreeze", "toJson", "structuredClone", "cut", "redactSecrets"]);
const STATEMENTS = new Set(["ExpressionStatement", "ThrowStatement", "BreakStatement", "ContinueStatement"]);
/** Code without a call or an assignment, which can be tried beside the original. */
const PURE = /^(?!.*(?:\(|\+\+|--|[-+]=|await|yield))/s;
const TYPES = /^(typeAnnotation|typeArguments|typeParameters|returnType)$/;

/**
 * Gives TypeScript that holds every mutant of `source` at once. Each is switched on when `__mutant(id)` is true.
 * `__watch` sees the original value, since a test cannot kill a mutant that would have given the same one.
 * Text is left alone: string literals, and whatever is inside a template.
 */
export function instrument(file, source, mutants) {
  const textOf = (node) => source.slice(node.start, node.end);
  const seen = new Map();

  function register(node, to) {
    const from = textOf(node).replace(/\s+/g, " ");
    const change = `${file} ${from} ${to}`;
    seen.set(change, (seen.get(change) ?? 0) + 1);
    const line = source.slice(0, node.start).split("\n").length;
    // The key has no line number, so that it outlives edits elsewhere in the file.
    return mutants.push({ key: `${change} ${seen.get(change)}`, file, line, from, to: to.replace(/\s+/g, " ") }) - 1;
  }

  function print(node, parent) {
    if (node.type === "TemplateLiteral" || /^TS(Interface|TypeAlias)/.test(node.type)) return textOf(node);
    let code = "";
    let at = node.start;
    for (const child of childrenOf(node)) {
      // A shorthand property is both its key and its value.
      if (child.start < at) continue;
      code += source.slice(at, child.start) + print(child, node);
      at = child.end;
    }
    code += source.slice(at, node.end);
    if (STATEMENTS.has(node.type) && !code.startsWith("super("))
      return `{ if (!__mutant(${register(node, ";")})) ${code} }`;
    const constants = verdicts(node, parent);
    for (const to of new Set([...constants, ...rewrites(node, textOf)])) {
      const id = register(node, to);
      // A call such as `sort()` or `deepFreeze()` gives back the very value that it changed.
      const comparable = node.type !== "CallExpression" && PURE.test(to);
      // The value of a last operand may be used for more than its truth.
      const isCondition = constants.includes(to) && parent.right !== node;
      const other = isCondition ? to : `__measuring && ${comparable ? `(() => (${to}))` : "null"}`;
      code = `(__mutant(${id}, true) ? (${to}) : __watch(${id}, ${code}, ${isCondition}, ${other}))`;
    }
    return code;
  }

  return print(parseSync(file, source, { preserveParens: true }).program);
}

function childrenOf(node) {
  return Object.entries(node)
    .flatMap(([key, value]) => (TYPES.test(key) ? [] : value))
    .filter((child) => typeof child?.type === "string")
    .sort((a, b) => a.start - b.start || b.end - a.end);
}

/** The constants that stand in for a condition. An operand of `&&` or `||` gets the one that drops it. */
function verdicts(node, parent) {
  if (parent?.test === node && parent.type !== "SwitchCase") {
    return /^(If|Conditional)/.test(parent.type) ? ["true", "false"] : ["false"];
  }
  if (parent?.type === "LogicalExpression" && parent.operator !== "??") {
    return node.operator === parent.operator ? [] : [String(parent.operator === "&&")];
  }
  const decides = COMPARISONS.has(node.operator) || ["!", "&&", "||"].includes(node.operator);
  return decides && !["UnaryExpression", "ParenthesizedExpression"].includes(parent.type) ? ["true", "false"] : [];
}

function rewrites(node, textOf) {
  const { type, operator, left, right, callee } = node;
  if (left && Object.hasOwn(OPERATORS, operator)) return [`${textOf(left)} ${OPERATORS[operator]} ${textOf(right)}`];
  if (operator === "??") return [textOf(left), textOf(right)];
  if (type === "Literal" && typeof node.value === "boolean") return [String(!node.value)];
  if (node.regex) {
    const { pattern, flags } = node.regex;
    const loose = [pattern.replace(/^\^/, ""), pattern.replace(/(?<!\\)\$$/, "")];
    return loose.filter((one) => one !== pattern).map((one) => `/${one}/${flags}`);
  }
  if (type === "ArrayExpression" && node.elements.some((element) => element?.type === "SpreadElement")) {
    return node.elements.map(
      (dropped) =>
        `[${node.elements
          .filter((one) => one !== dropped)
          .map(textOf)
          .join(", ")}]`,
    );
  }
  if (type !== "CallExpression") return [];
  if (WRAPPERS.has(callee.name)) return [textOf(node.arguments[0])];
  // Parentheses around part of an optional chain would change it for every mutant.
  if (callee.type !== "MemberExpression" || textOf(callee).includes("?.")) return [];
  const { name } = callee.property;
  if (REFINEMENTS.has(name)) return [textOf(callee.object)];
  if (!Object.hasOwn(METHODS, name)) return [];
  return [`${textOf(callee.object)}.${METHODS[name]}(${node.arguments.map(textOf).join(", ")})`];
}
