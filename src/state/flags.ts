// The flags of a loop's latest run. A suggested command that left them out would go back to the file's agent and budget.
import { rmSync } from "node:fs"
import { join } from "node:path"
import { readJson, writeWhole } from "./files.js"

const FILE = "flags.json"

/** Each is a flag with its value, as it is typed. Hold the loop's lock. */
export function keepFlags(dir: string, flags: string[]): void {
  if (flags.length > 0) writeWhole(join(dir, FILE), JSON.stringify({ flags }))
  else rmSync(join(dir, FILE), { force: true })
}

export function readFlags(dir: string): string[] {
  const { flags } = readJson<{ flags: unknown }>(join(dir, FILE)) ?? {}
  return Array.isArray(flags) ? flags.map(String) : []
}
