import { printable, withControlsEscaped } from "../api/text.js"

/** JSON that is safe inside a script element and on a terminal, and whose texts hold no escape codes. */
export function plainJson(value: unknown): string {
  const json = JSON.stringify(value, (_, part) => (typeof part === "string" ? printable(part) : part))
  return withControlsEscaped(json).replaceAll("<", "\\u003c")
}
