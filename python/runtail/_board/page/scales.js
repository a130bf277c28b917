// Axes: where a value lies, and how it is written.

/** Takes values from `low` to `high` to pixels from `start` to `end`. Halves are used, so that no difference overflows. */
function scaleOf(low, high, start, end, isLog = false) {
  const [forth, back] = isLog ? [Math.log10, (power) => 10 ** power] : [(value) => value / 2, (half) => half * 2];
  const [from, span] = [forth(low), forth(high) - forth(low)];
  const scale = (value) => start + ((forth(value) - from) / span) * (end - start);
  return Object.assign(scale, {
    low,
    high,
    isLog,
    invert: (pixel) => back(from + ((pixel - start) / (end - start)) * span),
  });
}

/** The range with a margin, and with some width if it has none. */
function padded([low, high], share, isLog) {
  if (isLog)
    return padded([Math.log10(low), Math.log10(high)], share, false).map((power) => 10 ** clamped(power, -320, 308));
  const margin = (high / 2 - low / 2) * 2 * share;
  const widening = high - low > Math.abs(high) * 1e-14 ? margin : Math.abs(high) * 0.05 || 1;
  return [Math.max(low - widening, -Number.MAX_VALUE), Math.min(high + widening, Number.MAX_VALUE)];
}

const DURATIONS = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200, 86400];

/** Round values for at most `most` ticks. */
function ticksOf({ low, high, isLog }, most, { isTime = false, isWhole = false } = {}) {
  if (isLog && high / low > 8) {
    const [first, last] = [Math.floor(Math.log10(low)), Math.ceil(Math.log10(high))];
    const factors = last - first <= most / 2 ? [1, 2, 5] : last - first <= most * 0.7 ? [1, 3] : [1];
    const powers = Array.from({ length: last - first + 1 }, (_, place) => first + place).filter(
      (power) => power % Math.ceil((last - first) / (most + 1)) === 0,
    );
    return powers
      .flatMap((power) => factors.map((factor) => Number(`${factor}e${power}`)))
      .filter((tick) => tick >= low && tick <= high);
  }
  const least = Math.max(high / most - low / most, isWhole ? 1 : 0);
  const unit = isTime && least > 86400 ? 86400 : 1;
  const power = 10 ** Math.floor(Math.log10(least / unit)) * unit;
  const steps = isTime && least >= 1 && unit === 1 ? DURATIONS : [1, 2, 5, 10].map((factor) => factor * power);
  const step = steps.find((own) => own >= least) ?? least;
  const first = Math.ceil(low / step);
  return Array.from({ length: most + 2 }, (_, place) => (first + place) * step).filter((tick) => tick <= high);
}

/** A value for people, in at most `digits`, though never rounded within its whole part. */
function spelled(value, digits = 5) {
  if (!Number.isFinite(value)) return Number.isNaN(value) ? "NaN" : value > 0 ? "inf" : "-inf";
  const size = Math.abs(value);
  if (size && (size < 1e-3 || size >= 1e15)) return Number(value.toPrecision(digits)).toExponential();
  return size >= 10 ** (digits - 1)
    ? Math.round(value).toLocaleString("en")
    : String(Number(value.toPrecision(digits)));
}

function spelledDuration(seconds) {
  if (Math.abs(seconds) < 60) return `${spelled(seconds, 4)}s`;
  const whole = Math.round(seconds);
  const parts = [
    [Math.floor(whole / 86400), "d"],
    [Math.floor(whole / 3600) % 24, "h"],
    [Math.floor(whole / 60) % 60, "m"],
    [whole % 60, "s"],
  ];
  return parts
    .filter(([count]) => count)
    .map((part) => part.join(""))
    .join(" ");
}

/** Short labels that still tell all `ticks` apart. */
function labelsOf(ticks, isTime) {
  if (isTime) return ticks.map(spelledDuration);
  const size = Math.max(...ticks.map(Math.abs));
  const [unit, suffix] = [
    [1e12, "T"],
    [1e9, "B"],
    [1e6, "M"],
    [1e3, "k"],
  ].find(([own]) => size >= Math.max(own, 1e4) && size < 1e15) ?? [1, ""];
  const isExact = (digits) =>
    ticks.every(
      (tick, place) =>
        Math.abs(Number(tick.toPrecision(digits)) - tick) <=
        Math.abs(tick - ticks.at(place ? place - 1 : 1 % ticks.length)) / 100,
    );
  const digits = [3, 4, 5, 6, 8, 10, 12].find(isExact) ?? 15;
  const label = (tick) => {
    if (Math.abs(tick) < size * 1e-13 && ticks[0] <= 0) return "0";
    if (suffix && digits <= 4 && Math.abs(tick) >= unit / 10) return spelled(tick / unit, 5) + suffix;
    // Beside 0.001, a smaller tick keeps that form.
    if (size >= 1e-3 && Math.abs(tick) >= 1e-4 && Math.abs(tick) < 1)
      return String(Number(tick.toPrecision(digits + 1)));
    return spelled(tick, digits + 1);
  };
  return ticks.map(label);
}
