export const MINUTE = 60_000;
export const DAY = 24 * 60 * MINUTE;

export function later(time: string | Date, ms: number): string {
  return new Date(new Date(time).getTime() + ms).toISOString();
}

/** An absent time is before all others. */
export function isBefore(time: string, other: string | undefined): boolean {
  return other !== undefined && Date.parse(time) < Date.parse(other);
}

export function latest(first: string, ...others: (string | undefined)[]): string {
  return others.reduce<string>((last, time) => (time && isBefore(last, time) ? time : last), first);
}

export function hasLasted(since: string, ms: number, now: Date): boolean {
  return now.getTime() - Date.parse(since) >= ms;
}
