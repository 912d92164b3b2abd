import type { JSX } from "preact";
import { useErrorBoundary } from "preact/hooks";
import { ApprovalsPage, OwnApprovalPage } from "../approvals/page.js";
import { useWaiting, type Waiting } from "../approvals/waiting.js";
import { AskPage } from "../ask/page.js";
import { ConversationPage } from "../conversations/conversation.js";
import { ConversationsPage } from "../conversations/list.js";
import { ApiError, unreachable } from "../lib/api.js";
import { useCell } from "../lib/cell.js";
import { usePlace } from "../lib/router.js";
import { PolicyPage, PolicyVersionPage } from "../policy/page.js";
import { RunsPage } from "../runs/list.js";
import { RunPage } from "../runs/run.js";
import { Icon } from "../ui/icon.js";
import { Empty, Failure, Loading, PageHead } from "../ui/page.js";
import { Header } from "./header.js";
import { PausePage } from "./pause-page.js";
import { useWatchedPauses } from "./pauses.js";
import { current, firstSection, openSession, session } from "./session.js";
import { SignInPage } from "./sign-in.js";

export function App(): JSX.Element {
  const state = useCell(session);
  if (state && !(state instanceof ApiError)) return <Console key={state} />;
  return (
    <main class="narrow">
      <h1 class="sr-only">checkrein</h1>
      {state ? <Failure error={state} retry={() => openSession()} /> : <Loading />}
    </main>
  );
}

function Console(): JSX.Element {
  const waiting = useWaiting(current().staff);
  useWatchedPauses();
  const offline = useCell(unreachable);
  const [section = firstSection()] = usePlace().parts;
  return (
    <>
      <Header waiting={waiting} />
      <main id="main" tabIndex={-1}>
        <Section key={section} waiting={waiting} />
        <div role="status">
          {offline && (
            <p class="toast">
              <Icon name="alert" /> The service cannot be reached, so this page may be out of date.
            </p>
          )}
        </div>
      </main>
    </>
  );
}

function Section({ waiting }: { waiting: Waiting }): JSX.Element {
  const { me, staff, agents, notice } = current();
  const { parts, moved } = usePlace();
  const [section = firstSection(), first, second] = parts;
  const [fault] = useErrorBoundary((error) => console.error(error));
  if (fault) return <DeadEnd title="This page could not be shown">Reload it to try again.</DeadEnd>;
  if (!me && (section !== "ask" || agents.length === 0 || (notice && !moved))) return <SignInPage />;
  if (section === "ask" || section === "sign-in") return <AskPage threadId={first} />;
  if (section === "runs") return first ? <RunPage key={first} id={first} /> : <RunsPage />;
  if (!["approvals", "conversations", "policy", "pause"].includes(section)) {
    return <DeadEnd title="There is no such page">Check the address that you were given.</DeadEnd>;
  }
  if (!staff && section === "approvals" && first && first !== "unknown") return <OwnApprovalPage id={first} />;
  if (!staff) return <DeadEnd title="This page is for approvers">Your key lets you ask and see your own runs.</DeadEnd>;
  if (section === "approvals") return <ApprovalsPage waiting={waiting} />;
  if (section === "conversations") return first ? <ConversationPage key={first} id={first} /> : <ConversationsPage />;
  if (section === "pause") return <PausePage />;
  return second ? <PolicyVersionPage agent={first ?? ""} hash={second} /> : <PolicyPage agent={first} />;
}

function DeadEnd({ title, children }: { title: string; children: string }): JSX.Element {
  return (
    <div class="narrow">
      <PageHead title={title} />
      <Empty icon="alert" title={children}>
        <a href="/">Go to the first page</a>
      </Empty>
    </div>
  );
}
