import type { JSX } from "preact";
import { type Waiting, waitingCount } from "../approvals/waiting.js";
import logo from "../icon.svg";
import { useCell } from "../lib/cell.js";
import { usePlace } from "../lib/router.js";
import { spelled } from "../lib/words.js";
import { Icon } from "../ui/icon.js";
import { Count, Tab } from "../ui/parts.js";
import { Text } from "../ui/text.js";
import { pauseLabel, pauses } from "./pauses.js";
import { current, firstSection, signOut } from "./session.js";

export function Header({ waiting }: { waiting: Waiting }): JSX.Element {
  const { me, staff, agents } = current();
  const [section = firstSection()] = usePlace().parts;
  const sections = (staff ? ["ask", "approvals", "runs", "conversations", "policy"] : ["ask", "runs"]).filter(
    (name) => agents.length > 0 || (name !== "ask" && name !== "runs"),
  );
  const paused = useCell(pauses) ?? [];
  return (
    <header class={paused.length > 0 ? "top paused" : "top"}>
      <a class="skip" href="#main">
        Skip to content
      </a>
      <div class="top-row">
        <a class="brand" href="/">
          <img src={logo} alt="" width="24" height="24" />
          <span>checkrein</span>
        </a>
        {me && (
          <nav class="tabs" aria-label="Main">
            {sections.map((name) => (
              <Tab key={name} href={`/${name}`} current={name === section}>
                {spelled(name)}
                {name === "approvals" && <Count of={waitingCount(waiting.held, waiting.unknown)} />}
              </Tab>
            ))}
          </nav>
        )}
        <div class="account">
          {staff && (
            <a class="button small pause" href="/pause" aria-current={section === "pause" ? "page" : undefined}>
              <Icon name="pause" /> {pauseLabel(paused)}
            </a>
          )}
          {me && (
            <>
              <span class="clip">
                <Text>{me.user}</Text>
                {me.user !== me.role && <span class="muted"> · {me.role}</span>}
              </span>
              <button type="button" class="button small" onClick={signOut}>
                Sign out
              </button>
            </>
          )}
          {!me && agents.length > 0 && section === "ask" && (
            <a class="action" href="/sign-in">
              Sign in
            </a>
          )}
        </div>
      </div>
    </header>
  );
}
