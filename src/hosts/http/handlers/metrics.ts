import { type Reader, RULE_KINDS, totals } from "../../../store/index.js";

type Sample = readonly [labels: Record<string, string>, value: number];

/** Prometheus's text format. All but the last two come from the database, and are the same from every process. */
export async function metricsText(db: Reader, requests: ReadonlyMap<string, number>): Promise<string> {
  const rows = await totals(db);
  const of = (kind: string, label: string): Sample[] =>
    rows
      .filter((row) => row.kind === kind)
      .map(({ host, subject, name, amount }) => [{ host, agent: subject, [label]: name }, amount]);
  const spent = (name: string): Sample[] => [
    [{}, rows.reduce((sum, row) => (row.kind === "spend" && row.name === name ? sum + row.amount : sum), 0)],
  ];
  const rules = RULE_KINDS.flatMap((verdict) =>
    of(verdict, "rule").map(
      ([labels, value]): Sample => [{ ...labels, rule: JSON.parse(labels.rule ?? ""), verdict }, value],
    ),
  );
  const served = [...requests].map(([key, value]): Sample => {
    const [route = "", status = ""] = key.split(" ");
    return [{ route, status }, value];
  });
  return [
    family("runs_total", "Runs that have ended.", of("runs", "status")),
    family("runs_open", "Runs that are queued, running or held.", of("open", "status")),
    family("calls_total", "Tool calls, by outcome.", of("calls", "status")),
    family("rule_objections_total", "Times that a rule or limit denied, held or would have denied.", rules),
    family("reviews_pending", "Approvals and unknown writes that wait for a person.", of("reviews", "kind")),
    family("tokens_total", "Tokens that models have used.", spent("tokens")),
    family("cost_total", "What models have cost, where their prices are known.", spent("cost")),
    family("http_requests_total", "Requests that this process has answered.", served),
    family("resident_memory_bytes", "This process's memory.", [[{}, process.memoryUsage.rss()]]),
  ].join("");
}

function family(name: string, help: string, samples: readonly Sample[]): string {
  const type = name.endsWith("_total") ? "counter" : "gauge";
  const lines = samples.map(([labels, value]) => {
    const pairs = Object.entries(labels).map(
      ([key, text]) => `${key}="${text.replace(/["\\]/g, "\\$&").replaceAll("\n", "\\n")}"`,
    );
    return `checkrein_${name}${pairs.length > 0 ? `{${pairs}}` : ""} ${value}\n`;
  });
  return `# HELP checkrein_${name} ${help}\n# TYPE checkrein_${name} ${type}\n${lines.join("")}`;
}
