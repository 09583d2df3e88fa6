// This file brings in every parser, so only `import()` may load it.
import type { Ecosystem } from "./ecosystem.js"

export const ECOSYSTEMS: Ecosystem[] = []
