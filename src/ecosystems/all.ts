// This file brings in every parser, so only `import()` may load it.
import { c } from "./c/index.js"
import type { Ecosystem } from "./ecosystem.js"
import { go } from "./go/index.js"
import { javascript } from "./javascript/index.js"
import { jvm } from "./jvm/index.js"
import { python } from "./python/index.js"
import { rust } from "./rust/index.js"

export const ECOSYSTEMS: Ecosystem[] = [javascript, python, go, rust, jvm, c]
