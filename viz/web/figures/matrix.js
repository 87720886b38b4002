// A matrix from `figures/matrix.py`, as a view of its own or as a part of another.
import { attentionMatrix, map } from "./map.js";
import { floats } from "../common/shared.js";
import { headName } from "../common/text.js";

/** Returns a function that draws a header and body in `root`. A view's part takes `wording` from the view's header. */
export function matrixView(root) {
  const show = map(root);
  return (header, body) => {
    const matrix = { ...header, values: floats(header.values), masked: body?.length ? body : undefined };
    if (header.attention) {
      const { rowTitle, columnTitle, colours } = attentionMatrix({ ...header, ...header.attention });
      Object.assign(matrix, { colours, title: header.title || headName(header.attention, header.wording),
        rowTitle: header.rowTitle || rowTitle, columnTitle: header.columnTitle || columnTitle });
      Object.assign(root.dataset, { kind: header.attention.kind, opened: `${header.attention.layer} ${header.attention.head}` });
    }
    show(matrix);
  };
}

export default matrixView;
