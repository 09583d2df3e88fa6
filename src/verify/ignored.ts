import type { IgnoredChange } from "../workspace/ignored-record.js"
import { PACKAGE } from "./packages.js"

const MAX_LISTED = 50

/** For the receipt. A package is named in place of its files. */
export function listIgnored(changes: IgnoredChange[]): string[] {
  const depthOf = (path: string): number => path.split("/").length
  const names = [...new Set(changes.map(({ path }) => PACKAGE.exec(path)?.[0] ?? path))]
  const first = names.sort((a, b) => depthOf(a) - depthOf(b)).slice(0, MAX_LISTED)
  return names.length > MAX_LISTED ? [...first, "(the list is cut: there may be more)"] : first
}
