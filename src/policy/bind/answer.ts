import type { ToolSignature } from "../../core/index.js";
import { listOf, quote } from "../../core/index.js";
import { typeOfSchema } from "../cel/schema-type.js";
import { describeType, fieldType, STRING } from "../cel/type.js";
import { DEFAULT_ANSWER_LENGTH } from "../defaults.js";
import { didYouMean } from "../hints.js";
import type { Problems } from "../problems.js";
import type { Document } from "../read/grammar.js";
import type { Local } from "../read/outline.js";
import type { AnswerPolicy } from "../types.js";
import { type Binding, Names } from "./names.js";
import { compileRedactions, compileRule } from "./tool.js";
import { ANSWER } from "./variables.js";

type From = NonNullable<NonNullable<Document["answer"]>["from"]>;

export function compileAnswer(
  { answer, mode }: Document,
  binding: Binding,
  allowed: ReadonlyMap<string, ToolSignature | undefined>,
): AnswerPolicy {
  const locals = new Map<string, Local>();
  for (const [name, { value, place }] of answer?.let ?? [])
    locals.set(name, { kind: "let", source: value, place, group: undefined });
  const names = new Names(binding, undefined, new Map([["answer", ANSWER]]), locals);
  for (const [name, local] of locals) names.local(name, local);
  return {
    from: answer?.from && checkedFrom(answer.from, allowed, binding.problems),
    maxLength: answer?.max_length ?? DEFAULT_ANSWER_LENGTH,
    redact: compileRedactions(answer?.redact),
    rules: (answer?.rules ?? []).map((entry) => compileRule(entry, names, mode)),
  };
}

function checkedFrom(
  { tool = "", arg, place, places }: From,
  allowed: ReadonlyMap<string, ToolSignature | undefined>,
  problems: Problems,
): AnswerPolicy["from"] {
  const signature = allowed.get(tool);
  if (tool && !allowed.has(tool)) {
    const fix = didYouMean(tool, allowed.keys()) ?? "List it under `tools`.";
    problems.add(places.tool ?? place, `answer: ${quote(tool)} is not an allowed tool.`, fix);
  } else if (signature && arg) {
    const args = typeOfSchema(signature.args);
    const type = fieldType(args, arg);
    const names = [...(args.fields?.keys() ?? [])];
    const at = places.arg ?? place;
    if (!type)
      problems.add(
        at,
        `answer: ${tool} has no argument ${quote(arg)}.`,
        didYouMean(arg, names) ?? `It has ${listOf(names) || "none"}.`,
      );
    else if (!(type.kinds & STRING))
      problems.add(at, `answer: ${quote(arg)} is ${describeType(type)}, where a string is needed.`);
  }
  return { tool, arg };
}
