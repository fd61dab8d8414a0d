// Numbers as people read them. Times and durations are in milliseconds.

export const count = (n) => n.toLocaleString("en-US");

export const plural = (n, noun) => `${count(n)} ${noun}${n === 1 ? "" : "s"}`;

export function bytes(n) {
  const units = ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];
  const power = n < 1024 ? 0 : Math.floor(Math.log2(n) / 10);
  const scaled = n / 1024 ** power;
  return `${scaled.toFixed(power > 0 && scaled < 10 ? 1 : 0)} ${units[power]}`;
}

export function duration(ms) {
  if (ms < 1000) return `${Math.max(Math.round(ms), 0)} ms`;
  if (ms < 59_950) return `${(ms / 1000).toFixed(1)} s`;
  const s = Math.round(ms / 1000), min = Math.floor(s / 60), hours = Math.floor(min / 60);
  return hours > 0 ? `${hours} h ${min % 60} min` : `${min} min ${s % 60} s`;
}

/** Reads like a stopwatch, to the precision that a step between two readings needs. */
export function stopwatch(ms, step) {
  const clock = new Date(ms).toISOString().slice(14, step < 100 ? 23 : step < 1000 ? 21 : 19);
  return ms < 3_600_000 ? clock.replace(/^0/, "") : `${Math.floor(ms / 3_600_000)}:${clock}`;
}

const calendar = new Intl.DateTimeFormat(undefined, {
  month: "short", day: "numeric", hour: "2-digit", minute: "2-digit", second: "2-digit", hourCycle: "h23",
});

export const moment = (ms) => calendar.format(ms);
