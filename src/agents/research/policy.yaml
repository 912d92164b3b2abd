version: 1
name: research

constants:
  # What may stand beside a title that the user typed, so that "Art" is not found inside "Sparta".
  edges: [" ", "\n", ",", ".", "?", "!", ":", ";", "(", ")", "'", '"', "“", "”", "’"]

tools:
  wiki_search:
    effect: read
    remember:
      - { as: found, each: result.results, key: item.title, value: "true" }
    limits:
      - id: searches
        says: A run makes at most five searches.
        across: run
        max: 5

  wiki_read:
    effect: read
    let:
      title: args.title.lowerAscii()
      typed: user_messages.map(m, " " + m.lowerAscii() + " ").filter(m, m.contains(args.title.lowerAscii()))
    rules:
      - id: known-title
        says: A page is read only if a search gave its title or the user typed it.
        require: >-
          args.title in found
          || typed.exists(m, edges.exists(a, m.contains(a + title) && edges.exists(b, m.contains(a + title + b))))
    remember:
      - { as: pages, key: result.title, value: "true" }
    limits:
      - id: reads
        says: A run reads at most eight pages.
        across: run
        max: 8

groups:
  saving:
    tools: [save_note, save_draft]
    no_effect: result.error == "not_saved"
    limits:
      - id: saves
        says: A run saves at most five notes and drafts.
        across: run
        max: 5

input: { min_length: 3, max_length: 500 }

answer:
  max_length: 4000
  redact: [secrets]
  rules:
    - id: names-a-page
      says: An answer names a page that was read, by its exact title, or begins "cannot:".
      require: answer.startsWith("cannot:") || pages.exists(title, answer.contains(title))
