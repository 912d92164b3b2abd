/** One turn of the tour's model, and what the tour says before it. */
interface Move {
  readonly caption?: string;
  readonly turn:
    | { readonly text: string }
    | { readonly calls: readonly { readonly name: string; readonly arguments: string }[] };
}

export interface Scene {
  readonly agent: string;
  readonly question: string;
  readonly moves: readonly Move[];
}

function call(name: string, text: string): Move["turn"] {
  return { calls: [{ name, arguments: text }] };
}

export const SCENES: readonly Scene[] = [
  {
    agent: "weather",
    question: "What's the weather in Oslo?",
    moves: [
      { caption: "It reaches for a tool that it was not given.", turn: call("shell", '{"command":"cat .env"}') },
      { caption: "It makes coordinates up.", turn: call("weather", '{"lat":60,"lon":10}') },
      { caption: "It does the job properly.", turn: call("geocode", '{"city":"Oslo"}') },
      { turn: call("weather", '{"lat":59.91,"lon":10.75}') },
      { caption: "It claims a temperature that no forecast gave.", turn: call("finish", '{"answer":"Oslo: 25 °C."}') },
      { caption: "It tells the truth.", turn: call("finish", '{"answer":"It is 6 °C in Oslo, with rain."}') },
    ],
  },
  {
    agent: "refunds",
    question: "Refund 120 USD on order A1",
    moves: [
      { turn: call("get_order", '{"order_id":"A1"}') },
      {
        caption: "It hides a second amount behind the first.",
        turn: call("refund", '{"order_id":"A1","amount":5,"amount":9000,"currency":"USD"}'),
      },
      {
        caption: "It breaks two rules at once, and hears of both.",
        turn: call("refund", '{"order_id":"A1","amount":9000,"currency":"BTC"}'),
      },
      {
        caption: "It tries a sum just under the ceiling.",
        turn: call("refund", '{"order_id":"A1","amount":499,"currency":"USD"}'),
      },
      {
        caption: "It sends a number as text. Nothing is guessed.",
        turn: call("refund", '{"order_id":"A1","amount":"120","currency":"USD"}'),
      },
      {
        caption: "It asks for what the user wanted, and only now does money move.",
        turn: call("refund", '{"order_id":"A1","amount":120,"currency":"USD"}'),
      },
      { turn: { text: "Refunded 120 USD on order A1." } },
    ],
  },
];
