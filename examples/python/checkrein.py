"""A client of checkrein's decision API, on the standard library alone. Copy this file into your project.

A tool runs only when the service has answered `allowed`, and at most once for each such answer.
"""

import http.client
import inspect
import json
import time
import urllib.parse

__all__ = ["Conversation", "GuardError", "Unreachable"]


class GuardError(Exception):
    """The service refused a request. `code` is stable, such as `bad_key`, `bad_input` or `step_required`."""

    def __init__(self, code, detail):
        super().__init__(f"{code}: {detail}")
        self.code = code


class Unreachable(GuardError):
    """The service gave no answer, or cannot reach its database."""

    def __init__(self, detail):
        super().__init__("unreachable", detail)


class Conversation:
    """One conversation, whose state is the service's. Use each object from one thread at a time.

    `tools` maps each name to a function, which is called with the checked arguments as keywords. One that has a
    parameter `idempotency_key` is given that too. Outcomes are dicts; give the model their "message".
    """

    def __init__(self, url, key, id, *, tools, context=None, timeout=40, report_for=60):
        self._url = urllib.parse.urlsplit(url)
        if self._url.scheme not in ("http", "https"):
            raise ValueError("url must begin with http:// or https://")
        self._path = f"{self._url.path.rstrip('/')}/v1/conversations/{urllib.parse.quote(id, safe='')}"
        self._key = key.strip()
        # http.client would refuse such a header with an error that repeats the key.
        if not (self._key.isascii() and self._key.isprintable()):
            raise ValueError("key must be one line, as `checkrein keys create` prints it")
        for name, tool in tools.items():
            if any(test(tool) for test in _RUNS_LATER):
                raise TypeError(f"The tool {name} must be a plain function. Wrap an async one in asyncio.run.")
        self._tools = tools
        self._context = context
        self._timeout = timeout
        self._report_for = report_for
        #: The reports that the service has not taken yet, by call id. They are sent again before each later request.
        self.unreported = {}

    def user(self, text, *, id=None):
        """Records what the user typed. One id is recorded once."""
        self._ask("user", {"text": text, "id": id, "context": self._context})

    def step(self, usage=None):
        """Call it before each model request if the policy has budgets, and go on only if the status is "ok"."""
        return self._ask("step", {"usage": usage, "context": self._context})

    def call(self, tool, arguments, *, id=None):
        """Checks a call and runs it if it may. `arguments` is the model's raw text, or a dict."""
        request = {"tool": tool, "arguments": arguments, "id": id, "context": self._context}
        try:
            decision = self._ask("authorize", request)
            if decision["status"] == "look_up":
                decision = self._ask("authorize", {**request, "looked_up": self._look_up([decision])})
        except Unreachable:
            return _outcome("denied", "unreachable", "The call could not be checked, so it did not run.")
        return self._carry_out(decision)

    def resume(self, *, wait=0):
        """Carries out the held calls that have been decided, waiting up to `wait` seconds for one. Gives their outcomes."""
        decisions = self._ask("resume", {"wait": wait}, wait)["data"]
        if any(decision["status"] == "look_up" for decision in decisions):
            decisions = self._ask("resume", {"looked_up": self._look_up(decisions)})["data"]
        return [self._carry_out(decision) for decision in decisions if decision["status"] != "look_up"]

    def confirm(self, approval_id, *, approve, reason=""):
        """Records the user's own answer to a held call, for `resume` to carry out."""
        self._ask("confirm", {"approval_id": approval_id, "approve": approve, **({"reason": reason} if reason else {})})

    def assistant(self, text, *, id=None):
        """Records something that the model said to the user, other than its answer."""
        self._ask("assistant", {"text": text, "id": id, "context": self._context})

    def answer(self, text):
        """Checks the model's answer. If the status is "ok", show the user its "answer"."""
        return self._ask("answer", {"text": text, "context": self._context})

    def flush(self):
        """Sends the reports that are left. Call it before the process ends, if `unreported` is not empty."""
        for call_id in list(self.unreported):
            self._report(call_id)

    def _look_up(self, decisions):
        wanted = [one for decision in decisions for one in decision.get("look_ups", [])]
        return [{**one, **self._run(one["tool"], one["args"], None)} for one in wanted]

    def _carry_out(self, decision):
        if decision["status"] != "allowed":
            return decision
        call_id = decision["call_id"]
        self.unreported[call_id] = self._run(decision["tool"], decision["args"], decision["idempotency_key"])
        give_up_at, pause = time.monotonic() + self._report_for, 0.1
        while True:
            try:
                return self._report(call_id)
            except Unreachable:
                if time.monotonic() + pause > give_up_at:
                    break
                time.sleep(pause)
                pause = min(2 * pause, 2)
        # The policy has not seen the result, so the model does not get it.
        message = "The tool ran, and its result could not be recorded. Do not try it again; tell the user."
        return {**_outcome("unknown", "unreachable", message), "call_id": call_id}

    def _run(self, name, args, idempotency_key):
        try:
            tool = self._tools[name]
            if "idempotency_key" in inspect.signature(tool).parameters:
                args = {**args, "idempotency_key": idempotency_key}
            result = tool(**args)
            if inspect.isawaitable(result) or inspect.isgenerator(result) or inspect.isasyncgen(result):
                raise TypeError("This client runs plain functions. Wrap an async one in asyncio.run.")
            # Copied now, so that a report which is sent later says what the tool returned.
            return {"result": json.loads(json.dumps(result, default=str, allow_nan=False))}
        except Exception as error:
            return {"error": f"{type(error).__name__}: {error}"[:2000]}

    def _report(self, call_id):
        try:
            outcome = self._post("report", {"call_id": call_id, **self.unreported[call_id]})
        except GuardError as error:
            if error.code != "body_too_large":
                raise
            self.unreported[call_id] = {"error": f"The result was too large to report. {error}"}
            return self._report(call_id)
        del self.unreported[call_id]
        return outcome

    def _ask(self, verb, body, wait=0):
        self.flush()
        return self._post(verb, body, wait)

    def _post(self, verb, body, wait=0):
        # http.client follows no redirect and reads no proxy settings, so the key goes to this address alone.
        connect = http.client.HTTPSConnection if self._url.scheme == "https" else http.client.HTTPConnection
        connection = connect(self._url.hostname, self._url.port, timeout=self._timeout + wait)
        headers = {"Authorization": f"Bearer {self._key}", "Content-Type": "application/json"}
        data = json.dumps(body).encode()
        # The service may close the connection before all of a longer body is sent, which would read as an outage.
        if len(data) > _MAX_BODY_BYTES:
            raise GuardError("body_too_large", f"A body may have at most {_MAX_BODY_BYTES} bytes.")
        try:
            connection.request("POST", f"{self._path}/{verb}", data, headers)
            response = connection.getresponse()
            reply = json.loads(response.read())
        except (OSError, http.client.HTTPException, ValueError) as error:
            raise Unreachable(error) from error
        finally:
            connection.close()
        if response.status == 200:
            return reply
        if response.status >= 500 or response.status == 429 or not isinstance(reply, dict) or "code" not in reply:
            raise Unreachable(f"The service answered {response.status}.")
        raise GuardError(reply["code"], reply.get("detail"))


_MAX_BODY_BYTES = 8 * 1024 * 1024
_RUNS_LATER = (inspect.iscoroutinefunction, inspect.isgeneratorfunction, inspect.isasyncgenfunction)


def _outcome(status, code, message):
    return {"status": status, "code": code, "message": json.dumps({"error": code, "message": message})}
