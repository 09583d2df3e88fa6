import { inherit } from "../plan/merge.js"
import type { SettingName, SettingValues } from "../plan/table.js"
import type { FileLine } from "./lines.js"

/** What one block says, or several laid over each other. */
export interface Layer {
  values: SettingValues
  lines: Partial<Record<SettingName, FileLine>>
  /** The characters that it was read from: a measure of what it adds to each plan that inherits it. */
  size: number
}

export function emptyLayer(): Layer {
  return { values: {}, lines: {}, size: 0 }
}

export function overlay(outer: Layer, nearer: Layer): Layer {
  const values = inherit(outer.values, nearer.values)
  return { values, lines: { ...outer.lines, ...nearer.lines }, size: outer.size + nearer.size }
}
