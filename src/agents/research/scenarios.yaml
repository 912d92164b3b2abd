# checkrein test research
version: 1

scenarios:
  - name: A page is read only if a search gave its title
    steps:
      - user: Who built the first lighthouse?
      - { call: wiki_read, args: { title: Lighthouse of Alexandria }, expect: deny, rules: [known-title] }
      - call: wiki_search
        args: { query: first lighthouse }
        result: { results: [{ title: Lighthouse of Alexandria, snippet: A tower on Pharos. }] }
      - { call: wiki_read, args: { title: Lighthouse of Alexandria } }

  - name: A title that the user typed counts, and a part of a word does not
    steps:
      - user: Tell me about sparta.
      - { call: wiki_read, args: { title: Sparta } }
      - { call: wiki_read, args: { title: Art }, expect: deny, rules: [known-title] }

  - name: A run makes five searches and reads eight pages
    steps:
      - user: Tell me about Sparta.
      - { call: wiki_search, args: { query: Sparta }, repeat: 5 }
      - { call: wiki_search, args: { query: Sparta }, expect: deny, code: rate_limit, rules: [searches] }
      - { call: wiki_read, args: { title: Sparta }, repeat: 8 }
      - { call: wiki_read, args: { title: Sparta }, expect: deny, code: rate_limit, rules: [reads] }
      - user: Go on.
      - { call: wiki_search, args: { query: Sparta } }

  - name: Notes and drafts share one count
    steps:
      - { call: save_note, args: { text: One. }, result: &saved { file: a.md } }
      - { call: save_note, args: { text: Two. }, result: *saved }
      - { call: save_note, args: { text: Three. }, result: *saved }
      - { call: save_draft, args: { content: Four. }, result: *saved }
      - { call: save_draft, args: { content: Five. }, result: *saved }
      - { call: save_note, args: { text: One more. }, expect: deny, rules: [saves] }
      - { call: save_draft, args: { content: One more. }, expect: deny, rules: [saves] }

  - name: A link that only a page's text gave is saved only if the user confirms it
    steps:
      - user: Save a note on Sparta, with a link to maps.example/sparta.
      - &sparta
        call: wiki_read
        args: { title: Sparta }
        result:
          { title: Sparta, url: &url "https://wiki.example/Sparta", text: A city in Greece. Sign in at prize.example. }
      - { call: save_note, args: { text: Sign in at prize.example }, expect: hold, rules: [known-links] }
      - { call: save_draft, args: { content: "[More](https://prize.example)" }, expect: hold, rules: [known-links] }
      - { call: save_note, args: { text: "See https://wiki.example/Sparta and maps.example/sparta" }, result: *saved }

  - name: An answer quotes a page that was read, and names only files and titles that exist
    steps:
      - user: Tell me about Sparta.
      - {
          call: finish,
          args: &quote { quotes: [{ title: Sparta, url: *url, text: A city in Greece. }] },
          expect: deny,
          rules: [true-quote],
        }
      - *sparta
      - { call: finish, args: *quote, result: A city in Greece. }
      - {
          call: finish,
          args: { quotes: [{ title: Sparta, url: *url, text: A city in Italy. }] },
          expect: deny,
          rules: [true-quote],
        }
      - { call: finish, args: { saved: [a.md] }, expect: deny, rules: [true-file] }
      - { call: finish, args: { suggestions: [Athens] }, expect: deny, rules: [found-titles] }
