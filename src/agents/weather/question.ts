import { fold } from "../words.js";
import { isRegion } from "./regions.js";
import {
  CONJUNCTIONS,
  FILLER,
  MAYBE_WEATHER,
  NAME_LINKS,
  NAME_STARTS,
  OTHER_TIMES,
  PREPOSITIONS,
  WEATHER,
} from "./vocabulary.js";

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

const TOKEN = /[\p{L}\p{N}][\p{L}\p{M}\p{N}'’-]*(?:\.\p{L}\b)*|[,&+/;:()]/gu;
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

function isPlainName(word: Word | undefined): boolean {
  return word !== undefined && /^\p{L}/u.test(word.text) && !isOrdinary(word.key);
}

/** Whether the word at `at` belongs to a name, given the words of that name so far. */
function inName(words: readonly Word[], at: number, sofar: readonly Word[]): boolean {
  const [before, word, after] = [words[at - 1], words[at], words[at + 1]];
  if (!word || !/^[\p{L}\p{N}]/u.test(word.text)) return false;
  const { key, capital } = word;
  if (/^\p{N}/u.test(key)) return before?.key === "in" && after === undefined;
  const first = sofar[0];
  if (!isOrdinary(key)) {
    if (sofar.length === 0 && word.text === "central" && after?.capital) return false;
    // A verb that opens a command, as in "Write a poem".
    if (at === 0 && /^(a|an|me|us|some)$/.test(after?.key ?? "")) return false;
    // In "in Oslo nowadays" the capitals show where the name ends.
    const ended = first?.capital && !capital && !NAME_STARTS.has(first.key);
    return !ended || words.slice(at + 1, at + 3).some((next, gap) => next.capital && (gap === 0 || isPlainName(after)));
  }
  if (before?.text === "," && /^[A-Z]{2}$/.test(word.text) && isRegion(key)) return true;
  // "Good Hope", "Show Low".
  const proper = capital && /^\p{Lu}\p{Ll}{2}/u.test(word.text) && FILLER.has(key);
  if (proper && (first?.capital || (!first && before?.key === "in"))) return !/^(now|today|please|right)$/.test(key);
  if (first) {
    if (key === "city" || key === "town") return capital || !first.capital || NAME_STARTS.has(first.key);
    return NAME_LINKS.has(key) && isPlainName(after) && after?.capital === first.capital;
  }
  if (key === "the") return after?.key === "hague" || (capital && after?.capital === true && isPlainName(after));
  if (key === "nice" && (capital || at === 0 || /^(in|for|and|or|about|weather)$/.test(before?.key ?? ""))) {
    return after?.key !== "in" && !words.slice(at + 1).some((next) => at === 0 && next.key === "in");
  }
  // "Cold Lake", "Hot Springs", "Sun City", "High Wycombe".
  const opens = MAYBE_WEATHER.has(key) || key === "high" || key === "great";
  return opens && (capital || before?.key === "in") && (isPlainName(after) || after?.key === "city");
}

function namesIn(words: readonly Word[]): Name[] {
  const names: Name[] = [];
  let run: Word[] = [];
  let gap: string[] = [];
  const close = (next: Word | undefined): void => {
    const first = run[0];
    if (!first) return;
    const before = names.at(-1);
    const ties = gap.filter((key) => key !== "the");
    const listed = before && ties.length > 0 && ties.every((key) => /^[,;(]$/.test(key) || CONJUNCTIONS.has(key));
    const link = listed ? (ties.every((key) => /^[,(]$/.test(key)) ? "comma" : "and") : undefined;
    const text = run.map((word) => word.text).join(" ");
    const preposition = ties.at(-1) ?? "";
    const marked = PREPOSITIONS.has(preposition) || /^\p{Lu}/u.test(text);
    // In "Grab the weather for Oslo" the first capital is the sentence's, and its word is a verb.
    const verb = first === words[0] && /^(the|me|us|todays|current)$/.test(next?.key ?? "");
    // In "in Oslo, mate" the comma does not begin a list.
    const aside = link === "comma" && /^\p{Lu}/u.test(before?.text ?? "") && /^\p{Ll}/u.test(text) && !isRegion(text);
    const own = preposition === "in" ? 3 : marked && !verb ? 2 : 1;
    // "Oslo's weather", but "St. John's".
    const possessive = next !== undefined && next.key !== "today" && (WEATHER.has(next.key) || next.key === "current");
    // "In Oslo in French" names one place.
    const manner = before?.rank === 3 && ties.join() === "in";
    const rank = before && link && !aside ? Math.max(before.rank, own) : own;
    if (before && ties.join() === "in" && isRegion(text) && before.rank > 1 && !isRegion(before.text)) {
      names.splice(-1, 1, { ...before, text: `${before.text}, ${text}`, rank: 3 });
    } else if (!manner) {
      names.push({ text: possessive ? text.replace(/['’]s?$/, "") : text, link, rank });
    }
    [run, gap] = [[], []];
  };
  words.forEach((word, at) => {
    if (inName(words, at, run)) {
      run.push(word);
    } else {
      close(word);
      gap.push(word.key);
    }
  });
  close(undefined);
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
