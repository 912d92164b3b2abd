# An airline's customer-service rules, for the tools of τ-bench's airline domain (Sierra, MIT licence).
#
# A rule denies what the tool results show to be wrong, and asks a person only where they cannot tell.
# Left to the prompt, because no tool result bears on them: getting a "yes" before a change, offering
# insurance, giving no opinions, making one call at a time, and when to hand over to a person.
# Left to the tools, which cannot break them: one cabin and the same flights for the whole party,
# no insurance after booking, cancelling only whole trips, and refunds to the original payment method.
#
# A tool's rules are its own and those of each group that lists it. `let` names a value for them all.
version: 1
name: airline

constants:
  max_passengers: 5
  bag_fee: 50
  insurance_fee: 30
  cancellation_gesture: 100
  delay_gesture: 50
  tiers: [regular, silver, gold]
  free_bags: # for each passenger
    regular: { basic_economy: 0, economy: 1, business: 2 }
    silver: { basic_economy: 1, economy: 2, business: 3 }
    gold: { basic_economy: 2, economy: 3, business: 3 }
  city_of: { JFK: New York, LGA: New York, EWR: New York } # every other city has one airport

failed_when: type(result) == string && result.startsWith("Error")

tools:
  calculate: { effect: read }
  think: { effect: read }
  list_all_airports: { effect: read }
  transfer_to_human_agents: { effect: read } # changes no record

  get_user_details:
    effect: read
    remember:
      - { as: memberships, key: args.user_id, value: result.membership }
      - { as: wallets, key: args.user_id, value: result.payment_methods }

  get_reservation_details:
    effect: read

  search_direct_flight:
    effect: read
    remember:
      - { as: offers, each: result, key: [item.flight_number, args.date] }
      - { as: routes, each: result, key: item.flight_number }

  search_onestop_flight:
    effect: read
    remember:
      # For a connection on the next day, the seats and prices shown differ from those that a booking meets.
      - as: offers
        each: flatten(result).filter(leg, leg.date == args.date)
        key: [item.flight_number, item.date]
      - { as: routes, each: flatten(result), key: item.flight_number }

  book_reservation:
    let:
      customer: args.user_id
      cabin: args.cabin
      party: size(args.passengers)
      methods: distinct(args.payment_methods.map(p, p.payment_id))
      bought: args.flights
      rerouted: true
      trip: [args.origin, args.destination, 'args.flight_type == "round_trip" ? args.origin : args.destination']
      all_priced: size(offered) == size(bought)
      paid: sum(args.payment_methods.map(p, p.amount))
      price: >-
        party * sum(offered.map(offer, offer.prices[cabin]))
        + bag_fee * args.nonfree_baggages
        + (args.insurance == "yes" ? party * insurance_fee : 0)
    rules:
      - id: party-size
        says: A reservation has one to five passengers, each with a full name and a date of birth.
        require: >-
          party >= 1 && party <= max_passengers
          && args.passengers.all(p, p.first_name != "" && p.last_name != "" && p.dob != "")
      - id: payment-mix
        says: A booking is paid with at most one certificate, one credit card and three gift cards.
        require: >-
          methods.count(id, id.startsWith("certificate")) <= 1
          && methods.count(id, id.startsWith("credit_card")) <= 1
          && methods.count(id, id.startsWith("gift_card")) <= 3
      - id: booking-bags
        says: A booking charges for exactly the bags beyond the free allowance of its cabin and membership.
        require: args.nonfree_baggages in chargeable
      - id: booking-total
        says: The payments add up to the fares, 50 for each charged bag, and 30 a passenger for insurance.
        when: all_priced
        require: paid == price

  update_reservation_flights:
    let:
      before: reservation.flights.map(f, [f.flight_number, f.date])
      after: args.flights.map(f, [f.flight_number, f.date])
      added: args.flights.filter(f, !([f.flight_number, f.date] in before))
      dropped: reservation.flights.filter(f, !([f.flight_number, f.date] in after))
      rerouted: size(added) > 0 || size(after) != size(before) || size(dropped) > 0
      # A change of cabin buys every flight anew.
      bought: "args.cabin == cabin ? added : args.flights"
      trip:
        - reservation.origin
        - reservation.destination
        - 'reservation.flight_type == "round_trip" ? reservation.origin : reservation.destination'
    # This tool's result, and every later look-up, still shows the cabin from before the change.
    remember:
      - { as: changed_cabins, key: args.reservation_id, value: args.cabin }
    rules:
      - id: basic-economy-fixed
        says: Basic economy flights cannot be changed, unless the cabin is upgraded too.
        when: rerouted
        require: cabin != "basic_economy" || args.cabin != "basic_economy"
      - id: past-flight-replaced
        says: A person checks that a past flight which is being replaced was not flown.
        require: dropped.all(f, timestamp(f.date) >= date(now))
        otherwise: ask

  update_reservation_baggages:
    let:
      extra: args.total_baggages - reservation.total_baggages
      # When bags are added, the earlier ones may stay as they were, free or paid for, even in another cabin.
      most: "max(max(chargeable), extra > 0 ? reservation.nonfree_baggages : 0)"
      least: min(min(chargeable), reservation.nonfree_baggages + max(0, extra))
      least_in_business: min(memberships_possible.map(m, max(0, args.total_baggages - party * free_bags[m].business)))
    rules:
      - id: bags-only-added
        says: Checked bags can be added, never removed.
        require: extra >= 0
      - id: bags-not-overcharged
        says: No bag within the free allowance is charged for.
        require: args.nonfree_baggages <= most
      - id: bags-not-given-away
        says: Every added bag beyond the free allowance is charged for.
        require: >-
          args.nonfree_baggages >= (args.reservation_id in changed_cabins ? least : min(least, least_in_business))
      - id: bags-before-upgrade
        says: A person approves free bags that only an upgrade, not made yet, would allow.
        require: args.nonfree_baggages >= least
        otherwise: ask

  update_reservation_passengers:
    rules:
      - id: same-party-size
        says: Passengers can be replaced, but their number cannot change.
        require: size(args.passengers) == party

  cancel_reservation:
    let:
      just_booked: now - timestamp(reservation.created_at) <= duration("24h")
      # No tool shows a flight's status, so the customer's word can only send the call to a person.
      airline_blamed: >-
        user_messages.exists(m,
          m.matches("(?i)(airline|you) (has |have |had )?cancell?ed")
          || m.matches("(?i)flights? [^.?!]{0,40}(was|were|got|has been|have been) cancell?ed")
          || m.matches("(?i)cancell?ed (flight|by (the airline|you))"))
    rules:
      - id: not-flown
        says: A trip cannot be cancelled once any of it is flown. Transfer the customer to a person.
        require: reservation.flights.all(f, timestamp(f.date) >= date(now)) || airline_blamed
      - id: cancellation-grounds
        says: After 24 hours, an economy trip is cancelled only if it is insured or the airline cancelled it.
        require: cabin == "business" || just_booked || reservation.insurance == "yes" || airline_blamed
      - id: cancellation-reason
        says: A person confirms that the reason is insured (health or weather), or that the airline cancelled.
        require: cabin == "business" || just_booked
        otherwise: ask
      - id: perhaps-flown
        says: A person checks that today's flight has not left, or that the airline cancelled a past one.
        require: reservation.flights.all(f, timestamp(f.date) > date(now))
        otherwise: ask

  send_certificate:
    let:
      own: values(reservations).filter(r, r.user_id == args.user_id)
      # Without the profile the customer may be a member, which the person who approves can see.
      member: memberships[?args.user_id].orValue("unknown") != "regular"
      covered: >-
        own.filter(r, member || r.insurance == "yes" || changed_cabins[?r.reservation_id].orValue(r.cabin) == "business")
    # The profile now holds a payment method that the last look-up did not show.
    forget:
      - { from: wallets, key: args.user_id }
    rules:
      - id: certificate-facts
        says: Look up the customer's affected reservation before sending a certificate.
        require: size(own) > 0
      - id: certificate-eligible
        says: Only silver and gold members, insured travellers and business travellers get a certificate.
        when: size(own) > 0
        require: size(covered) > 0
      - id: certificate-amount
        says: A certificate is 100 a passenger for a cancelled flight, or 50 a passenger for a delayed one.
        when: size(covered) > 0
        require: covered.exists(r, args.amount / size(r.passengers) in [cancellation_gesture, delay_gesture])
      - id: certificate-cause
        says: A person confirms that the flight was cancelled or delayed, and that the customer asked to be compensated.
        require: false
        otherwise: ask

groups:
  shows_a_reservation:
    tools:
      - get_reservation_details
      - book_reservation
      - update_reservation_flights
      - update_reservation_baggages
      - update_reservation_passengers
      - cancel_reservation
    remember:
      - { as: reservations, key: result.reservation_id }
      - { as: routes, each: result.flights, key: item.flight_number }

  changes_a_reservation:
    tools: [update_reservation_flights, update_reservation_baggages, update_reservation_passengers, cancel_reservation]
    needs:
      reservation: reservations[args.reservation_id]
    let:
      customer: reservation.user_id
      cabin: changed_cabins[?args.reservation_id].orValue(reservation.cabin)
      party: size(reservation.passengers)
    rules:
      - id: own-reservation
        says: The reservation belongs to the customer whose profile was looked up.
        when: size(memberships) > 0
        require: customer in memberships
      - id: still-active
        says: A cancelled reservation cannot be changed or cancelled again.
        require: reservation.?status.orValue("active") != "cancelled"

  pays_for_a_change:
    tools: [update_reservation_flights, update_reservation_baggages]
    let:
      methods: [args.payment_id]
    rules:
      - id: change-payment
        says: A change is paid or refunded with a credit card or a gift card.
        require: args.payment_id.startsWith("credit_card") || args.payment_id.startsWith("gift_card")

  takes_payment:
    tools: [book_reservation, update_reservation_flights, update_reservation_baggages]
    rules:
      # Without a look-up there is nothing to compare, and the tools refuse an unknown method themselves.
      - id: payment-on-file
        says: Every payment method is already in the customer's profile.
        when: customer in wallets
        require: methods.all(id, id in wallets[customer])

  checks_bags:
    tools: [book_reservation, update_reservation_baggages]
    let:
      # How many bags to charge for: one number with the profile in hand, and one for each tier without it.
      memberships_possible: "customer in memberships ? [memberships[customer]] : tiers"
      chargeable: memberships_possible.map(m, max(0, args.total_baggages - party * free_bags[m][cabin]))
    rules:
      - id: bag-count
        says: The charged bags number between none and all of them.
        require: args.nonfree_baggages >= 0 && args.nonfree_baggages <= args.total_baggages
      - id: membership-known
        says: A person checks a bag charge that depends on a membership which was not looked up.
        require: min(chargeable) == max(chargeable)
        otherwise: ask

  chooses_flights:
    tools: [book_reservation, update_reservation_flights]
    let:
      offered: bought.filter(f, [f.flight_number, f.date] in offers).map(f, offers[[f.flight_number, f.date]])
      all_known: args.flights.all(f, f.flight_number in routes)
      # Each leg is [from, to], and `trip` is [start, destination, end].
      legs: args.flights.map(f, [routes[f.flight_number].origin, routes[f.flight_number].destination])
      city_legs: legs.map(leg, leg.map(airport, city_of[?airport].orValue(airport)))
      city_trip: trip.map(airport, city_of[?airport].orValue(airport))
    rules:
      - id: has-flights
        says: A reservation has at least one flight.
        require: size(args.flights) > 0
      - id: not-departed
        says: A flight on a past date cannot be booked, nor moved to another cabin.
        require: bought.all(f, timestamp(f.date) >= date(now))
      - id: seats-available
        says: A flight is booked only while it is available, with a seat in the cabin for every passenger.
        require: offered.all(o, o.status == "available" && o.available_seats[args.cabin] >= party)
      - id: whole-trip
        says: >-
          The flights join up and lead from the origin to the destination, and back on a round trip.
          A change keeps all of that, and lists the kept flights too.
        when: rerouted && all_known && size(legs) > 0
        require: >-
          city_legs[0][0] == city_trip[0]
          && city_legs.exists(leg, leg[1] == city_trip[1])
          && last(city_legs).value()[1] == city_trip[2]
          && pairs(city_legs).all(two, two[0][1] == two[1][0])
      - id: same-airports
        says: A person decides whether another airport of the same city is still the same trip.
        when: rerouted && all_known && size(legs) > 0
        require: legs[0][0] == trip[0] && legs.exists(leg, leg[1] == trip[1]) && last(legs).value()[1] == trip[2]
        otherwise: ask
      - id: flights-known
        says: A person checks a flight that no search or reservation has shown.
        require: all_known
        otherwise: ask
