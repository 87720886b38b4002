export { oneHead as default } from "./map.js";
