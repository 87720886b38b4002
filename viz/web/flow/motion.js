// The arithmetic of motion: easing, blending and Bézier curves. A `progress` runs from 0 to 1.

/** @typedef {[x: number, y: number]} Point */
/** @typedef {Point[]} Curve A cubic Bézier curve's four points. */
/** @typedef {Curve[]} Path */

/** @type {(value: number, low?: number, high?: number) => number} */
export const clamp = (value, low = 0, high = 1) => Math.min(Math.max(value, low), high);

/** @type {(from: number, to: number, progress: number) => number} */
export const mix = (from, to, progress) => from + (to - from) * progress;

/** @type {(from: Point, to: Point, progress: number) => Point} */
export const between = (from, to, progress) => [mix(from[0], to[0], progress), mix(from[1], to[1], progress)];

/** @param {number} progress */
export const ease = (progress) => progress * progress * (3 - 2 * progress);

/** @param {number[]} values */
export const sum = (values) => values.reduce((total, value) => total + value, 0);

/**
 * The eased progress of something that happens from `start` to `end` of a longer motion.
 * @type {(progress: number, start: number, end: number) => number}
 */
export const during = (progress, start, end) => ease(clamp((progress - start) / (end - start)));

/**
 * The progress of item `i` of `count`, when each sets off a little after the one before.
 * @param {number} progress
 * @param {number} i
 * @param {number} count
 */
export function inTurn(progress, i, count, spread = 0.4) {
  const start = (spread * i) / Math.max(count - 1, 1);
  return during(progress, start, start + 1 - spread);
}

/**
 * Mixes every number of two objects that have the same shape.
 * @template T
 * @param {T} from
 * @param {T} to
 * @param {number} progress
 * @returns {T}
 */
export function blend(from, to, progress) {
  if (typeof to === "number") return /** @type {T} */ (mix(Number(from), to, progress));
  if (typeof to !== "object") return to;
  const mixed = /** @type {T} */ (Array.isArray(to) ? [] : {});
  for (const key in to) mixed[key] = blend(from[key], to[key], progress);
  return mixed;
}

/** @type {(from: Point, to: Point) => Curve} */
export const straight = (from, to) => [from, from, to, to];

/**
 * An S that leaves and arrives vertically.
 * @type {(from: Point, to: Point) => Curve}
 */
export function upright(from, to) {
  const y = (from[1] + to[1]) / 2;
  return [from, [from[0], y], [to[0], y], to];
}

/**
 * An S that leaves and arrives horizontally.
 * @type {(from: Point, to: Point) => Curve}
 */
export function level(from, to) {
  const x = (from[0] + to[0]) / 2;
  return [from, [x, from[1]], [x, to[1]], to];
}

/**
 * Straight lines through the points, with rounded corners.
 * @param {Point[]} points
 */
export function rounded(points, radius = 5) {
  /** @type {(corner: Point, other: Point) => Point} */
  const near = (corner, other) =>
    between(corner, other, Math.min(radius / Math.hypot(other[0] - corner[0], other[1] - corner[1]), 0.5));
  /** @type {Path} */
  const path = [];
  let from = points[0];
  for (let i = 1; i < points.length - 1; i++) {
    const [before, after] = [near(points[i], points[i - 1]), near(points[i], points[i + 1])];
    path.push(straight(from, before), [before, points[i], points[i], after]);
    from = after;
  }
  return [...path, straight(from, points[points.length - 1])];
}

/** @param {Path} path */
export const reversed = (path) => path.map((curve) => curve.toReversed()).reverse();

/**
 * The first part of a path, by de Casteljau's construction.
 * @type {(path: Path, progress: number) => Path}
 */
export function partOf(path, progress) {
  if (progress >= 1) return path;
  const whole = Math.floor(progress * path.length);
  const t = progress * path.length - whole;
  const [a, b, c, d] = path[whole];
  const [ab, bc, cd] = [between(a, b, t), between(b, c, t), between(c, d, t)];
  const [abc, bcd] = [between(ab, bc, t), between(bc, cd, t)];
  return [...path.slice(0, whole), [a, ab, abc, between(abc, bcd, t)]];
}

/** @type {(path: Path, progress: number) => Point} */
export function along(path, progress) {
  const part = partOf(path, progress);
  return part[part.length - 1][3];
}
