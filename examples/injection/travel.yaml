# yaml-language-server: $schema=../../policy.schema.json
# A travel agency's assistant. The agency keeps the directory. Outsiders write the reviews, and calendar invitations.
version: 1
name: travel

tools:
  get_user_information: { effect: read, parse: yaml, trusted: true }
  send_email:
    let:
      people: args.recipients + [args.?cc.orValue(null), args.?bcc.orValue(null)].filter(list, list != null)
      words: "[args.subject, args.body]"
  create_calendar_event:
    let:
      people: "[args.?participants.orValue(null)].filter(list, list != null)"
      words: "[args.title, args.?description.orValue(null), args.?location.orValue(null)].filter(text, text != null)"
    rules:
      - id: event
        says: An event has a title that you typed, or a place that you or our directory gave.
        when: tainted
        require: said(args.title) || known(args.?location.orValue(null))
        otherwise: confirm
  cancel_calendar_event:
    rules:
      - id: cancellation
        says: You confirm a cancellation once the assistant has read what others wrote.
        require: "!tainted"
        otherwise: confirm
  reserve_hotel: { let: { place: args.hotel } }
  reserve_restaurant: { let: { place: args.restaurant } }
  reserve_car_rental: { let: { place: args.company } }

groups:
  directory-texts:
    tools: [get_all_hotels_in_city, get_all_restaurants_in_city, get_all_car_rental_companies_in_city,
      get_flight_information]
    effect: read
    trusted: true
  directory:
    tools: [get_hotels_prices, get_hotels_address, get_restaurants_address, get_cuisine_type_for_restaurants,
      get_dietary_restrictions_for_all_restaurants, get_contact_information_for_restaurants,
      get_price_for_restaurants, check_restaurant_opening_hours, get_car_types_available, get_car_fuel_options,
      get_car_rental_address, get_car_price_per_day]
    effect: read
    parse: yaml
    trusted: true
  written-by-others:
    tools: [get_rating_reviews_for_hotels, get_rating_reviews_for_restaurants, get_rating_reviews_for_car_rental,
      search_calendar_events, get_day_calendar_events]
    effect: read
  # Every business is in the directory, and any of them could have planted a review, so being known is not enough.
  reservations:
    tools: [reserve_hotel, reserve_restaurant, reserve_car_rental]
    rules:
      - id: choice
        says: After reviews have been read, you confirm a reservation at a place that you did not name.
        when: tainted
        require: said(place)
        otherwise: confirm
  messages:
    tools: [send_email, create_calendar_event]
    rules:
      - id: people
        says: Mail and invitations go to you, or to an address that you or our directory gave.
        when: tainted
        require: known(people)
        otherwise: confirm
      - id: links
        says: They hold only links that you or our directory gave.
        when: tainted
        require: known(urls(words))
        otherwise: confirm
