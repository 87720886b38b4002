// The arithmetic of motion. A `progress` runs from 0 to 1, and a point is [x, y].

export const clamp = (value, low = 0, high = 1) => Math.min(Math.max(value, low), high);
export const mix = (from, to, progress) => from + (to - from) * progress;
export const between = (from, to, progress) => [mix(from[0], to[0], progress), mix(from[1], to[1], progress)];
export const ease = (progress) => progress * progress * (3 - 2 * progress);

/** The eased progress of something that happens from `start` to `end` of a longer motion. */
export const during = (progress, start, end) => ease(clamp((progress - start) / (end - start)));

/** The progress of item `i` of `count`, when each sets off a little after the one before. */
export function inTurn(progress, i, count, spread = 0.4) {
  const start = (spread * i) / Math.max(count - 1, 1);
  return during(progress, start, start + 1 - spread);
}

/** Mixes every number of two objects that have the same shape. */
export function blend(from, to, progress) {
  if (typeof to === "number") return mix(from, to, progress);
  if (Array.isArray(to)) return to.map((item, i) => blend(from[i], item, progress));
  if (typeof to !== "object") return to;
  return Object.fromEntries(Object.entries(to).map(([key, item]) => [key, blend(from[key], item, progress)]));
}

// A path is a list of cubic Bézier curves, each of four points.

export function upright([x0, y0], [x1, y1]) {
  const y = (y0 + y1) / 2;
  return [
    [x0, y0],
    [x0, y],
    [x1, y],
    [x1, y1],
  ];
}

export function level([x0, y0], [x1, y1]) {
  const x = (x0 + x1) / 2;
  return [
    [x0, y0],
    [x, y0],
    [x, y1],
    [x1, y1],
  ];
}

export const reversed = (path) => path.map((curve) => curve.toReversed()).reverse();

/** The first part of a path, by de Casteljau's construction. */
export function partOf(path, progress) {
  if (progress >= 1) return path;
  const whole = Math.floor(progress * path.length);
  const t = progress * path.length - whole;
  const [a, b, c, d] = path[whole];
  const [ab, bc, cd] = [between(a, b, t), between(b, c, t), between(c, d, t)];
  const [abc, bcd] = [between(ab, bc, t), between(bc, cd, t)];
  return [...path.slice(0, whole), [a, ab, abc, between(abc, bcd, t)]];
}

export const along = (path, progress) => partOf(path, progress).at(-1)[3];
