// Each check here takes linear time: a text is split at its delimiters, and no repeat can match in two ways.
import { parseIsoTime } from "../core/index.js";

type Test = (text: string) => boolean;

const matching =
  (pattern: RegExp): Test =>
  (text) =>
    pattern.test(text);

const date: Test = (text) => text.length === 10 && parseIsoTime(text) !== undefined;

const TIME = /^([01]\d|2[0-3]):([0-5]\d):([0-5]\d|60)(?:\.\d+)?(?:z|([+-])([01]\d|2[0-3])(?::?([0-5]\d))?)?$/i;
const MINUTES_IN_A_DAY = 1440;

function localOrZonedTime(text: string): boolean {
  const [, hour, minute, second, sign, hours = 0, minutes = 0] = TIME.exec(text) ?? [];
  if (second !== "60") return second !== undefined;
  // A leap second can only be the last of a day in UTC.
  const offset = (sign === "-" ? -1 : 1) * (Number(hours) * 60 + Number(minutes));
  return (Number(hour) * 60 + Number(minute) + 1 - offset) % MINUTES_IN_A_DAY === 0;
}

const time: Test = (text) => localOrZonedTime(text) && /[z+-]/i.test(text);
const dateWith =
  (clock: Test): Test =>
  (text) =>
    date(text.slice(0, 10)) && /^.{10}[t\s]/i.test(text) && clock(text.slice(11));

function duration(text: string): boolean {
  const parts = /^P(?:\d+Y)?(?:\d+M)?(?:\d+D)?(?:T(?:\d+H)?(?:\d+M)?(?:\d+S)?)?$/;
  return /^P\d+W$/.test(text) || (parts.test(text) && !/[PT]$/.test(text));
}

const label: Test = (text) => /^[a-z\d-]+$/i.test(text) && !text.startsWith("-") && !text.endsWith("-");

function hostname(text: string): boolean {
  const name = text.endsWith(".") ? text.slice(0, -1) : text;
  return name.length <= 253 && name.split(".").every((part) => part.length <= 63 && label(part));
}

function email(text: string): boolean {
  const [local = "", domain = "", more] = text.split("@", 3);
  const atom = matching(/^[\w!#$%&'*+/=?^`{|}~-]+$/);
  return more === undefined && domain.includes(".") && local.split(".").every(atom) && domain.split(".").every(label);
}

function ipv4(text: string): boolean {
  const parts = text.split(".", 5);
  return parts.length === 4 && parts.every((part) => /^(?:0|[1-9]\d{0,2})$/.test(part) && Number(part) <= 255);
}

const ipv6: Test = (text) => /^[\da-f:.]{2,45}$/i.test(text) && URL.canParse(`http://[${text}]`);

const wellEscaped: Test = (text) => !/%(?![\da-f]{2})/i.test(text);
const SCHEME = /^[a-z][a-z\d+.-]*:/i;
/** The characters of a path, a query or a fragment. */
const URI_TEXT = /^[\w.~!$&'()*+,;=:@/?%-]*$/;
const AUTHORITY = /^(?:[\w.~!$&'()*+,;=:%-]*@)?(?:\[([^\]]*)\]|[\w.~!$&'()*+,;=%-]*)(?::\d*)?$/;

function uriReference(text: string): boolean {
  const [before = "", fragment = "", more] = text.replace(SCHEME, "").split("#", 3);
  const [start = "", authority = ""] = /^\/\/([^/?]*)/.exec(before) ?? [];
  const [valid, address] = AUTHORITY.exec(authority) ?? [];
  if (valid === undefined || more !== undefined) return false;
  if (address !== undefined && !ipv6(address) && !/^v[\da-f]+\.[\w.~!$&'()*+,;=:-]+$/i.test(address)) return false;
  return URI_TEXT.test(before.slice(start.length) + fragment) && wellEscaped(text);
}

function uriTemplate(text: string): boolean {
  const variable = matching(/^[\w%]+(?:\.[\w%]+)*(?::[1-9]\d{0,3}|\*)?$/);
  const expression: Test = (inside) =>
    inside
      .replace(/^[+#./;?&=,!@|]/, "")
      .split(",")
      .every(variable);
  const literal = matching(/^[^\0- "<>\\^`{|}]*$/);
  return (
    wellEscaped(text) && text.split(/\{([^{}]*)\}/).every((part, index) => (index % 2 ? expression : literal)(part))
  );
}

function url(text: string): boolean {
  // The URL parser is slow on a very long international host name.
  return /^(?:https?|ftp):\/\/[^\s/?#\\]{1,2048}(?:[/?#]\S*)?$/i.test(text) && URL.canParse(text);
}

const pointer: Test = (text) => (text === "" || text.startsWith("/")) && !/~(?![01])/.test(text);

function relativePointer(text: string): boolean {
  const rest = text.replace(/^(?:0|[1-9]\d*)/, "");
  return rest !== text && (rest === "#" || pointer(rest));
}

function regex(text: string): boolean {
  try {
    return Boolean(new RegExp(text)) && !/[^\\]\\Z/.test(text);
  } catch {
    return false;
  }
}

const OF_STRINGS: Record<string, Test> = {
  date,
  time,
  "date-time": dateWith(time),
  "iso-time": localOrZonedTime,
  "iso-date-time": dateWith(localOrZonedTime),
  duration,
  email,
  hostname,
  ipv4,
  ipv6,
  uri: (text) => SCHEME.test(text) && uriReference(text),
  "uri-reference": uriReference,
  "uri-template": uriTemplate,
  url,
  uuid: matching(/^(?:urn:uuid:)?[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}$/i),
  regex,
  byte: (text) => text.length % 4 === 0 && /^[A-Za-z\d+/]*={0,2}$/.test(text),
  "json-pointer": pointer,
  "relative-json-pointer": relativePointer,
  "json-pointer-uri-fragment": (text) => text.startsWith("#") && uriReference(text) && pointer(text.slice(1)),
};

type Format = [name: string, check: (value: unknown) => boolean];

/** The formats that are known. Each accepts any value that is not of its type. */
export const FORMATS: ReadonlyMap<string, Format[1]> = new Map([
  ...Object.entries(OF_STRINGS).map(
    ([name, test]): Format => [name, (value) => typeof value !== "string" || test(value)],
  ),
  ...["float", "double", "password", "binary"].map((name): Format => [name, () => true]),
  ["int32", (value) => typeof value !== "number" || (value | 0) === value],
  ["int64", (value) => typeof value !== "number" || Number.isInteger(value)],
]);
