// Reading parsed settings, whose shape nothing has checked.
import { isRecord } from "../plan/schema.js"

/** Empty for anything but a table. */
export function tableOf(value: unknown): Record<string, unknown> {
  return isRecord(value) ? value : {}
}

/** The strings in a value, at any depth. */
export function stringsUnder(value: unknown): string[] {
  if (typeof value === "string") return [value]
  return typeof value === "object" && value !== null ? Object.values(value).flatMap(stringsUnder) : []
}
