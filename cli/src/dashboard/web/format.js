// Numbers and times, for people.

const WHOLE = new Intl.NumberFormat("en");
const CLOCK = new Intl.DateTimeFormat("en-GB", { timeStyle: "medium" });
/** Enough to tell any two doubles apart. */
const MAX_DIGITS = 17;

/** @param {number} number */
export const count = (number) => WHOLE.format(number);

/** @param {number} number @param {string} noun */
export const plural = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;

/** @param {number} number */
const isExtreme = (number) => number !== 0 && (Math.abs(number) < 1e-4 || Math.abs(number) >= 1e7);

/**
 * Returns the shortest `format(digits)`, from `minDigits` on, that compares with each threshold as `number` does.
 * @param {number} number @param {number[]} thresholds @param {number} minDigits
 * @param {(digits: number) => string} format
 */
export function formatAgainst(number, thresholds, minDigits, format) {
  for (let digits = minDigits; digits < MAX_DIGITS; digits += 1) {
    const text = format(digits);
    const shown = Number(text.replaceAll(",", ""));
    if (thresholds.every((threshold) => Math.sign(shown - threshold) === Math.sign(number - threshold))) return text;
  }
  return format(MAX_DIGITS);
}

/**
 * Truncates, since 0.94999 must not look like a passing 0.95; but 500.04 must not look like a passing 500 either.
 * @param {number} number @param {number[]} thresholds
 */
export function brief(number, thresholds) {
  return formatAgainst(number, thresholds, 4, (digits) => {
    if (isExtreme(number)) return number.toExponential(digits - 2);
    const precision = { maximumSignificantDigits: digits, maximumFractionDigits: 0 };
    return number.toLocaleString("en", { ...precision, roundingPriority: "morePrecision", roundingMode: "trunc" });
  });
}

/** For thresholds and ticks, where 0.99995 is not 0.9999. @param {number} number */
export function exact(number) {
  return isExtreme(number) ? number.toExponential() : number.toLocaleString("en", { maximumSignificantDigits: 15 });
}

/** @param {number} number */
export const percent = (number) => `${Math.round(number * 10) / 10}%`;

/** @param {number} milliseconds */
function span(milliseconds) {
  const seconds = Math.max(0, Math.floor(milliseconds / 1000));
  if (seconds < 120) return `${seconds}s`;
  if (seconds < 2 * 3600) return `${Math.floor(seconds / 60)}m`;
  return seconds < 2 * 86_400 ? `${Math.floor(seconds / 3600)}h` : `${Math.floor(seconds / 86_400)}d`;
}

/** @param {string | number | null} time */
export const age = (time) => (time ? span(Date.now() - new Date(time).getTime()) : "");

/** @param {string} time */
export const left = (time) => span(Date.parse(time) - Date.now() || 0);

/** @param {string | null} time */
export const clock = (time) => (time && Date.parse(time) ? CLOCK.format(Date.parse(time)) : "");

/** @param {string | null} strategy */
export const formatStrategy = (strategy) => (strategy === "BlueGreen" ? "Blue-green" : (strategy ?? ""));

/** The tag matters most, and comes last. @param {string} image */
export function shortImage(image) {
  return image.slice(image.lastIndexOf("/") + 1).replace(/(@sha256:.{8}).*/, "$1…");
}

/** The server's messages begin in lower case, as on a terminal. @param {string} text */
export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);
