// This file brings in every parser, so only `import()` may load it.
import type { Ecosystem } from "./ecosystem.js"
import { go } from "./go/index.js"
import { javascript } from "./javascript/index.js"
import { python } from "./python/index.js"

export const ECOSYSTEMS: Ecosystem[] = [javascript, python, go]
