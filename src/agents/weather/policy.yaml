version: 1
name: weather

tools:
  geocode:
    effect: read
    rules:
      - id: asked-city
        says: A city is looked up as the user wrote it.
        require: args.city.split(",").all(part, said(part.trim()))
    remember:
      - { as: places, key: "[result.lat, result.lon]" }
      - { as: cities, key: args.city }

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
      - { as: forecasts, key: "[args.lat, args.lon]", expires: 1h }

  # The model writes no prose. It fills in fields, these rules check them, and the tool words the answer.
  finish:
    effect: read
    rules:
      - id: true-forecast
        says: A reported forecast is one that weather gave in the last hour, with its place, temperature and conditions.
        require: args.forecasts.all(forecast, forecast in values(forecasts))
      - id: missing-as-asked
        says: A city that has no forecast is named as the user wrote it.
        require: args.missing.all(one, one.city.split(",").all(part, said(part.trim())))
      - id: truly-unknown
        says: A city that was found is not called unknown.
        require: args.missing.all(one, one.error != "unknown_city" || !(one.city in cities))

input: { min_length: 3, max_length: 500 }

answer:
  from: { tool: finish }
  max_length: 2000
  redact: [secrets]

budgets: { steps: 12, retries: 2, answer_retries: 2 }
