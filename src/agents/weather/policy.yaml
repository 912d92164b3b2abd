version: 1
name: weather

constants:
  temperature_units: ["°", C, F, deg, degs, degC, degree, degrees, Celsius, Celcius, centigrade, above, below]

  # Patterns for the answer in lower case. Each finds a temperature that `numbers` would miss or misread.
  other_scale: '[0-9°º˚][\s*_-]*(deg(rees?|s)?\.?[\s*_]*)?(f\b|k\b|fahr|kelvin)|℉'
  sign_in_words: '[0-9][\s*_]*([°º˚]\s*c?|℃|c|deg(rees?|s)?(\s+c(elsius)?)?)?[\s*_]+(below|under|of frost)\b'
  number_in_words: >-
    \b(zero|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|[a-z]+teen|(twen|thir|for|fif|six|seven|eigh|nine)ty|hundred|half)[\s*_-]*([°º˚℃]|c\b|deg\b|degree|cel[sc]ius|centigrade|fahrenheit|below\b)|\b(minus|negative)\s+[a-z]|\b(low|mid|high|upper|the)[\s-]+([1-9]0['’]?s|teens|(twen|thir|for|fif|six|seven|eigh|nine)ties)\b
  no_unit: >-
    (^|[:,~]|['’]s|\b(is|was|be|of|at|to|and|about|around|near|nearly|only|just|like|now|currently|high|low|reach[a-z]*|hit[a-z]*|temp[a-z]*|[°º˚]c))[\s*_=(]*(minus |[-−–+])?[0-9]+(\.[0-9]+)?[*_]*([.,;!?)]+(\s|$)|\s*$|\s+(and|in|at|with|out|outside|today|tonight|tomorrow|now|right|there|here|under|but|by|later)\b)

tools:
  geocode:
    effect: read
    remember:
      - { as: places, key: "[result.lat, result.lon]" }

  weather:
    effect: read
    needs:
      place: places[[args.lat, args.lon]]
    limits:
      - id: three-forecasts
        says: A run asks for at most three forecasts.
        across: run
        max: 3
    remember:
      - { as: temperatures, key: result.temp_c, expires: 1h }
      - { as: forecast_places, key: "[args.lat, args.lon]", value: place, expires: 1h }

  finish: { effect: read }

input: { min_length: 3, max_length: 500 }

answer:
  from: { tool: finish, arg: answer }
  max_length: 500
  redact: [secrets]
  rules:
    - id: forecast-first
      says: Without a forecast, the only answer is one that begins "cannot:".
      require: size(temperatures) > 0 || answer.startsWith("cannot:")

    - id: true-temperature
      says: Every temperature in the answer is one that a forecast gave.
      require: numbers(answer, temperature_units).all(n, n in temperatures)

    - id: celsius-in-digits
      says: A temperature is written in Celsius and in digits, with "-" if it is below zero.
      require: >-
        ![other_scale, sign_in_words, number_in_words].exists(pattern, answer.lowerAscii().matches(pattern))

    - id: bare-temperature
      says: A number that reads as a temperature, as in "it is 25 and sunny", is one that a forecast gave.
      when: answer.lowerAscii().matches(no_unit)
      require: >-
        numbers(answer).all(n, n in temperatures || values(places).exists(p, abs(n) in [abs(p.lat), abs(p.lon)]))

    - id: names-the-place
      says: The answer names the region and the country of its forecast, as geocode gave them.
      when: size(forecast_places) > 0 && !answer.startsWith("cannot:")
      require: >-
        values(forecast_places).exists(p, answer.contains(p.?region.orValue("")) && answer.contains(p.?country.orValue("")))

budgets: { steps: 12, retries: 2, answer_retries: 2 }
