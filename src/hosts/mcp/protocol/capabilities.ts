import {
  type ClientCapabilities,
  MissingRequiredClientCapabilityError,
  ProtocolError,
} from "@modelcontextprotocol/server";
import type { Question } from "./types.js";

export const ALL_CAPABILITIES: ClientCapabilities = { elicitation: { form: {}, url: {} }, sampling: {} };

/** Whether the client can show a form. An empty `elicitation` meant forms before there were modes. */
export function takesForms({ elicitation }: ClientCapabilities): boolean {
  return Boolean(elicitation && (elicitation.form || !elicitation.url));
}

/** What a 2025 server is told of a client. Roots are left out: they would replace the folders that the server was given. */
export function relayedCapabilities(client: ClientCapabilities): ClientCapabilities {
  const modes = { ...(takesForms(client) && { form: {} }), ...(client.elicitation?.url && { url: {} }) };
  return { ...(client.elicitation && { elicitation: modes }), ...(client.sampling && { sampling: {} }) };
}

export function requireCapabilities(questions: Record<string, Question>, has: ClientCapabilities): void {
  for (const question of Object.values(questions)) {
    const requiredCapabilities = lacking(question, has);
    if (requiredCapabilities) throw new MissingRequiredClientCapabilityError({ requiredCapabilities });
  }
}

function lacking({ method, params }: Question, has: ClientCapabilities): ClientCapabilities | undefined {
  switch (method) {
    case "elicitation/create":
      if (params?.mode === "url") return has.elicitation?.url ? undefined : { elicitation: { url: {} } };
      return takesForms(has) ? undefined : { elicitation: { form: {} } };
    case "sampling/createMessage":
      return has.sampling ? undefined : { sampling: {} };
    case "roots/list":
      return has.roots ? undefined : { roots: {} };
    default:
      throw new ProtocolError(-32603, "The server asked the client for something that the protocol does not define.");
  }
}
