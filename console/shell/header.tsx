import type { JSX } from "preact";
import { type Waiting, waitingCount } from "../approvals/waiting.js";
import logo from "../icon.svg";
import { usePlace } from "../lib/router.js";
import { spelled } from "../lib/words.js";
import { Count, Tab } from "../ui/parts.js";
import { Text } from "../ui/text.js";
import { current, signOut } from "./session.js";

export function Header({ waiting }: { waiting: Waiting }): JSX.Element {
  const { me, staff, agents } = current();
  const [section = "ask"] = usePlace().parts;
  const sections = staff ? ["ask", "approvals", "runs", "policy"] : ["ask", "runs"];
  return (
    <header class="top">
      <a class="skip" href="#main">
        Skip to content
      </a>
      <div class="top-row">
        <a class="brand" href="/">
          <img src={logo} alt="" width="24" height="24" />
          checkrein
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
          {!me && agents.length > 0 && section === "ask" && <a href="/sign-in">Sign in</a>}
        </div>
      </div>
    </header>
  );
}
