import { sha256 } from "../core/index.js";

/** What every provider takes as a tool's name. */
const SAFE_NAME = /^[a-zA-Z_][\w-]{0,63}$/;

/** A one-to-one table between tools' names and names that providers accept. */
export class WireNames {
  private readonly wire = new Map<string, string>();
  private readonly original = new Map<string, string>();

  constructor(names: readonly string[]) {
    for (const name of names.filter((one) => SAFE_NAME.test(one))) this.add(name, name);
    for (const name of names.filter((one) => !SAFE_NAME.test(one)).sort()) this.add(name, this.free(name));
  }

  /** A name that is no tool's, as in a call that was denied, never comes out as that of a tool. */
  toWire(name: string): string {
    return this.wire.get(name) ?? this.free(name);
  }

  fromWire(name: string): string {
    return this.original.get(name) ?? name;
  }

  private add(name: string, wire: string): void {
    this.wire.set(name, wire);
    this.original.set(wire, name);
  }

  private free(name: string): string {
    const plain = name.replace(/[^\w-]/g, "_").replace(/^(?![a-zA-Z_])/, "_");
    if (plain.length <= 64 && !this.original.has(plain)) return plain;
    return firstFree(name, (digest) => `${plain.slice(0, 54)}_${digest}`, this.original);
  }
}

/** What Anthropic takes as the name of a property, also when a gateway is in front of it. */
const SAFE_KEY = /^[\w.-]{1,64}$/;
/** A JSON string, with the colon that makes it a key. One that is cut off matches to the end of the text. */
const STRING = /"([^"\\]*(?:\\.?[^"\\]*)*)(?:"(\s*:)?|$)/gs;

/** The same for the properties of one tool, at any depth. */
export class WireKeys {
  private readonly wire = new Map<string, string>();
  private readonly original = new Map<string, string>();

  /** Enters a property. A new name always ends in a digest, so that it is no other key that the arguments may hold. */
  add(key: string): string {
    if (SAFE_KEY.test(key)) return key;
    const plain = key.replace(/[^\w.-]+/g, "_").slice(0, 54);
    const wire = this.wire.get(key) ?? firstFree(key, (digest) => `${plain}_${digest}`, this.original);
    this.wire.set(key, wire);
    this.original.set(wire, key);
    return wire;
  }

  toWire(text: string): string {
    return renameKeys(text, this.wire);
  }

  fromWire(text: string): string {
    return renameKeys(text, this.original);
  }
}

/** Works on the text, not on a parsed value, so that a duplicate key or a cut still reaches the guard. */
function renameKeys(text: string, names: ReadonlyMap<string, string>): string {
  if (names.size === 0) return text;
  const spelled = new Map([...names].map(([from, to]) => [JSON.stringify(from).slice(1, -1), JSON.stringify(to)]));
  return text.replace(STRING, (whole, key, colon) => (colon && spelled.has(key) ? spelled.get(key) + colon : whole));
}

/** Gives each call of a history an id of its own. An id depends only on earlier calls, so it never changes. */
export class WireIds {
  private readonly used = new Set<string>();

  /** `offered` is echoed unless it is taken. A minted id is nine letters and digits, which Mistral insists on. */
  next(callId: string, offered: string | undefined): string {
    const id = offered && !this.used.has(offered) ? offered : firstFree(callId, (digest) => digest, this.used);
    this.used.add(id);
    return id;
  }
}

function firstFree(seed: string, spell: (digest: string) => string, taken: { has(text: string): boolean }): string {
  for (let attempt = 0; ; attempt += 1) {
    const digest = btoa(
      sha256(`${attempt} ${seed}`).replace(/../g, (byte) => String.fromCharCode(Number.parseInt(byte, 16))),
    );
    const text = spell(digest.replace(/[+/=]/g, "0").slice(0, 9));
    if (!taken.has(text)) return text;
  }
}
