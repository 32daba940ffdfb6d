import * as z from 'zod';
import { type Objection, objection, text, textAs } from './values.js';

const YEAR_FIRST =
  /^(\d{4})[-/.](\d\d?)[-/.](\d\d?)(?:(?:T| +)(\d\d?):(\d\d)(:\d\d(?:\.\d+)?)? *(Z|UTC|GMT|[+-]\d\d(?::?\d\d)?)?)?$/i;
const MONTH_NAMED = /^(?:(\d\d?)[ -][a-z]{3,9}|[a-z]{3,9} (\d\d?))(?:, | |-)\d{4}$/i;
const EXAMPLES = 'Write the year first, as in 2027-01-31 or 2027-01-31T18:00:00Z.';

const isoTime = z.iso.datetime({ offset: true });
const twoDigits = (digits = '0') => digits.padStart(2, '0');

function readTime(written: string): string | Objection {
  const named = MONTH_NAMED.exec(written);
  if (named) {
    const date = new Date(`${written} UTC`);
    // Date turns 31 February into March.
    if (date.getUTCDate() === Number(named[1] ?? named[2])) return date.toISOString();
  }
  const match = YEAR_FIRST.exec(written);
  if (!match) {
    const dayOrMonthFirst = /^\d\d?[-/.]\d\d?[-/.]\d/.test(written);
    return objection(`${dayOrMonthFirst ? 'may have the day or the month first' : 'is not a date'}. ${EXAMPLES}`);
  }
  const [, year, month, day, hour, minute, seconds = ':00', zone] = match;
  const local = `${year}-${twoDigits(month)}-${twoDigits(day)}T${twoDigits(hour)}:${twoDigits(minute)}${seconds}`;
  if (hour !== undefined && zone === undefined) {
    return objection(`has no time zone. Write ${local}Z for UTC, or give an offset such as +01:00.`);
  }
  const offset = /^([+-]\d\d):?(\d\d)?$/.exec(zone ?? '');
  const time = `${local}${offset ? `${offset[1]}:${twoDigits(offset[2])}` : 'Z'}`;
  return isoTime.safeParse(time).success ? new Date(time).toISOString() : objection('is not in the calendar.');
}

export const expiring = {
  expires: textAs(readTime)
    .optional()
    .describe('When this stops being desired: a time with a zone, or a date, which means 00:00 UTC.'),
  reason: text.optional().describe('Why it is here, for people to read.'),
};
