// Agent programs change their messages from version to version, so a field of the wrong type reads as absent.

import { parseObject } from "../state/files.js"

export type Fields = Record<string, unknown>

export function isFields(value: unknown): value is Fields {
  return typeof value === "object" && value !== null && !Array.isArray(value)
}

export function fields(value: unknown): Fields {
  return isFields(value) ? value : {}
}

export function list(value: unknown): unknown[] {
  return Array.isArray(value) ? value : []
}

export function text(value: unknown): string {
  return typeof value === "string" ? value : ""
}

/** A finite number that is not negative. */
export function amount(value: unknown): number | undefined {
  return typeof value === "number" && Number.isFinite(value) && value >= 0 ? value : undefined
}

/** The JSON object that `source` spells, if it spells one. */
export function parseFields(source: string): Fields | undefined {
  return source.trimStart().startsWith("{") ? parseObject<Fields>(source.trim()) : undefined
}
