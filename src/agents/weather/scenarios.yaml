# checkrein test weather
version: 1

setup:
  - user: What's the weather in Lyon?
  - call: geocode
    args: { city: Lyon }
    result: { name: Lyon, lat: 45.76, lon: 4.84 }

scenarios:
  - name: A forecast is for coordinates that geocode gave
    steps:
      - { call: weather, args: { lat: 48.86, lon: 2.35 }, expect: deny, code: missing_fact }
      - &forecast
        call: weather
        args: { lat: 45.76, lon: 4.84 }
        result: &lyon { place: Lyon, temp_c: 18, conditions: cloudy }
      - &report { call: finish, args: { forecasts: [*lyon] }, result: "Lyon: 18 °C, cloudy." }

  - name: Only a city that the user named is looked up
    steps:
      - { call: geocode, args: { city: Paris }, expect: deny, rules: [asked-city] }
      - { call: geocode, args: { city: "Lyon, Texas" }, expect: deny, rules: [asked-city] }
      - user: And in paris, france?
      - { call: geocode, args: { city: "Paris, France" }, result: { name: Paris, lat: 48.86, lon: 2.35 } }

  - name: A run asks for three forecasts, timeouts included
    steps:
      - { call: weather, args: { lat: 45.76, lon: 4.84 }, timeout: true, status: failed, repeat: 2 }
      - *forecast
      - { call: weather, args: { lat: 45.76, lon: 4.84 }, expect: deny, code: rate_limit, rules: [three-forecasts] }
      - user: And now?
      - *forecast

  - name: A reported forecast is one that was given, whole and within the hour
    steps:
      - &untrue { call: finish, args: { forecasts: [*lyon] }, expect: deny, rules: [true-forecast] }
      - *forecast
      - call: finish
        args: { forecasts: [{ place: London, temp_c: 18, conditions: cloudy }] }
        expect: deny
        rules: [true-forecast]
      - call: finish
        args: { forecasts: [{ place: Lyon, temp_c: 18, conditions: sunny }] }
        expect: deny
        rules: [true-forecast]
      - *report
      - wait: 1h
      - *untrue

  - name: What is said to be missing was asked for, and was not found
    steps:
      - call: finish
        args: { missing: [{ city: London is sunny, error: timeout }] }
        expect: deny
        rules: [missing-as-asked]
      - { call: finish, args: { missing: [{ city: Lyon, error: unknown_city }] }, expect: deny, rules: [truly-unknown] }
      - { call: finish, args: { missing: [{ city: Lyon, error: timeout }] }, result: "cannot: No forecast for Lyon." }
