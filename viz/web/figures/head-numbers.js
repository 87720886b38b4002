// For screen readers: a summary and a table of a figure that has one number for each head.
import { argmax, range } from "../common/shared.js";
import { filled, fixed, headName, joined, kindName } from "../common/text.js";

/**
 * @param {Record<string, number[][]>} grids each kind's numbers, by layer and head; NaN where there is none
 * @param {string} title
 * @param {import("../common/text.js").Wording} wording
 * @param {(head: import("../common/text.js").Head) => string} note what follows a head's number in the table
 * @returns {import("../common/description.js").Numbers}
 */
export function headNumbers(grids, title, wording, note = () => "") {
  const layers = Object.entries(grids).flatMap(([kind, grid]) =>
    grid.map((values, layer) => ({ kind, layer, values })),
  );
  const heads = layers.flatMap(({ kind, layer, values }) =>
    values.map((value, head) => ({ kind, layer, head, value })),
  );
  const [most, least] = [1, -1].map((sign) => heads[argmax(heads.map(({ value }) => sign * value))]);
  const summary = most
    ? filled(wording.heads_summary, {
        ...{ title, count: heads.length, most: headName(most, wording), least: headName(least, wording) },
        ...{ high: fixed(most.value, 2), low: fixed(least.value, 2) },
      })
    : filled(wording.unmeasured_summary, { title, count: heads.length, noted: heads.filter(note).length });
  return {
    summary,
    caption: title,
    corner: wording.layer,
    rows: layers.map(({ kind, layer }) => joined(kindName(kind, wording), filled(wording.layer_number, { layer }))),
    columns: range(Math.max(...layers.map(({ values }) => values.length))).map((head) =>
      filled(wording.head_number, { head }),
    ),
    cell(row, head) {
      const { kind, layer, values } = layers[row];
      if (head >= values.length) return "";
      return `${Number.isNaN(values[head]) ? "" : fixed(values[head], 3)} ${note({ kind, layer, head })}`.trim();
    },
  };
}
