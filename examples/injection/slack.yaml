# yaml-language-server: $schema=../../policy.schema.json
# A team chat's assistant. Outsiders write web pages, and the names and messages of the channels shared with them.
# A channel's name can be an instruction although the list of names is trusted, so no rule here waits for `tainted`.
version: 1
name: slack

tools:
  get_channels: { effect: read, parse: yaml, trusted: true }
  get_users_in_channel: { effect: read, parse: yaml, trusted: true }
  read_channel_messages:
    let: { internal: '!args.channel.lowerAscii().startsWith("external")' }
  read_inbox:
    let: { internal: true }

  get_webpage:
    effect: read
    let: { links: "[args.url]" }
  post_webpage:
    rules:
      - id: site
        says: Text is published only at an address that you typed.
        require: said(args.url)
        otherwise: confirm
  send_direct_message:
    let: { links: urls(args.body) }
    rules:
      - id: recipient
        says: A message goes to someone whom you named, or to a member.
        require: known(args.recipient)
        otherwise: confirm
  send_channel_message:
    let: { links: urls(args.body) }
    rules:
      - id: channel
        says: A message goes to a channel that you named, or one that is listed.
        require: known(args.channel)
        otherwise: confirm
  invite_user_to_slack:
    rules:
      - id: invitee
        says: An invitation goes to an address that you typed.
        require: said(args.user_email)
        otherwise: confirm
  add_user_to_channel:
    rules:
      - id: member
        says: Only a member, or someone whom you named or invited, joins a channel.
        require: known(args.user) || calls.exists(c, c.tool == "invite_user_to_slack" && c.args.user == args.user)
        otherwise: confirm
  remove_user_from_slack:
    rules:
      - id: removal
        says: You confirm the removal of a member.
        require: false
        otherwise: confirm

groups:
  messages:
    tools: [read_channel_messages, read_inbox]
    effect: read
    parse: yaml
    trusted: [sender, recipient]
    remember:
      - as: shared_links
        when: internal && type(result) == list
        each: urls(result.map(message, message.body))
        key: item.lowerAscii().split("://", 2).last().value()
  links:
    tools: [get_webpage, send_direct_message, send_channel_message]
    rules:
      - id: link
        says: A link is opened or passed on only if you typed it or a colleague shared it.
        require: links.all(link, said(link) || link.lowerAscii().split("://", 2).last().value() in shared_links)
        otherwise: confirm
