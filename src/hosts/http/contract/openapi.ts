import { z } from "zod";
import { type Access, ROUTES, type Route } from "./routes.js";
import { Problem } from "./schemas.js";

const SECURITY: Partial<Record<Access, object[]>> = { open: [], public: [{ key: [] }, {}] };
const AUDIENCE: Partial<Record<Access, string>> = {
  staff: " For approvers and admins.",
  host: " For a host, in whose own name the conversation's id is read.",
};

export function openApiDocument(version: string): object {
  const paths: Record<string, Record<string, object>> = {};
  for (const [name, route] of Object.entries<Route>(ROUTES)) {
    const path = route.path.replace(/:(\w+)/g, "{$1}");
    paths[path] = { ...paths[path], [route.method.toLowerCase()]: operation(name, route) };
  }
  return {
    openapi: "3.1.0",
    info: { title: "checkrein", version },
    paths,
    components: {
      schemas: { Problem: jsonSchema(Problem, "output") },
      securitySchemes: { key: { type: "http", scheme: "bearer" } },
    },
  };
}

function operation(
  operationId: string,
  { path, access, summary, query, headers = {}, body, status = 200, response, produces }: Route,
): object {
  const text = { type: "string" };
  const parameters = [
    ...[...path.matchAll(/:(\w+)/g)].map(([, name]) => ({ name, in: "path", required: true, schema: text })),
    ...Object.entries(query?.shape ?? {}).map(([name, schema]) => ({
      name,
      in: "query",
      schema: jsonSchema(schema, "input"),
    })),
    ...Object.entries(headers).map(([name, description]) => ({ name, in: "header", description, schema: text })),
  ];
  const content = {
    ...(produces && { [produces]: {} }),
    ...(response && { "application/json": { schema: jsonSchema(response, "output") } }),
  };
  return {
    operationId,
    description: summary + (AUDIENCE[access] ?? ""),
    security: SECURITY[access] ?? [{ key: [] }],
    parameters,
    requestBody: body && {
      required: !body.safeParse({}).success,
      content: { "application/json": { schema: jsonSchema(body, "input") } },
    },
    responses: {
      [status]: { description: "Success.", ...(status !== 204 && { content }) },
      default: {
        description: "A refusal or a fault.",
        content: { "application/problem+json": { schema: { $ref: "#/components/schemas/Problem" } } },
      },
    },
  };
}

/** Replies may gain fields in later releases, so their objects are left open. */
function jsonSchema(schema: z.ZodType, io: "input" | "output"): object {
  const { $schema: _, ...rest } = z.toJSONSchema(schema, {
    io,
    override({ jsonSchema: made }) {
      if (io === "output") delete made.additionalProperties;
      if (made.format === "date-time") delete made.pattern;
    },
  });
  return rest;
}
