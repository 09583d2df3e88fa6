// Text at the edge of the program: reading what a user typed, and making anybody's text safe to show.
export { DURATION_FORMS, parseDuration } from "../plan/duration.js"
export { CONFIG_FILES, isConfigFile, isLoopFile, loopNameOf } from "../plan/file-names.js"
export { closest } from "../plan/suggest.js"
export { BoundedText, bound, printable } from "../process/output.js"
export { createRedactor } from "../process/redact.js"
export { shellQuote } from "../process/run.js"
export { parseObject } from "../state/files.js"

/** Escapes what JSON leaves as it is but a terminal obeys: C1 controls, and marks that reorder or break a line. */
export function withControlsEscaped(json: string): string {
  return json.replace(
    /[\x7f-\x9f\u2028-\u202e\u2066-\u2069]/g,
    (control) => `\\u${control.charCodeAt(0).toString(16).padStart(4, "0")}`,
  )
}
