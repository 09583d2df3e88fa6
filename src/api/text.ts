// Text at the edge of the program: reading what a user typed, and making anybody's text safe to show.
export { DURATION_FORMS, parseDuration } from "../plan/duration.js"
export { CONFIG_FILES, isConfigFile, isLoopFile, loopNameOf } from "../plan/file-names.js"
export { closest } from "../plan/suggest.js"
export { BoundedText, bound, printable } from "../process/output.js"
export { createRedactor } from "../process/redact.js"
export { shellQuote } from "../process/run.js"
export { parseObject } from "../state/files.js"
