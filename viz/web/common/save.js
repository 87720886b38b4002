// Saves drawings in the browser, which has the fonts that Chinese needs.
// A PNG looks as the page does. An SVG is for print: shapes and text only, in dark ink on white.
import { context2d, html, PAPER, svg, textWidth, theme } from "./shared.js";

/** @typedef {import("./shared.js").Look} Look */

export const PRINT = { color: "#1c2030", paper: "#ffffff", family: "Helvetica, Arial, sans-serif" };

const SHARPNESS = 2; // a PNG's pixels for each of the page's
const MOST_PIXELS = 16e6; // in a canvas on an iPhone
const [MARGIN, CAPTION] = [8, 28];
const SHAPE_STYLES = [
  "fill",
  "fill-opacity",
  "stroke",
  "stroke-width",
  "stroke-opacity",
  "stroke-dasharray",
  "stroke-linecap",
  "opacity",
];
const TEXT_STYLES = ["font-size", "font-weight", "font-style", "text-anchor"];

/**
 * @param {Blob} blob
 * @param {string} title
 * @param {string} ending
 */
export function download(blob, title, ending) {
  const name =
    title
      .toLowerCase()
      .match(/[\p{L}\p{M}\p{N}]+/gu)
      ?.join("-")
      .slice(0, 120) ?? "figure";
  const href = URL.createObjectURL(blob);
  html("a", { href, download: `${name}.${ending}` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/**
 * Writes a node's look into its copy as attributes, which every drawing program reads.
 * @param {SVGGraphicsElement} node
 * @param {Element} copy
 */
function copyLook(node, copy) {
  const style = getComputedStyle(node);
  if (style.display === "none" || style.visibility === "hidden") return copy.remove();
  const isText = node instanceof SVGTextContentElement;
  for (const name of isText ? [...SHAPE_STYLES, ...TEXT_STYLES] : SHAPE_STYLES) {
    const value = style.getPropertyValue(name).replace(/url\(".*#(.*)"\)/, "url(#$1)");
    const [, rgb, alpha] = value.match(/^rgba\((.*), ([\d.]+)\)$/) ?? [];
    if (rgb)
      copy.setAttribute(`${name}-opacity`, `${Number(alpha) * Number(style.getPropertyValue(`${name}-opacity`))}`);
    if (!(name.endsWith("-opacity") && value === "1" && copy.hasAttribute(name)))
      copy.setAttribute(name, rgb ? `rgb(${rgb})` : value);
  }
  if (style.transform !== "none" && !node.hasAttribute("transform")) copy.setAttribute("transform", style.transform);
  if (node instanceof SVGTextElement) {
    if (style.dominantBaseline === "central") copy.setAttribute("dy", "0.35em");
    // A reader without the page's font gets labels of the same width, so that none runs into another.
    if (node.textContent.length > 3 && !node.children.length) {
      copy.setAttribute("textLength", node.getComputedTextLength().toFixed(1));
      copy.setAttribute("lengthAdjust", "spacingAndGlyphs");
    }
  }
  return copy.removeAttribute("style");
}

/**
 * A copy of `drawing` that needs no style sheet, under its title. `home` gives its look to a drawing that is not on the page.
 * @param {SVGSVGElement} drawing
 * @param {Element} home
 * @param {string} title
 * @param {Look} look
 */
function standalone(drawing, home, title, { color, paper }) {
  const visiting = !drawing.isConnected;
  if (visiting) home.append(drawing);
  const ownLook = { color: drawing.style.color, colorScheme: drawing.style.colorScheme };
  Object.assign(drawing.style, { color, colorScheme: paper === PAPER.dark ? "dark" : "light" });
  const { width, height } = drawing.viewBox.baseVal?.width
    ? drawing.viewBox.baseVal
    : { width: drawing.width.baseVal.value, height: drawing.height.baseVal.value };
  const copy = /** @type {SVGSVGElement} */ (drawing.cloneNode(true));
  const copies = copy.querySelectorAll("*");
  for (const [i, node] of drawing.querySelectorAll("*").entries()) {
    if (node instanceof SVGGraphicsElement) copyLook(node, copies[i]);
  }
  Object.assign(drawing.style, ownLook);
  if (visiting) drawing.remove();

  const { family } = theme(home);
  const untitled = !copy.querySelector(".title");
  const size = {
    width: Math.ceil(Math.max(width, untitled ? 1.15 * textWidth([title], "bold 16", family) : 0)) + 2 * MARGIN,
    height: Math.ceil(height) + (untitled ? CAPTION : 0) + 2 * MARGIN,
  };
  const caption = svg("text", { x: MARGIN, y: MARGIN + 16, fill: color, "font-size": 16, "font-weight": 700 }, title);
  return svg(
    "svg",
    {
      ...size,
      viewBox: `0 0 ${size.width} ${size.height}`,
      "font-family": `${family}, ${PRINT.family}`,
      style: "white-space: pre",
    },
    svg("title", {}, title),
    svg("rect", { ...size, fill: paper }),
    untitled ? caption : "",
    svg("g", { transform: `translate(${MARGIN} ${MARGIN + (untitled ? CAPTION : 0)})` }, ...copy.childNodes),
  );
}

/** @param {Element} picture */
const asText = (picture) => new XMLSerializer().serializeToString(picture);

/**
 * @param {Blob} blob
 * @returns {Promise<string>}
 */
const dataUrl = (blob) =>
  new Promise((done) => {
    const reader = new FileReader();
    reader.onload = () => done(`${reader.result}`);
    reader.readAsDataURL(blob);
  });

/**
 * The page's web fonts as CSS that holds their files. An image may not fetch any.
 * @param {string} family
 */
async function embeddedFonts(family) {
  const sheets = [...document.styleSheets].filter(({ href }) => !href || href.startsWith(location.origin));
  const faces = sheets
    .flatMap((sheet) => [...sheet.cssRules])
    .filter(
      (rule) =>
        rule instanceof CSSFontFaceRule &&
        family.includes(rule.style.getPropertyValue("font-family").replaceAll('"', "")) &&
        !rule.cssText.includes("italic"),
    );
  const rules = await Promise.allSettled(
    faces.map(async ({ cssText, parentStyleSheet }) => {
      const [, path] = cssText.match(/url\("(.*?)"\)/) ?? [];
      if (!path) return "";
      const reply = await fetch(new URL(path, parentStyleSheet?.href ?? document.baseURI));
      return cssText.replace(path, await dataUrl(await reply.blob()));
    }),
  );
  return rules.map((rule) => (rule.status === "fulfilled" ? rule.value : "")).join("\n");
}

/**
 * @param {Element} picture
 * @param {string} family
 * @returns {Promise<Blob>}
 */
async function asPng(picture, family) {
  picture.prepend(svg("style", {}, await embeddedFonts(family)));
  const image = Object.assign(new Image(), {
    src: await dataUrl(new Blob([asText(picture)], { type: "image/svg+xml" })),
  });
  await image.decode();
  const scale = Math.min(SHARPNESS, Math.sqrt(MOST_PIXELS / (image.width * image.height)));
  const canvas = html("canvas", { width: Math.round(image.width * scale), height: Math.round(image.height * scale) });
  context2d(canvas).drawImage(image, 0, 0, canvas.width, canvas.height);
  return new Promise((done) => canvas.toBlob((blob) => blob && done(blob)));
}

/**
 * PNG and SVG buttons. `render(look)` gives a whole SVG in a look such as `PRINT`, and `title()` names the file.
 * @param {(look: Look) => Element | Promise<Element>} render
 * @param {() => string} title
 * @returns {HTMLElement}
 */
export function pictureButtons(render, title) {
  const button = (/** @type {string} */ label, /** @type {() => void} */ click) =>
    html("button", { class: "lab-save", click }, label);
  const tools = html(
    "div",
    { class: "lab-tools" },
    button("PNG", async () => download(await asPng(await render(theme(tools)), theme(tools).family), title(), "png")),
    button("SVG", async () =>
      download(new Blob([asText(await render(PRINT))], { type: "image/svg+xml" }), title(), "svg"),
    ),
  );
  return tools;
}

/**
 * The same buttons for an SVG element of a view, which `find()` gives or makes at the moment of the click.
 * @param {() => SVGSVGElement} find
 * @param {() => string} title
 * @returns {HTMLElement}
 */
export function saveButtons(find, title) {
  const tools = pictureButtons(
    (look) => standalone(find(), tools.parentElement ?? document.body, title(), look),
    title,
  );
  return tools;
}
