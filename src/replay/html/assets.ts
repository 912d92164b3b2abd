export const STYLE = `
:root { color-scheme: light dark; --page: #f6f6f3; --card: #fff; --sunk: #f3f3f0; --line: #e0e0da; --track: #e6e6e0;
  --ink: #1c1e21; --soft: #5b6068; --link: #1d55b4; --user: #eaf1fd;
  --allow: #17693f; --deny: #b8261f; --hold: #855400; --errored: #7a35b0; --undetermined: #256278;
  --allow-fill: #79bd97; --deny-fill: #d8433a; --hold-fill: #e9a825;
  --mono: ui-monospace, "SF Mono", "Cascadia Mono", Menlo, Consolas, "DejaVu Sans Mono", monospace }
@media (prefers-color-scheme: dark) {
  :root { --page: #121417; --card: #1b1e22; --sunk: #23272c; --line: #31363d; --track: #333941;
    --ink: #e7e9ec; --soft: #a3aab4; --link: #8fb8ff; --user: #1f2c42;
    --allow: #74d39f; --deny: #ff948b; --hold: #f0bd5c; --errored: #d3a5f7; --undetermined: #82cbe3;
    --allow-fill: #37805a; --deny-fill: #ee5f56; --hold-fill: #dda12d }
}
.allow { --tone: var(--allow); --fill: var(--allow-fill) }
.deny { --tone: var(--deny); --fill: var(--deny-fill) }
.hold { --tone: var(--hold); --fill: var(--hold-fill) }
.errored { --tone: var(--errored); --fill: var(--errored) }
.undetermined { --tone: var(--undetermined); --fill: var(--undetermined) }

* { box-sizing: border-box; margin: 0; min-width: 0 }
[hidden], .list:empty { display: none !important }
body { background: var(--page); color: var(--ink); font: 15px/1.5 system-ui, sans-serif; overflow-wrap: anywhere }
main { max-width: 1000px; margin: auto; padding: 40px 20px }
h1 { font-size: 28px; line-height: 1.2; letter-spacing: -.02em; margin: 4px 0 8px }
h1 em { font-style: normal; color: var(--link) }
h2 { font-size: 19px; margin: 36px 0 4px; scroll-margin-top: 16px }
h2 + .card { margin-top: 12px }
code, pre, dl, .id, .name, .call summary, .featured header b { font: 13px/1.5 var(--mono) }
pre { white-space: pre-wrap }
pre, .members { background: var(--sunk); border-radius: 6px; padding: 8px 10px }
summary, button { cursor: pointer }
:focus-visible { outline: 2px solid var(--link); outline-offset: 1px }
.brand, .label, .who { color: var(--soft); font-size: 11.5px; font-weight: 600; letter-spacing: .05em; text-transform: uppercase }
.hint { color: var(--soft); margin-bottom: 12px }
.card { background: var(--card); border: 1px solid var(--line); border-radius: 10px; padding: 0; list-style: none }
.badges { display: inline-flex; flex-wrap: wrap; gap: 4px 6px; align-items: center }
.badge { color: var(--tone); background: color-mix(in srgb, var(--fill) 13%, transparent); border-radius: 99px;
  font: 600 12px/1 system-ui, sans-serif; padding: 5px 9px; white-space: nowrap }
.bar { display: block; width: 100%; height: 10px; border-radius: 5px; background: var(--track) }
.bar rect { fill: var(--fill) }
.more { margin-top: 10px }
.more > summary { color: var(--soft); padding: 4px 0 }
.more .card { margin-top: 6px }

.totals { margin-top: 24px; padding: 20px }
.tiles { display: grid; grid-template-columns: repeat(auto-fit, minmax(130px, 1fr)); gap: 14px; margin-bottom: 16px }
.tiles b { display: block; font-size: 32px; line-height: 1.15; color: var(--tone, var(--ink)) }
.tiles span, .remarks, .figures span { color: var(--soft); font-size: 14px }
.totals .bar { height: 14px; border-radius: 7px }
.remarks { margin-top: 14px; padding-left: 18px }

.check { display: grid; grid-template-columns: 1fr 300px; gap: 8px 32px; align-items: center; padding: 12px 20px }
.check + .check, .conversation:not([hidden]) ~ .conversation { border-top: 1px solid var(--line) }
.check:has([aria-pressed=true]) { box-shadow: inset 3px 0 var(--link) }
.id { font-weight: 700 }
button.id { border: 0; padding: 2px 0; background: none; color: var(--link); text-align: left }
button.id:hover { text-decoration: underline }
.figures { display: flex; flex-wrap: wrap; gap: 0 8px; margin-top: 5px; font-size: 14px }
.figures b { color: var(--tone); font-weight: 600 }

.filters { display: flex; flex-wrap: wrap; gap: 8px 12px; align-items: center; margin-bottom: 12px; color: var(--soft) }
.filters input, .clear { font: inherit; color: var(--ink); background: var(--card); border: 1px solid var(--line);
  border-radius: 8px; padding: 7px 12px }
.filters input { flex: 0 1 320px }
.clear { color: var(--link); border-color: var(--link) }
.conversation > summary { display: flex; gap: 4px 12px; align-items: center; padding: 11px 20px; list-style: none }
.conversation > summary::-webkit-details-marker { display: none }
.conversation > summary::before { content: ""; flex: none; width: 7px; height: 7px; border: solid var(--soft);
  border-width: 0 2px 2px 0; rotate: -45deg }
.conversation[open] > summary::before { rotate: 45deg }
.conversation > summary:hover .name { color: var(--link) }
.name { font-weight: 700 }
.why { flex: 1; color: var(--soft); font-size: 14px; overflow: hidden; text-overflow: ellipsis; white-space: nowrap }
.steps { padding: 0 20px 20px }
.source { color: var(--soft); font-size: 13px; margin-top: 4px }
.step { display: grid; grid-template-columns: 68px 1fr; gap: 2px 8px; margin-top: 10px }
.who { padding-top: 8px }
.step > p { white-space: pre-wrap; padding: 6px 12px; border-radius: 8px; justify-self: start }
.user > p { background: var(--user) }
.fold { margin-top: 10px }
.fold > summary { color: var(--link); font-size: 14px; margin-left: 88px }
.call { border: 1px solid var(--line); border-radius: 8px; padding: 6px 12px }
.call summary { color: var(--soft); overflow: hidden; text-overflow: ellipsis; white-space: nowrap }
.call summary b { color: var(--ink) }
.call .badge { margin-right: 8px; padding-block: 2px }
.call pre, .call .members { margin: 6px 0 }
.featured { border: 1px solid var(--line); border-left: 4px solid var(--fill); border-radius: 8px; padding: 12px 14px }
.featured header { display: flex; flex-wrap: wrap; gap: 6px; justify-content: space-between; align-items: center; margin-bottom: 8px }
.featured header b { font-size: 14px; font-weight: 700 }
.label { margin: 10px 0 4px }
.reason { margin-top: 12px }
.reason + .reason { border-top: 1px solid var(--line); padding-top: 12px }
.reason .id { color: var(--tone); margin-right: 4px }
.detail { color: var(--soft) }
.condition { margin-top: 6px; color: var(--soft) }
dl { display: grid; grid-template-columns: fit-content(45%) 1fr; gap: 3px 16px }
dt { color: var(--soft) }
.recorded { margin-top: 12px }
.recorded summary { color: var(--soft); font-size: 14px }
footer { color: var(--soft); font-size: 13px; margin-top: 32px; display: grid; gap: 4px }

@media (max-width: 680px) {
  main { padding: 24px 12px }
  h1 { font-size: 23px }
  .check, .step, .reason dl { grid-template-columns: 1fr }
  .check, .totals, .conversation > summary { padding: 12px 14px }
  .steps { padding: 0 14px 14px }
  .conversation > summary { flex-wrap: wrap }
  .name { flex: 1 }
  .why { order: 1; flex-basis: 100%; padding-left: 19px }
  .filters input { flex: 1 1 100% }
  .fold > summary { margin-left: 0 }
  .who { padding-top: 0 }
  .assistant > p { padding: 0 }
  .reason dd { margin: 0 0 4px 12px }
  .members { column-gap: 10px; font-size: 12px }
}
`;

/** Only filters. The page reads whole without it. */
export const SCRIPT = `
const all = (selector) => [...document.querySelectorAll(selector)];
const [[filters], [search], [clear], [status]] = [".filters", ".filters input", ".clear", ".filters span"].map(all);
const conversations = all(".conversation");
let chosen;

function update() {
  const words = search.value.trim().toLowerCase();
  for (const one of conversations) {
    const checked = !chosen || one.dataset.checks.split(" ").includes(chosen.dataset.check);
    one.hidden = !checked || (words !== "" && !one.textContent.toLowerCase().includes(words));
  }
  const left = conversations.filter((one) => !one.hidden);
  for (const button of all("[data-check]")) button.setAttribute("aria-pressed", button === chosen);
  clear.hidden = !chosen;
  clear.textContent = chosen ? "Only " + chosen.textContent + " ×" : "";
  status.textContent = chosen || words ? left.length + " of " + conversations.length : "";
  return left;
}

for (const button of all("[data-check]")) {
  button.onclick = () => {
    chosen = chosen === button ? undefined : button;
    const [first] = update();
    if (!chosen) return;
    if (first) first.open = true;
    document.getElementById("conversations").scrollIntoView();
  };
}
clear.onclick = () => {
  chosen = undefined;
  update();
};
search.oninput = update;
filters.hidden = conversations.length < 2;
if (conversations.length > 0) conversations[0].open = true;
`;
