/**
 * An exact decimal. A number stands for the decimal that it prints as, so 0.1 is one tenth.
 * Digits stay in a double while they fit and move to a big integer when they do not.
 */
export class Decimal {
  static readonly zero = new Decimal(0, 0);

  /** The value is `units / 10 ** scale`. */
  private constructor(
    private readonly units: number | bigint,
    private readonly scale: number,
  ) {}

  /** From a finite number, or from the text that `toString` gives. */
  static of(value: number | string): Decimal {
    if (typeof value === "number") {
      if (Number.isSafeInteger(value)) return new Decimal(value, 0);
      const cents = Math.round(value * 100);
      if (Math.abs(cents) < 1e15 && cents / 100 === value) return new Decimal(cents, 2);
    }
    const [, whole, fraction = "", exponent = "0"] = /^(-?\d+)(?:\.(\d+))?(?:e([+-]?\d{1,3}))?$/.exec(`${value}`) ?? [];
    if (whole === undefined) throw new RangeError(`${value} is not a finite decimal number.`);
    const scale = fraction.length - Number(exponent);
    return Decimal.from(BigInt(whole + fraction) * 10n ** BigInt(Math.max(0, -scale)), Math.max(0, scale));
  }

  private static from(units: bigint, scale: number): Decimal {
    const small = Number(units);
    return new Decimal(Number.isSafeInteger(small) ? small : units, scale);
  }

  plus(other: Decimal): Decimal {
    const scale = Math.max(this.scale, other.scale);
    const sum = this.smallAt(scale) + other.smallAt(scale);
    if (Number.isSafeInteger(sum)) return new Decimal(sum, scale);
    return Decimal.from(this.bigAt(scale) + other.bigAt(scale), scale);
  }

  minus(other: Decimal): Decimal {
    return this.plus(new Decimal(-other.units, other.scale));
  }

  times(other: Decimal): Decimal {
    const scale = this.scale + other.scale;
    const product = Number(this.units) * Number(other.units);
    if (Number.isSafeInteger(product)) return new Decimal(product, scale);
    return Decimal.from(BigInt(this.units) * BigInt(other.units), scale);
  }

  /** The quotient to at least 30 significant digits, which is more than a double keeps. Throws on zero. */
  dividedBy(other: Decimal): Decimal {
    const extra = 30 + String(other.units).length + other.scale;
    const units = (BigInt(this.units) * 10n ** BigInt(extra)) / BigInt(other.units);
    return Decimal.from(units, this.scale + extra - other.scale);
  }

  /** Has the sign of this value. Throws on zero. */
  remainder(other: Decimal): Decimal {
    const scale = Math.max(this.scale, other.scale);
    return Decimal.from(this.bigAt(scale) % other.bigAt(scale), scale);
  }

  /** To `digits` places, halves away from zero. Negative digits round to tens, hundreds and so on. */
  round(digits: number): Decimal {
    if (digits >= this.scale) return this;
    const step = 10n ** BigInt(this.scale - digits);
    const half = this.units < 0 ? -step / 2n : step / 2n;
    const units = (BigInt(this.units) + half) / step;
    return digits < 0 ? Decimal.from(units * 10n ** BigInt(-digits), 0) : Decimal.from(units, digits);
  }

  /** Negative, zero or positive, as this value is below, at or above the other. */
  compare(other: Decimal): number {
    const scale = Math.max(this.scale, other.scale);
    const difference = this.smallAt(scale) - other.smallAt(scale);
    return Number.isNaN(difference) ? Number(this.bigAt(scale) - other.bigAt(scale)) : difference;
  }

  /** The nearest double. */
  toNumber(): number {
    const power = POWERS[this.scale];
    return typeof this.units === "number" && power ? this.units / power + 0 : Number(this.toString());
  }

  /** What `of` takes back: a number while a double holds every digit, and text beyond that. */
  toJSON(): number | string {
    const fits = typeof this.units === "number" && Math.abs(this.units) < 1e15 && this.scale < POWERS.length;
    return fits ? this.toNumber() : this.toString();
  }

  /** Every digit, with no exponent and no trailing zeros. */
  toString(): string {
    const digits = String(this.units < 0 ? -this.units : this.units).padStart(this.scale + 1, "0");
    const point = digits.length - this.scale;
    const fraction = digits.slice(point).replace(/0+$/, "");
    return `${this.units < 0 ? "-" : ""}${digits.slice(0, point)}${fraction && "."}${fraction}`;
  }

  /** The units at a finer scale, or NaN where a double cannot hold them. */
  private smallAt(scale: number): number {
    const units = typeof this.units === "number" ? this.units * (POWERS[scale - this.scale] ?? Number.NaN) : Number.NaN;
    return Number.isSafeInteger(units) ? units : Number.NaN;
  }

  private bigAt(scale: number): bigint {
    return BigInt(this.units) * 10n ** BigInt(scale - this.scale);
  }
}

/** The powers of ten that a double holds exactly. */
const POWERS: readonly number[] = Array.from({ length: 23 }, (_, exponent) => Number(`1e${exponent}`));
