import { listOf, type Place, quote, type ToolSignature } from "../../core/index.js";
import { type Compiled, compileTree, type Setting, type Variable } from "../cel/compiler.js";
import { spend } from "../cel/cost.js";
import type { Source } from "../cel/syntax.js";
import { type Fault, INVALID, type Run } from "../cel/term.js";
import { ANY, OPTIONAL } from "../cel/type.js";
import { candidatesOf, didYouMean } from "../hints.js";

import type { Problems } from "../problems.js";
import type { Local, ToolEntry } from "../read/outline.js";
import type { BindOptions } from "../types.js";
import { ANY_CONTEXT } from "./variables.js";

/** What all of a policy's expressions share while they are compiled. */
export interface Binding {
  readonly problems: Problems;
  readonly warnings: Problems;
  readonly host: BindOptions["host"];
  /** The constants and the fact tables. */
  readonly shared: Map<string, Variable>;
  readonly globals: ReadonlyMap<string, Variable>;
  /** The registered tools, by name. */
  readonly signatures: ReadonlyMap<string, ToolSignature>;
  /** Filled as expressions are compiled: see `BoundPolicy`. */
  readonly reads: Set<string>;
  readonly undeclaredContext: Map<string, Place>;
  /** The size of all that has been compiled, where a group counts once for each of its tools. */
  readonly spent: { nodes: number };
}

/** Variables that only some expressions have. */
export type Extras = ReadonlyMap<string, Variable>;

export const MAX_NODES = 300_000;
const MAX_CHAIN = 20;
const NO_EXTRAS: Extras = new Map();
const FAILED: Compiled = {
  term: INVALID,
  unquotable: true,
  reads: { args: [], tables: [], names: [] },
  shown: new Map(),
  nodes: 0,
};
const ELSEWHERE = new Map([
  ["args", "It exists in the entries of tools and groups."],
  [
    "result",
    "It exists in `failed_when`, `no_effect`, `forget`, the rules under `result`, and `remember` without `on: attempt`.",
  ],
  ["item", "It exists in the key, value and when of a `remember` that has `each`."],
  ["answer", "It exists under `answer`."],
]);

/** The names that one tool's expressions, or the answer's, can read. */
export class Names {
  private readonly compiled = new Map<string, Compiled>();
  /** The `needs` and `let` being compiled, each waiting for the next. */
  private readonly chain: string[] = [];

  constructor(
    private readonly binding: Binding,
    private readonly tool: ToolEntry | undefined,
    private readonly own: Extras,
    private readonly locals: ReadonlyMap<string, Local>,
  ) {}

  /** Reports mistakes under `label`. What it gives after one never runs. */
  compile(source: Source | undefined, kinds: number, label: string, extras: Extras = NO_EXTRAS): Compiled {
    const { problems, warnings, spent, reads, undeclaredContext } = this.binding;
    if (!source?.tree || problems.isFull || spent.nodes > MAX_NODES) return FAILED;
    const { tool } = this;
    const grouped = tool?.parts.at(-1)?.group !== undefined;
    const setting: Setting = {
      tool: tool?.name,
      has: (name) => this.sources(extras).some((names) => names.has(name)),
      lookUp: (name) => this.lookUp(name, extras),
      refusal: (name) => this.refusal(name),
      noteField(map, name, offset) {
        if (map === ANY_CONTEXT && name !== "user" && !undeclaredContext.has(name))
          undeclaredContext.set(name, source.placeAt(offset));
      },
      report(offset, { message, fix }, level) {
        const about = tool && grouped && !message.startsWith(`${tool.name} `) ? tool.name : undefined;
        const list = level === "error" ? problems : warnings;
        if (!list.isFull) list.add(source.placeAt(offset), `${label}: ${message}`, fix, about);
      },
    };
    const compiled = compileTree(source.tree, kinds, setting);
    const { args, tables, names } = compiled.reads;
    for (const name of names) reads.add(name);
    spent.nodes += compiled.nodes + (args.length + tables.length + names.length) / 8;
    return compiled;
  }

  /** A `needs` or `let` entry, which is computed at most once in a scope. */
  local(name: string, { kind, source }: Local): Compiled {
    const earlier = this.compiled.get(name);
    if (earlier) return earlier;
    this.chain.push(name);
    const compiled = this.compile(source, kind === "need" ? ANY : ANY | OPTIONAL, `${kind} ${quote(name)}`);
    this.chain.pop();
    const { term } = compiled;
    const run = cached(term.run, this.compiled.size, compiled.nodes);
    const local = {
      ...compiled,
      term: term === INVALID || term.constant ? term : { type: term.type, run, supply: term.supply },
    };
    this.compiled.set(name, local);
    return local;
  }

  /** A policy's own names come first, so that a later release can add a built-in one without changing any policy. */
  private sources(extras: Extras): ReadonlyMap<string, unknown>[] {
    return [this.locals, this.binding.shared, extras, this.own, this.binding.globals];
  }

  private lookUp(name: string, extras: Extras): Variable | Fault {
    const { shared, globals } = this.binding;
    const local = this.locals.get(name);
    if (local) return this.circularity(name) ?? this.local(name, local);
    const variable = shared.get(name) ?? extras.get(name) ?? this.own.get(name);
    return (
      variable ??
      (globals.has(name) ? this.refusal(name) : undefined) ??
      globals.get(name) ??
      this.unknown(name, extras)
    );
  }

  private refusal(name: string): Fault | undefined {
    const { host } = this.binding;
    const part = name === "said" ? "user_messages" : name;
    if ((part !== "user_messages" && part !== "assistant_messages") || !host?.lacks.includes(part)) return undefined;
    return {
      message: `${host.name} cannot enforce this, as it never sees ${part}.`,
      fix: name === "said" ? "Use known(), which also reads trusted results." : "Remove the condition.",
    };
  }

  private circularity(name: string): Fault | undefined {
    const start = this.chain.indexOf(name);
    if (start >= 0)
      return { message: `${quote(name)} depends on itself: ${[...this.chain.slice(start), name].join(" → ")}.` };
    if (this.chain.length < MAX_CHAIN || this.compiled.has(name)) return undefined;
    return {
      message: `more than ${MAX_CHAIN} names wait on each other.`,
      fix: "Define each before those that read it.",
    };
  }

  private unknown(name: string, extras: Extras): Fault {
    if (this.binding.problems.isFull) return { message: "" };
    const elsewhere = ELSEWHERE.get(name);
    if (elsewhere) return { message: `${quote(name)} cannot be read here.`, fix: elsewhere };
    if (name === "int" || name === "uint") {
      return {
        message: `there is no type ${quote(name)}, only "number".`,
        fix: "To ask for a whole number, write x == int(x).",
      };
    }
    const known = this.sources(extras).flatMap((names) => candidatesOf(names.keys()));
    const isArgument = this.own.get("args")?.term.type.fields?.has(name);
    const fix =
      (isArgument ? `Did you mean "args.${name}"?` : didYouMean(name, [...known, "true", "false", "null"])) ??
      `The names here are ${listOf(known, 20)}. Put a string in quotes, and list a table that the host seeds under \`facts\`.`;
    return { message: `${quote(name)} is not defined.`, fix };
  }
}

function cached(run: Run, slot: number, steps: number): Run {
  return (scope) => {
    scope.locals ??= [];
    const { locals } = scope;
    if (locals[slot] === undefined) {
      spend(steps);
      locals[slot] = run(scope);
    }
    return locals[slot];
  };
}
