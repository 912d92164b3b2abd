import { fold } from "../words.js";
import { isRegion } from "./regions.js";
import { CONJUNCTIONS, FILLER, MAYBE_WEATHER, OTHER_TIMES, PREPOSITIONS, WEATHER } from "./vocabulary.js";

/** A city as the user wrote it. */
export interface Mention {
  readonly city: string;
  /** The cities that it lists if it is not one itself: "Valencia, Carabobo" and "Paris, Lyon" look alike. */
  readonly orList?: readonly string[];
}

export interface Question {
  /** `bare` is nothing but names and small words, as in "and in Lyon?". */
  readonly kind: "weather" | "bare" | "other";
  readonly mentions: readonly Mention[];
  /** It asks about a time other than the present. */
  readonly otherTime: boolean;
}

interface Word {
  readonly text: string;
  readonly key: string;
  /** It has a capital that its writer chose. */
  readonly capital: boolean;
}

/** Words in a row that may be a name. */
interface Name {
  text: string;
  /** What ties it to the name before it. */
  readonly link: "comma" | "and" | undefined;
  /** How surely it is a place: 3 after "in", 2 after another preposition or with a capital, else 1. */
  readonly rank: number;
}

const TOKEN = /\b(?:st|ft|mt)\.|[\p{L}\p{N}][\p{L}\p{M}\p{N}'’-]*(?:\.\p{L}\b)*|[,&+/;:()]/giu;
const SENTENCE_END = /[?!\n]|(?<!\b(?:st|ft|mt|vs|\p{L}))\.(?=\s|$)/iu;
const REGIONS_THAT_ARE_CITIES = /^(new york|washington|quebec|victoria|singapore|luxembourg|monaco|la)$/;

export function readQuestion(text: string): Question {
  const sentences = text.normalize("NFC").split(SENTENCE_END).map(wordsOf);
  const words = sentences.flat();
  const asking = sentences.filter(isAboutWeather);
  // "I live in Lyon. Is it raining in Oslo?" asks about Oslo, and "I am in Lyon. Is it raining?" about Lyon.
  const near = surest(asking.flatMap(namesIn));
  const anywhere = sentences.flatMap(namesIn);
  const following = sentences.filter(
    (one) => /^(and|what about|how about)\b/.test(keysOf(one)) && !asking.includes(one),
  );
  const names = near.length > 0 ? [...near, ...surest(following.flatMap(namesIn))] : surest(anywhere);
  const bare = names.length > 0 && names.length === anywhere.length && sentences.every(isBare);
  return {
    kind: asking.length > 0 ? "weather" : bare ? "bare" : "other",
    mentions: mentionsOf(names),
    otherTime: words.some(({ key }) => OTHER_TIMES.has(key)),
  };
}

function wordsOf(sentence: string): Word[] {
  const texts = (sentence.match(TOKEN) ?? []).map((text) => text.replace(/['’-]+$/, ""));
  // Capitals say nothing in a sentence where every word has one.
  const mixed = texts.some((text) => /^\p{Ll}/u.test(text));
  return texts.map((text, at) => ({ text, key: fold(text), capital: mixed && at > 0 && /^\p{Lu}/u.test(text) }));
}

function keysOf(words: readonly Word[]): string {
  return words.map(({ key }) => key).join(" ");
}

function isAboutWeather(words: readonly Word[]): boolean {
  if (/\b(how is|hows) it (looking )?in\b/.test(keysOf(words))) return true;
  if (/^(whats|what is) .+ like (today|now|right now|at the moment)$/.test(keysOf(words))) return true;
  return words.some(({ key, capital }, at) => {
    if (WEATHER.has(key)) return true;
    if (!MAYBE_WEATHER.has(key) || capital || words[at - 1]?.key === "in") return false;
    if (key === "like") return /\bit (look |looking |feel )?like\b/.test(keysOf(words));
    const next = words[at + 1];
    return next === undefined || next.text === "," || isOrdinary(next.key);
  });
}

function isBare(words: readonly Word[]): boolean {
  const rest = keysOf(words).replace(/^((and|ok|okay|now|thanks|,) )*((what|how) about |compare )?((in|for) )?/, "");
  const small = rest.split(" ").filter((key) => isOrdinary(key) && !CONJUNCTIONS.has(key));
  return small.every((key) => /^(the|in|please|now|today|too|thanks|nice|city)$/.test(key) || OTHER_TIMES.has(key));
}

function isOrdinary(key: string): boolean {
  return [FILLER, WEATHER, MAYBE_WEATHER, OTHER_TIMES, PREPOSITIONS, CONJUNCTIONS].some((set) => set.has(key));
}

/** Whether the word at `at` belongs to a name. An ordinary word does only by its capital or its neighbours. */
function inName(words: readonly Word[], at: number): boolean {
  const [before, word, after] = [words[at - 1], words[at], words[at + 1]];
  if (!word || !/^\p{L}/u.test(word.text)) return false;
  const { key, text, capital } = word;
  const isName = (other: Word | undefined): boolean =>
    /^\p{L}/u.test(other?.key ?? "") && !isOrdinary(other?.key ?? "");
  if (!isOrdinary(key)) {
    // In "in Oslo nowadays" the capitals show where the name ends, and in "Grab the forecast" the verb is no name.
    if (text === "central" && after?.capital) return false;
    if (before?.capital && before.key.length > 3 && isName(before) && !capital)
      return words.slice(at + 1, at + 3).some((next) => next.capital);
    return at > 0 || !/^(a|an|the|me|us|some)$/.test(after?.key ?? "");
  }
  // "Portland, OR", "Cold Lake", "Nice", "salt lake city", "Port of Spain".
  if (before?.text === "," && /^[A-Z]{2}$/.test(text) && isRegion(key)) return true;
  if (capital && /^\p{Lu}\p{Ll}{2}/u.test(text) && (FILLER.has(key) || MAYBE_WEATHER.has(key)))
    return !/^(now|today|please)$/.test(key);
  if (key === "city" || key === "town") return isName(before);
  if (key === "the") return after?.key === "hague";
  if (key === "nice") return before?.key === "in" && after === undefined;
  return /^(of|on|am|do)$/.test(key) && isName(before) && isName(after) && before?.capital === after?.capital;
}

function namesIn(words: readonly Word[]): Name[] {
  const names: Name[] = [];
  let gap: string[] = [];
  for (const [at, word] of words.entries()) {
    const before = names.at(-1);
    if (!inName(words, at)) {
      if (word.key !== "the") gap.push(word.key);
      continue;
    }
    // "Oslo's weather", but "St. John's".
    const text = WEATHER.has(words[at + 1]?.key ?? "") ? word.text.replace(/['’]s$/, "") : word.text;
    const tie = gap.at(-1) ?? "";
    const own = tie === "in" ? 3 : PREPOSITIONS.has(tie) || /^\p{Lu}/u.test(text) ? 2 : 1;
    if (before && inName(words, at - 1)) before.text += ` ${text}`;
    // "Paris in France" names one place, and so does "in Oslo in French".
    else if (before && gap.join() === "in" && isRegion(text)) names.push({ text, link: "comma", rank: before.rank });
    else if (before?.rank === 3 && gap.join() === "in") names.push({ text, link: undefined, rank: 0 });
    else if (before && gap.length > 0 && gap.every((key) => /^[,;(]$/.test(key) || CONJUNCTIONS.has(key))) {
      const link = gap.every((key) => /^[,(]$/.test(key)) ? "comma" : "and";
      // In "in Oslo, mate" the comma does not begin a list.
      const aside = link === "comma" && /^\p{Lu}/u.test(before.text) && own === 1 && !isRegion(text);
      names.push({ text, link, rank: aside ? own : Math.max(before.rank, own) });
    } else names.push({ text, link: undefined, rank: own });
    gap = [];
  }
  return names;
}

function surest(names: readonly Name[]): Name[] {
  const best = Math.max(...names.map(({ rank }) => rank));
  return names.filter(({ rank }) => rank === best);
}

/** Tells "Paris, Texas" from "Paris, Lyon and Oslo". */
function mentionsOf(names: readonly Name[]): Mention[] {
  const mentions: Mention[] = [];
  const isList = names.some(({ link }) => link === "and");
  for (const { text, link } of names) {
    const last = link === "comma" ? mentions.at(-1) : undefined;
    const region = isRegion(text);
    if (!last || !(region || !isList) || last.city.length + text.length > 78) {
      mentions.push({ city: text });
      continue;
    }
    const list = last.orList ?? [last.city];
    const surely = region && !REGIONS_THAT_ARE_CITIES.test(fold(text));
    const orList = surely ? [...list.slice(0, -1), `${list.at(-1)}, ${text}`] : [...list, text];
    mentions.splice(-1, 1, { city: `${last.city}, ${text}`, ...(orList.length > 1 && { orList }) });
  }
  return mentions.filter(({ city }, at) => mentions.findIndex((other) => fold(other.city) === fold(city)) === at);
}
