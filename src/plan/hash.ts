import { createHash } from "node:crypto"
import { canonicalJson } from "./canonical.js"

/** SHA-256 of a JSON value, in hex, whatever order its keys were written in. */
export function hashOf(value: unknown): string {
  return createHash("sha256").update(canonicalJson(value)).digest("hex")
}
