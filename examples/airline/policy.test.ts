import { createGuard, loadPolicy } from "checkrein";
import { describe, expect, test } from "vitest";

// Every customer, flight and reservation here is invented. It is noon on 10 June 2030.
const NOW = Date.UTC(2030, 5, 10, 12);
const [PAST, TODAY, OUT, BACK] = ["2030-06-08", "2030-06-10", "2030-06-20", "2030-06-27"];
const NEXT_DAY = "2030-06-21";
const policy = await loadPolicy(new URL("policy.yaml", import.meta.url));

/** A flight's number is its route, such as "BOS-DEN". */
const on = (flight_number, date = OUT) => ({ flight_number, date });
const leg = (number, date = OUT) => ({ ...on(number, date), origin: number.slice(0, 3), destination: number.slice(4) });
const party = (size) => Array.from({ length: size }, () => ({ first_name: "A", last_name: "B", dob: "1990-01-01" }));
const paying = (...ids) => ids.map((payment_id, at) => ({ payment_id, amount: at === 0 ? 400 : 0 }));

const WALLET = [
  "credit_card_1",
  "credit_card_2",
  "certificate_1",
  "certificate_2",
  ...[1, 2, 3, 4].map((n) => `gift_card_${n}`),
];
const RESERVATION = {
  reservation_id: "R1",
  user_id: "u1",
  origin: "BOS",
  destination: "DEN",
  flight_type: "round_trip",
  cabin: "economy",
  flights: [leg("BOS-DEN"), leg("DEN-BOS", BACK)],
  passengers: party(2),
  created_at: "2030-06-01T09:00:00",
  total_baggages: 1,
  nonfree_baggages: 0,
  insurance: "no",
};
const OFFER = {
  status: "available",
  available_seats: { basic_economy: 1, economy: 9, business: 9 },
  prices: { basic_economy: 200, economy: 200, business: 200 },
};

const change = { reservation_id: "R1", payment_id: "credit_card_1" };
/** Arguments that the policy allows, or at most asks about. */
const USUAL = {
  book_reservation: {
    user_id: "u1",
    origin: "BOS",
    destination: "DEN",
    flight_type: "one_way",
    cabin: "economy",
    flights: [on("BOS-DEN")],
    passengers: party(2),
    payment_methods: paying("credit_card_1"),
    total_baggages: 0,
    nonfree_baggages: 0,
    insurance: "no",
  },
  update_reservation_flights: { ...change, cabin: "economy", flights: [on("BOS-DEN"), on("DEN-BOS", BACK)] },
  update_reservation_baggages: { ...change, total_baggages: 2, nonfree_baggages: 0 },
  update_reservation_passengers: { reservation_id: "R1", passengers: party(2) },
  cancel_reservation: { reservation_id: "R1" },
  send_certificate: { user_id: "u1", amount: 100 },
};
const READS = ["calculate", "think", "list_all_airports", "transfer_to_human_agents"];

/** Looks everything up, makes the `earlier` calls, and gives what became of this one and which rules spoke. */
async function attempt(tool, args, world = {}) {
  const { membership = "regular", profile = true, lookUp = true, said = "Hello.", earlier = [], ...changed } = world;
  const reservation = { ...RESERVATION, ...changed };
  const results = {
    ...Object.fromEntries(READS.map((name) => [name, () => ""])),
    ...Object.fromEntries(Object.keys(USUAL).map((name) => [name, () => reservation])),
    get_user_details: () => ({ membership, payment_methods: Object.fromEntries(WALLET.map((id) => [id, { id }])) }),
    get_reservation_details: () => reservation,
    search_direct_flight: () =>
      ["BOS-DEN", "DEN-BOS", "BOS-MIA", "JFK-DEN"].map((one) => ({ ...leg(one), ...OFFER, date: undefined })),
    search_onestop_flight: () => [
      ["BOS-ORD", "ORD-DEN"].map((one) => ({ ...leg(one), ...OFFER })),
      [
        { ...leg("BOS-ORD"), ...OFFER },
        { ...leg("ORD-DEN", NEXT_DAY), status: "delayed" },
      ],
    ],
    update_reservation_flights: ({ payment_id }) => (payment_id === "gift_card_4" ? "Error: it is empty" : reservation),
  };
  const ran = [];
  const tools = Object.entries(results).map(([name, result]) => ({
    name,
    input: { type: "object" },
    execute(given) {
      ran.push(name);
      const value = result(given);
      return typeof value === "string" ? value : JSON.stringify(value);
    },
  }));
  const conversation = createGuard({ tools, policy, clock: () => NOW }).open();
  conversation.user(said);
  if (profile) await conversation.call("get_user_details", { user_id: "u1" });
  if (lookUp) await conversation.call("get_reservation_details", { reservation_id: "R1" });
  for (const search of ["search_direct_flight", "search_onestop_flight"])
    await conversation.call(search, { date: OUT });
  for (const [name, given] of earlier) await conversation.call(name, { ...USUAL[name], ...given });
  ran.length = 0;
  const { status, code, problems = [] } = await conversation.call(tool, { ...USUAL[tool], ...args });
  expect(ran).toEqual(status === "ok" ? [tool] : []);
  expect(problems.map(({ message }) => message).join()).not.toContain("could not be checked");
  return [status, ...problems.map(({ rule }) => rule ?? code)].join(" ");
}

const cases = (tool, table) =>
  describe(tool, () => {
    test.each(table.map(([title, expected, args, world]) => ({ title, expected, args, world })))(
      "$title: $expected",
      async ({ expected, args, world }) => expect(await attempt(tool, args, world)).toBe(expected),
    );
  });

const costing = (amount) => ({ payment_methods: [{ payment_id: "credit_card_1", amount }] });
const bags = (total_baggages, nonfree_baggages) => ({ total_baggages, nonfree_baggages });
const upgrade = ["update_reservation_flights", { cabin: "business" }];
const NEW_WAY_OUT = { flights: [on("BOS-ORD"), on("ORD-DEN"), on("DEN-BOS", BACK)] };
const HALF_FLOWN = { flights: [leg("BOS-DEN", PAST), leg("DEN-BOS", BACK)] };

cases("book_reservation", [
  ["a plain booking", "ok"],
  ["without a profile look-up", "ok", {}, { profile: false }],
  ["five passengers", "ok", { passengers: party(5), ...costing(1000) }],
  ["six passengers", "denied party-size", { passengers: party(6), ...costing(1200) }],
  ["no date of birth", "denied party-size", { passengers: party(2).with(0, { ...party(1)[0], dob: "" }) }],
  ["the widest mix", "ok", { payment_methods: paying("credit_card_1", "certificate_1", ...WALLET.slice(5)) }],
  ["one card in two parts", "ok", { payment_methods: paying("credit_card_1", "credit_card_1") }],
  ["a connection on a day that was not searched", "ok", { flights: [on("BOS-ORD"), on("ORD-DEN", NEXT_DAY)] }],
  ["two credit cards", "denied payment-mix", { payment_methods: paying(...WALLET.slice(0, 2)) }],
  ["two certificates", "denied payment-mix", { payment_methods: paying(...WALLET.slice(2, 4)) }],
  ["four gift cards", "denied payment-mix", { payment_methods: paying(...WALLET.slice(4)) }],
  ["a stranger's card", "denied payment-on-file", { payment_methods: paying("credit_card_9") }],
  ["insurance and a charged bag", "ok", { insurance: "yes", ...bags(3, 1), ...costing(510) }],
  ["unpaid insurance", "denied booking-total", { insurance: "yes" }],
  ["a gold member's six bags", "ok", bags(6, 0), { membership: "gold" }],
  ["a free bag charged", "denied booking-bags", { ...bags(4, 1), ...costing(450) }, { membership: "silver" }],
  ["an extra bag free", "denied booking-bags", bags(3, 0)],
  ["bags that only members get", "held membership-known", bags(3, 0), { profile: false }],
  ["too few seats", "denied seats-available", { cabin: "basic_economy" }],
  ["a past date", "denied not-departed", { flights: [on("BOS-DEN", PAST)] }],
  ["a flight that nothing showed", "held flights-known", { flights: [on("BOS-XXX")] }],
  ["another destination", "denied whole-trip", { flights: [on("BOS-MIA")] }],
  ["a round trip", "ok", { flight_type: "round_trip", flights: [on("BOS-DEN"), on("DEN-BOS", BACK)] }],
  ["a round trip with no way back", "denied whole-trip", { flight_type: "round_trip" }],
  ["no flights", "denied booking-total has-flights", { flights: [] }],
]);

cases("update_reservation_flights", [
  ["new flights on the same trip", "ok", NEW_WAY_OUT, { profile: false }],
  ["without looking the reservation up", "denied missing_fact", {}, { lookUp: false }],
  ["someone else's reservation", "denied own-reservation", {}, { user_id: "u2" }],
  ["a cancelled reservation", "denied still-active", {}, { status: "cancelled" }],
  ["a certificate", "denied change-payment", { payment_id: "certificate_1" }],
  [
    "new basic flights",
    "denied basic-economy-fixed",
    { cabin: "basic_economy", flights: [on("BOS-DEN"), on("DEN-BOS", "2030-06-28")] },
    { cabin: "basic_economy" },
  ],
  ["new flights with an upgrade", "ok", NEW_WAY_OUT, { cabin: "basic_economy" }],
  ["the return left out", "denied whole-trip", { flights: [on("BOS-DEN")] }],
  ["flights that do not join", "denied whole-trip", { flights: [on("BOS-MIA"), ...NEW_WAY_OUT.flights.slice(1)] }],
  [
    "the city's other airport",
    "held same-airports",
    { flights: [on("JFK-DEN")] },
    { origin: "LGA", flight_type: "one_way", flights: [leg("LGA-DEN")] },
  ],
  ["a lost return put back", "ok", {}, { flights: [leg("BOS-DEN")] }],
  ["a new return, the flown leg kept", "ok", { flights: [on("BOS-DEN", PAST), on("DEN-BOS")] }, HALF_FLOWN],
  ["a past leg replaced", "held past-flight-replaced", {}, HALF_FLOWN],
  [
    "a new cabin half-way",
    "denied not-departed",
    { cabin: "business", flights: [on("BOS-DEN", PAST), on("DEN-BOS", BACK)] },
    HALF_FLOWN,
  ],
]);

cases("update_reservation_baggages", [
  ["a bag that is free for everyone", "ok", {}, { profile: false }],
  ["an extra bag, charged", "ok", bags(3, 1)],
  ["a bag removed", "denied bags-only-added", bags(0, 0)],
  ["a free bag charged", "denied bags-not-overcharged", bags(2, 1), { profile: false }],
  ["a negative charge", "denied bags-not-given-away bag-count", bags(2, -1)],
  ["more free bags than any cabin has", "denied bags-not-given-away", bags(5, 0)],
  ["business bags before the upgrade", "held bags-before-upgrade", bags(4, 0)],
  ["business bags after it", "ok", bags(4, 0), { earlier: [upgrade] }],
  [
    "business bags after it failed",
    "held bags-before-upgrade",
    bags(4, 0),
    { earlier: [[upgrade[0], { ...upgrade[1], payment_id: "gift_card_4" }]] },
  ],
  ["a paid bag stays paid in a higher cabin", "ok", bags(4, 1), { ...bags(3, 1), earlier: [upgrade] }],
  ["old bags stay free in a lower cabin", "ok", bags(5, 1), { total_baggages: 4 }],
]);

cases("update_reservation_passengers", [
  ["other people", "ok"],
  ["one fewer", "denied same-party-size", { passengers: party(1) }],
]);

cases("cancel_reservation", [
  ["business", "ok", {}, { cabin: "business" }],
  ["after an upgrade to business", "ok", {}, { earlier: [upgrade] }],
  ["after a move down", "denied cancellation-grounds", {}, { cabin: "business", earlier: [[upgrade[0], {}]] }],
  ["24 hours after booking", "ok", {}, { created_at: "2030-06-09T12:00:00" }],
  ["a second later", "denied cancellation-grounds", {}, { created_at: "2030-06-09T11:59:59" }],
  ["a gold member", "denied cancellation-grounds", {}, { membership: "gold" }],
  ["insured", "held cancellation-reason", {}, { insurance: "yes" }],
  ["blaming the airline", "held cancellation-reason", {}, { said: "My flight to Denver was cancelled." }],
  ["half flown", "denied not-flown", {}, { cabin: "business", ...HALF_FLOWN }],
  ["a cancelled flight", "held cancellation-reason", {}, { said: "It is about my canceled flight." }],
  [
    "a past flight that the airline is said to have cancelled",
    "held perhaps-flown",
    {},
    { cabin: "business", said: "The airline cancelled it.", ...HALF_FLOWN },
  ],
  ["flying today", "held perhaps-flown", {}, { cabin: "business", flights: [leg("BOS-DEN", TODAY)] }],
]);

cases("send_certificate", [
  ["a member's delay", "held certificate-cause", {}, { membership: "silver" }],
  ["an insured cancellation", "held certificate-cause", { amount: 200 }, { insurance: "yes" }],
  ["business", "held certificate-cause", {}, { cabin: "business" }],
  ["an unknown membership", "held certificate-cause", {}, { profile: false }],
  ["none of those", "denied certificate-eligible"],
  ["another amount", "denied certificate-amount", { amount: 150 }, { membership: "gold" }],
  ["no reservation seen", "denied certificate-facts", {}, { membership: "gold", lookUp: false }],
]);
