import { fold } from "../words.js";

const SHORT_FORMS = `AL Alabama, AK Alaska, AZ Arizona, AR Arkansas, CA California, CO Colorado, CT Connecticut,
  DE Delaware, DC District of Columbia, FL Florida, GA Georgia, HI Hawaii, ID Idaho, IL Illinois, IN Indiana, IA Iowa,
  KS Kansas, KY Kentucky, LA Louisiana, ME Maine, MD Maryland, MA Massachusetts, MI Michigan, MN Minnesota,
  MS Mississippi, MO Missouri, MT Montana, NE Nebraska, NV Nevada, NH New Hampshire, NJ New Jersey, NM New Mexico,
  NY New York, NC North Carolina, ND North Dakota, OH Ohio, OK Oklahoma, OR Oregon, PA Pennsylvania, RI Rhode Island,
  SC South Carolina, SD South Dakota, TN Tennessee, TX Texas, UT Utah, VT Vermont, VA Virginia, WA Washington,
  WV West Virginia, WI Wisconsin, WY Wyoming, AB Alberta, BC British Columbia, MB Manitoba, NB New Brunswick,
  NS Nova Scotia, ON Ontario, QC Quebec, SK Saskatchewan, NSW New South Wales, QLD Queensland, VIC Victoria,
  UK United Kingdom, US United States, USA United States, UAE United Arab Emirates`;

const LONG_FORMS: ReadonlyMap<string, string> = new Map(
  SHORT_FORMS.split(",").map((entry) => {
    const [short = "", ...long] = fold(entry).split(" ");
    return [short, long.join(" ")];
  }),
);

let regions: ReadonlySet<string> | undefined;

/** The folded names that may be meant by what follows a city's comma: "TX" is also "texas". */
export function spellingsOf(region: string): string[] {
  const folded = fold(region).replace(/^the /, "");
  return [folded, `the ${folded}`, LONG_FORMS.get(folded) ?? folded];
}

/** Whether this is a country, or a state or province that people often write after a city. */
export function isRegion(name: string): boolean {
  regions ??= new Set([...countries(), ...LONG_FORMS.keys(), ...LONG_FORMS.values(), "england", "scotland", "wales"]);
  return regions.has(fold(name).replace(/^the /, ""));
}

function countries(): string[] {
  const names = new Intl.DisplayNames("en", { type: "region", fallback: "none" });
  const letters = [..."ABCDEFGHIJKLMNOPQRSTUVWXYZ"];
  return letters.flatMap((first) => letters.flatMap((second) => names.of(first + second) ?? [])).map(fold);
}
