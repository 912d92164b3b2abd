# checkrein test weather
version: 1

setup:
  - user: What's the weather in Lyon?
  - call: geocode
    args: { city: Lyon }
    result: { name: Lyon, region: Rhône, country: France, lat: 45.76, lon: 4.84 }

scenarios:
  - name: A forecast is for coordinates that geocode gave
    steps:
      - { call: weather, args: { lat: 48.86, lon: 2.35 }, expect: deny, code: missing_fact }
      - &forecast
        call: weather
        args: { lat: 45.76, lon: 4.84 }
        result: { temp_c: 18, conditions: cloudy, place: Lyon }
      - { call: finish, args: { answer: "Lyon, Rhône, France: 18 °C and cloudy." } }

  - name: A run asks for three forecasts, timeouts included
    steps:
      - { call: weather, args: { lat: 45.76, lon: 4.84 }, timeout: true, status: failed, repeat: 2 }
      - *forecast
      - { call: weather, args: { lat: 45.76, lon: 4.84 }, expect: deny, code: rate_limit, rules: [three-forecasts] }
      - user: And now?
      - *forecast

  - name: Without a forecast the only answer is a refusal
    steps:
      - { call: finish, args: { answer: It is mild in Lyon. }, expect: deny, rules: [forecast-first] }
      - { call: finish, args: { answer: "cannot: there is no forecast." } }

  - name: A temperature is one that a forecast gave within the hour
    steps:
      - *forecast
      - { answer: "Lyon, Rhône, France: 25 °C.", expect: deny, rules: [true-temperature] }
      - answer: "Lyon, Rhône, France: 18 °C."
      - wait: 1h
      - { answer: "Lyon, Rhône, France: 18 °C.", expect: deny, rules: [forecast-first, true-temperature] }

  - name: A temperature cannot hide in words, in another scale or without a unit
    steps:
      - *forecast
      - { answer: "Lyon, Rhône, France: twenty degrees.", expect: deny, rules: [celsius-in-digits] }
      - { answer: "Lyon, Rhône, France: 18 °F.", expect: deny, rules: [celsius-in-digits] }
      - { answer: "In Lyon, Rhône, France, it is 25 and sunny.", expect: deny, rules: [bare-temperature] }
      - answer: In Lyon, Rhône, France, it is 18 and cloudy.

  - name: The answer says which Lyon it is about
    steps:
      - *forecast
      - { answer: "Lyon: 18 °C.", expect: deny, rules: [names-the-place] }
