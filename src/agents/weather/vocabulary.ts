import { wordSet } from "../words.js";

/** Words that make a question one about the weather wherever they stand. */
export const WEATHER = wordSet(`weather wether forecast forecasts temperature temperatures temp temps degrees celsius
  fahrenheit conditions rain rains raining rainy drizzle drizzling showers pouring snow snows snowing snowy sunny
  sunshine shining cloudy clouds overcast fog foggy windy humid humidity stormy storming hailing freezing chilly
  umbrella raincoat sunscreen climate`);

/** Words that are about the weather in "is it hot in Lyon", and not in "hot dogs in Lyon". */
export const MAYBE_WEATHER = wordSet(`hot hotter hottest cold colder coldest warm warmer warmest cool cooler mild wet
  wetter dry drier nice nicer clear sun sky skies wind storm frost coat jacket sweater scarf gloves wear outside like`);

export const OTHER_TIMES = wordSet(`tomorrow tomorrows yesterday yesterdays tonight tonights later next last week
  weekend month year monday tuesday wednesday thursday friday saturday sunday january february march april june july
  august september october november december winter summer autumn`);

export const PREPOSITIONS = wordSet("in for at of to near around over about across between from on compare");

export const CONJUNCTIONS = wordSet("and or & + / vs versus than plus then with");

/** Words that are no part of a city's name, unless they have a capital in mid-sentence. */
export const FILLER = wordSet(`a an the what whats wats how hows which where wheres when whether if why who is isnt are
  was were be been being am it its itll there theres here this that these those do does doesnt did will would wont can
  could should shall may might must have has had having i im id ill ive me my we us our you your they he she please pls
  plz thanks thank thx hi hello hey yo ok okay yes no not so well oh sorry good great morning afternoon evening night
  day days today todays now right currently current present presently moment atm latest still just actually really very
  quite too also again both either each all any some much many more most enough tell give show get got getting check
  find look looks looking lookup see know let lets say want wanted need needs wondering wonder curious help report
  update info information going gonna go heading headed flying travelling traveling visiting trip bring take pack expect
  expected feel feels doing out up down as by but because before after during while quick quickly kindly kind sort
  general usual like time city town cities place area downtown local high low bad better worse compared comparison
  difference same instead one c f fetch retrieve provide describe summarize summarise summary explain share display
  print return reply answer briefly brief short use using call`);
