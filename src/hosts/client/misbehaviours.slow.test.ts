import { expect, test } from "vitest";
import { hasPeer } from "../../../test/peers.js";
import { expectInDocs, table } from "../adapter/misbehaviours.fixture.js";
import { anthropic, openAiChat, openAiResponses } from "./clients.fixture.js";

const found = hasPeer("@mastra/core", { node: 22 }) && hasPeer("@anthropic-ai/claude-agent-sdk", { node: 24 });

test.runIf(found)("the ten misbehaviours end as the docs say", { timeout: 180_000 }, async () => {
  const { mastra } = await import("../mastra/mastra.fixture.js");
  const { claudeAgent } = await import("../claude-agent/claude.fixture.js");
  const hosts = [openAiChat, openAiResponses, anthropic, mastra, claudeAgent];
  const rows = await table(hosts, true);
  expect(rows.flat().join()).not.toMatch(/hangs|model reads it|runs|closes|throws/);
  expectInDocs("other hosts", hosts, rows);
});
