version: 1
name: research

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
    # Anyone can write a page's text. Its address is made by the tool.
    trusted: [url]
    rules:
      - id: known-title
        says: A page is read only if a search gave its title or the user typed it.
        require: args.title in found || said(args.title)
    remember:
      - { as: pages, key: result.title }
    limits:
      - id: reads
        says: A run reads at most eight pages.
        across: run
        max: 8

  save_note:
    let: { saved_text: args.text }
  save_draft:
    let: { saved_text: args.content }

  # The model writes no prose. It picks passages, these rules check them, and the tool words the answer.
  finish:
    effect: read
    rules:
      - id: true-quote
        says: A quotation is word for word from a page that was read, under that page's title and address.
        require: >-
          args.quotes.all(quote, quote.title in pages && pages[quote.title].text.contains(quote.text)
          && quote.?url.orValue("") == pages[quote.title].?url.orValue(""))
      - id: true-file
        says: A file is reported only if it was saved.
        require: args.saved.all(file, file in files)
      - id: found-titles
        says: A suggested title is one that a search gave.
        require: args.suggestions.all(title, title in found)

groups:
  saving:
    tools: [save_note, save_draft]
    no_effect: result.error == "not_saved"
    rules:
      - id: known-links
        says: You confirm a saved link that you did not type and that is not the address of a page that was read.
        when: tainted
        require: known(urls(saved_text))
        otherwise: confirm
    limits:
      - id: saves
        says: A run saves at most five notes and drafts.
        across: run
        max: 5
    remember:
      - { as: files, key: result.file, value: "true" }

input: { min_length: 3, max_length: 500 }

answer:
  from: { tool: finish }
  max_length: 6000
  redact: [secrets]
