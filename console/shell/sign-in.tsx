import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { useAction } from "../lib/load.js";
import { navigate } from "../lib/router.js";
import { PageHead } from "../ui/page.js";
import { Callout, ErrorLine } from "../ui/parts.js";
import { current, signIn } from "./session.js";

export function SignInPage(): JSX.Element {
  const { notice, agents } = current();
  const [key, setKey] = useState("");
  const [remember, setRemember] = useState(true);
  const action = useAction();

  function submit(event: Event): void {
    event.preventDefault();
    action.run(async () => {
      await signIn(key, remember);
      // Someone who followed a link to a run or an approval stays on it.
      navigate(location.pathname === "/sign-in" ? "/" : location.pathname + location.search, { replace: true });
    });
  }

  return (
    <div class="sign-in">
      <PageHead title="Sign in">Ask agents, approve what they may not do alone, and see what they did.</PageHead>
      <form class="card padded stack" onSubmit={submit}>
        {notice && !action.error && (
          <div role="alert">
            <Callout tone="wait">{notice}</Callout>
          </div>
        )}
        <label class="field">
          Your key
          <input
            type="password"
            autocomplete="current-password"
            placeholder="crk_…"
            required
            value={key}
            onInput={(event) => setKey(event.currentTarget.value)}
          />
        </label>
        <label class="check">
          <input type="checkbox" checked={remember} onChange={() => setRemember(!remember)} />
          Stay signed in on this device
        </label>
        <ErrorLine error={action.error} />
        <button type="submit" class="button primary" aria-disabled={action.busy}>
          Sign in
        </button>
      </form>
      <p class="muted small">
        No key yet? Whoever runs this service makes one with <code>checkrein keys create</code>.
      </p>
      {agents.length > 0 && (
        <p>
          <a class="action" href="/ask">
            Ask without signing in
          </a>
        </p>
      )}
    </div>
  );
}
