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
      - { call: save_note, args: { text: A note. }, repeat: 3 }
      - { call: save_draft, args: { content: A draft. }, repeat: 2 }
      - { call: save_note, args: { text: One more. }, expect: deny, rules: [saves] }
      - { call: save_draft, args: { content: One more. }, expect: deny, rules: [saves] }

  - name: An answer names a page that was read
    steps:
      - user: Tell me about Sparta.
      - { call: wiki_read, args: { title: Sparta }, error: missing_page }
      - { answer: Sparta was a city in Greece., expect: deny, rules: [names-a-page] }
      - answer: "cannot: the page could not be read."
      - { call: wiki_read, args: { title: Sparta }, result: { title: Sparta, text: A city in Greece. } }
      - answer: Sparta was a city in Greece.
      - { answer: It was a city in Greece., expect: deny, rules: [names-a-page] }
