import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { compilePattern } from "../regex/index.js";
import { redactEvent, redactor, redactSecrets } from "./redact.js";

// Keys are put together here, so that no scanner takes this file for a leak.
const body = (length) => "a1B2c3D4e5".repeat(12).slice(0, length);
const fake = (...parts) => parts.join("");
const KEYS = {
  Anthropic: fake("sk", "-ant-api03-", body(90), "-AA"),
  OpenAI: fake("sk", "-", body(48)),
  "OpenAI project": fake("sk", "-proj-", body(30), "_", body(40)),
  AWS: fake("AK", "IA", body(16).toUpperCase()),
  GitHub: fake("gh", "p_", body(36)),
  "GitHub fine-grained": fake("github", "_pat_", body(22), "_", body(59)),
  GitLab: fake("gl", "pat-", body(20)),
  Slack: fake("xo", "xb-", "1234567890-", body(24)),
  "Slack app": fake("xa", "pp-1-", body(24)),
  "Slack hook": fake("hooks.slack", ".com/services/T0/B0/", body(24)),
  Stripe: fake("sk", "_live_", body(24)),
  "Stripe hook": fake("wh", "sec_", body(32)),
  Google: fake("AI", "za", body(35)),
  "Google OAuth": fake("ya", "29.", body(60)),
  "Google client": fake("GOC", "SPX-", body(28)),
  npm: fake("np", "m_", body(36)),
  "Hugging Face": fake("h", "f_", body(34)),
  Groq: fake("gs", "k_", body(52)),
  xAI: fake("xa", "i-", body(80)),
  PyPI: fake("py", "pi-AgE", body(60)),
  Supabase: fake("sb", "_secret_", body(31)),
  SendGrid: fake("S", "G.", body(22), ".", body(43)),
  checkrein: fake("cr", "k_", body(32)),
  JWT: fake("ey", "J", body(20), ".eyJ", body(30), ".", body(43)),
};
const KEY = KEYS.Anthropic;
const line = (edge) => fake("-----", edge, " RSA PRIV", "ATE KEY-----");
const PEM = [line("BEGIN"), "Proc-Type: 4,ENCRYPTED", body(64), body(64), line("END")].join("\n");

describe("secrets", () => {
  test.each([...Object.entries(KEYS), ["private", PEM]])("a %s key is hidden, in prose and in JSON", (_, key) => {
    expect(redactSecrets(`Use ${key}, please.`)).toBe("Use [redacted], please.");
    const nest = (text) => JSON.stringify({ body: JSON.stringify({ note: `first\n${text}\tlast` }) });
    expect(redactSecrets(nest(key))).toBe(nest("[redacted]"));
  });

  test.each([
    [`Authorization: Bearer ${body(20)}`, "Authorization: [redacted]"],
    [`authorization: Basic ${body(20)}== sent`, "authorization: [redacted] sent"],
    [`send bearer ${body(20)} along`, "send bearer [redacted] along"],
    ["postgres://app:p@ss:word@db.example:5432/shop", "postgres://app:[redacted]@db.example:5432/shop"],
    ["redis://:opensesame@cache", "redis://:[redacted]@cache"],
    ["/v1?api_key=abcd&city=Oslo", "/v1?api_key=[redacted]&city=Oslo"],
    [`AWS_SECRET_ACCESS_KEY = ${body(40)}\nNEXT=1`, "AWS_SECRET_ACCESS_KEY = [redacted]\nNEXT=1"],
    [`DEPLOY_TOKEN=${body(20)}`, "DEPLOY_TOKEN=[redacted]"],
    ["user: ann\npassword: opensesame\nport: 1", "user: ann\npassword: [redacted]\nport: 1"],
    ["{'password': 'two words'}", "{'password': '[redacted]'}"],
    ["Cookie: a=1; session=xyz\nHost: h", "Cookie: [redacted]\nHost: h"],
    ['{"password":"a \\"b\\" c\\\\","n":1}', '{"password":"[redacted]","n":1}'],
    ['{"passcode": 123456, "credentials": {"a": ["}"]}}', '{"passcode": "[redacted]", "credentials": "[redacted]"}'],
    ['{"password":"cut off he', '{"password":"[redacted]'],
    [`{"note":"\\u0073${KEY.slice(1)}"}`, '{"note":"[redacted]"}'],
    [`?next=%2F%3Fk%3D${KEY}`, "?next=%2F%3Fk%3D[redacted]"],
    [`{"key":"${line("BEGIN")}\\n${body(64)}","n":1}`, '{"key":"[redacted]","n":1}'],
  ])("%j loses its secret alone, and only once", (text, expected) => {
    expect(redactSecrets(text)).toBe(expected);
    expect(redactSecrets(expected)).toBe(expected);
  });

  test.each([
    "The task-force-on-risk-management-2030 met, see /news/sk-hynix-quarterly-results-2030.",
    "The bearer certificates are void.",
    "Your password: choose one that is long.",
    '{"max_tokens":200,"token":"ETH","password":null,"secret":false,"label":"Password:","n":"x"}',
    `{"nextPageToken":"${body(30)}"}`,
    "https://example.com:8080/a@b and git@example.com:a/b",
    "commit 3f786850e387550fdab836ed7e6dc881de23001b, id 123e4567-e89b-12d3-a456-426614174000",
  ])("%j is left alone", (text) => expect(redactSecrets(text)).toBe(text));

  test("JSON text stays JSON", () => {
    const words = [
      "password",
      "secret:",
      "api_key=",
      "token",
      ` ${KEY}`,
      PEM,
      line("BEGIN"),
      "://a:b@",
      ..."\"\\\n' :=,{}[]1x",
    ];
    const text = fc.array(fc.constantFrom(...words), { maxLength: 6 }).map((parts) => parts.join(""));
    const { value } = fc.letrec((tie) => ({
      value: fc.oneof(
        { maxDepth: 3 },
        text,
        fc.nat(),
        fc.dictionary(text, tie("value"), { maxKeys: 3 }),
        tie("value").map((inner) => JSON.stringify(inner)),
      ),
    }));
    fc.assert(
      fc.property(value, (sample) => {
        const redacted = redactSecrets(JSON.stringify(sample));
        expect(() => JSON.parse(redacted), redacted).not.toThrow();
        expect(redacted).not.toContain(body(30));
      }),
      { seed: 1, numRuns: Number(process.env.RUNS ?? 2000) },
    );
  });

  test("a cut inside a key shows none of it", () => {
    expect(redactSecrets(`key ${KEY} end`, 10)).toBe("key [redacted]");
    expect(redactSecrets(`key ${KEY} end`, 3)).toBe("key");
  });
});

describe("cards, emails and patterns", () => {
  const redact = redactor(["cards", "emails", compilePattern(String.raw`EMP-\d+|z*`)]);

  test.each([
    "4242424242424242",
    "4242 4242 4242 4242",
    "4242.4242.4242.4242",
    "5555-5555-5555-4444",
    "2223\u00a00031\u00a02200\u00a03222",
    "3782 822463 10005",
    "6011111111111117",
    "3056 9309 0259 04",
    "o'neil+tag@mail.example.co.uk",
    "søren@blåbær.example",
    "EMP-12",
  ])("%s is hidden", (text) => expect(redact(`2030 ${text} 12/30.`)).toBe("2030 [redacted] 12/30."));

  test.each([
    ["a wrong check digit", "4242424242424241"],
    ["no issuer's prefix", "1234567812345670"],
    ["a longer number", "94242424242424242000"],
    ["a fraction", "0.4242424242424242"],
    ["part of a hash", "ab4242424242424242cd"],
    ["a list of small numbers", "42 42 42 42 42 42 42 42"],
    ["a package and a handle", "react@18.2.0 @someone"],
  ])("%s is left alone", (_, text) => expect(redact(text)).toBe(text));

  test("matches that overlap are hidden as one", () => {
    expect(redact("to EMP-1.ann@example.com!")).toBe("to [redacted]!");
  });

  test("a text that cannot be searched is hidden whole", () => {
    const broken = { linear: true, test: () => true, spans: () => JSON.parse("{") };
    expect(redactor([broken])("anything")).toBe("[redacted]");
  });
});

describe("events", () => {
  const base = {
    version: 1,
    conversationId: "c1",
    run: 1,
    seq: 2,
    at: 3,
    type: "call_started",
    callId: "1",
    tool: "t",
  };
  const argsOf = (args) => redactEvent({ ...base, args }).args;

  test("an event without secrets is an equal copy", () => {
    const event = { ...base, args: { usage: { inputTokens: 5 }, list: [1, "two", null], token: "ETH" } };
    expect(redactEvent(event)).toEqual(event);
    expect(redactEvent(event).args).not.toBe(event.args);
  });

  test("values, keys and members with a secret's name are hidden", () => {
    const args = {
      note: `use ${KEY}`,
      [KEY]: 1,
      [KEYS.GitHub]: 2,
      headers: { Authorization: "anything", "X-Api-Key": ["a"] },
      newPassword: 1234,
      arguments: JSON.stringify({ body: JSON.stringify({ password: 1234 }) }),
      seen: [{ expression: "args.password", value: '"opensesame"' }],
    };
    expect(argsOf(args)).toEqual({
      note: "use [redacted]",
      "[redacted]": 1,
      "[redacted] 2": 2,
      headers: { Authorization: "[redacted]", "X-Api-Key": "[redacted]" },
      newPassword: "[redacted]",
      arguments: JSON.stringify({ body: JSON.stringify({ password: "[redacted]" }) }),
      seen: [{ expression: "args.password", value: "[redacted]" }],
    });
    expect(args.newPassword).toBe(1234);
  });

  test("what JSON cannot hold is marked, and the rest is kept", () => {
    const args = {
      big: 2n ** 64n,
      when: new Date(0),
      nan: Number.NaN,
      gone: undefined,
      own: JSON.parse('{"__proto__":1}'),
    };
    args.self = args;
    args.trap = Object.defineProperty({}, "a", { enumerable: true, get: () => JSON.parse("{") });
    expect(JSON.stringify(argsOf(args))).toBe(
      '{"big":"18446744073709551616","when":"1970-01-01T00:00:00.000Z","nan":null,"own":{"__proto__":1},"self":"[circular]","trap":"[unreadable]"}',
    );
    expect(JSON.stringify(argsOf(JSON.parse(`${"[".repeat(9000)}${"]".repeat(9000)}`)))).toContain("[too deep]");
  });
});
