import type { LanguageModel, ToolSet } from "ai";
import { stringify } from "../../core/index.js";
import { type Plan, type PromptCall, type PromptMessage, type Told, textOfContent } from "../adapter/index.js";

/** Stands for a result or an answer that the history lacks. It is never shown to the model, and decides nothing. */
export const PLACEHOLDER = "checkrein has the outcome of this call.";

// The parts read here are the same in versions 2, 3 and 4 of the provider specification.
export type Model = Extract<LanguageModel, { specificationVersion: "v3" }>;
export type Request = Parameters<Model["doGenerate"]>[0];
type Prompt = Request["prompt"];
type Result = Extract<Extract<Prompt[number], { role: "tool" }>["content"][number], { type: "tool-result" }>;

export function resultsIn(prompt: Prompt): Result[] {
  return prompt.flatMap(({ role, content }) =>
    role === "tool" ? content.filter((part) => part.type === "tool-result") : [],
  );
}

export function callsIn(prompt: Prompt): PromptCall[] {
  return resultsIn(prompt).map(({ toolCallId: id, toolName: name, output }) => {
    const result = "value" in output ? output.value : "";
    return { id, name, result: result === PLACEHOLDER ? undefined : result };
  });
}

export function messagesIn(prompt: Prompt): PromptMessage[] {
  return prompt.flatMap(({ role, content, providerOptions }) => {
    const id = providerOptions?.checkrein?.id;
    return role === "system"
      ? []
      : [{ role, text: textOfContent(content), id: typeof id === "string" ? id : undefined }];
  });
}

/** The request as it is to be sent: with the true results, the added messages and the limits of the plan. */
export async function planned(
  request: Request,
  plan: Plan,
  tools: ReadonlyMap<string, ToolSet[string]>,
): Promise<Request> {
  const parts = request.prompt.flatMap(({ role, content }) => (role === "assistant" ? content : []));
  const revise = async (part: Result): Promise<Result> => {
    const { toolCallId, toolName } = part;
    const told = plan.results.get(toolCallId);
    if (!told) return part;
    const call = parts.find((one) => one.type === "tool-call" && one.toolCallId === toolCallId);
    const input = call?.type === "tool-call" ? call.input : {};
    return { ...part, output: await outputOf(told, tools.get(toolName), { toolCallId, input }) };
  };
  const prompt: Prompt = [];
  for (const message of request.prompt) {
    if (message.role !== "tool" || plan.results.size === 0) prompt.push(message);
    else {
      const content = message.content.map((part) => (part.type === "tool-result" ? revise(part) : part));
      prompt.push({ ...message, content: await Promise.all(content) });
    }
  }
  for (const { role, text } of plan.added) prompt.push({ role, content: [{ type: "text", text }] });
  return { ...request, prompt, maxOutputTokens: plan.maxOutputTokens, abortSignal: plan.signal };
}

async function outputOf(
  told: Told,
  tool: ToolSet[string] | undefined,
  call: { toolCallId: string; input: unknown },
): Promise<Result["output"]> {
  if ("error" in told) return { type: "error-text", value: told.error };
  const { value = null, note } = told;
  const plain = { type: typeof value === "string" ? "text" : "json", value };
  const output = ((await tool?.toModelOutput?.({ ...call, output: value } as never)) ?? plain) as Result["output"];
  if (note === undefined || !("value" in output)) return output;
  if (output.type === "content") return { ...output, value: [{ type: "text", text: note }, ...output.value] };
  return { type: "text", value: note + (typeof output.value === "string" ? output.value : stringify(output.value)) };
}
