import { printable } from "../api/text.js"

/** JSON that is safe inside a script element and on a terminal, and whose texts hold no escape codes. */
export function plainJson(value: unknown): string {
  return JSON.stringify(value, (_, part) => (typeof part === "string" ? printable(part) : part)).replace(
    /[<\x7f-\x9f\u2028-\u202e\u2066-\u2069]/g,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`,
  )
}
