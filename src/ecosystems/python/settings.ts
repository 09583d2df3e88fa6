// Python's settings files, TOML and INI, read into one shape.
import { parse, stringify } from "smol-toml"
import type { TreeFiles } from "../ecosystem.js"

export type SettingsTable = Record<string, unknown>

/** Undefined for TOML that does not parse. */
export function parseSettings(path: string, text: string): SettingsTable | undefined {
  if (!isToml(path)) return parseIni(text)
  try {
    // Otherwise 1.0 would be written back as 1, which is another type.
    return parse(text, { integersAsBigInt: true })
  } catch {
    return undefined
  }
}

export function writeSettings(path: string, settings: SettingsTable): string {
  if (isToml(path)) return stringify(settings, { numbersAsFloat: true })
  const lines = Object.entries(settings).flatMap(([section, values]) => [
    `[${section}]`,
    ...Object.entries(tableAt(values)).map(([key, value]) => `${key} = ${String(value).replaceAll("\n", "\n    ")}`),
  ])
  return `${lines.join("\n")}\n`
}

/** Empty if the file is missing or does not parse. */
export function settingsIn(files: TreeFiles, path: string | undefined): SettingsTable {
  return (path && parseSettings(path, files.text(path) ?? "")) || {}
}

export function valueAt(value: unknown, ...keys: string[]): unknown {
  return keys.reduce((outer, key) => (isTable(outer) && Object.hasOwn(outer, key) ? outer[key] : undefined), value)
}

export function tableAt(value: unknown, ...keys: string[]): SettingsTable {
  const found = valueAt(value, ...keys)
  return isTable(found) ? found : {}
}

/** A list as TOML writes it, or as INI does: parted by commas or white space. */
export function listOf(value: unknown): string[] {
  if (typeof value === "string") return value.split(/[\s,]+/).filter(Boolean)
  return Array.isArray(value) ? value.filter((item) => typeof item === "string") : []
}

export function isTable(value: unknown): value is SettingsTable {
  return typeof value === "object" && value !== null && !Array.isArray(value) && !(value instanceof Date)
}

function isToml(path: string): boolean {
  return /(\.toml|\.lock|Pipfile)$/.test(path)
}

/** As configparser reads it: a line that is indented further than a key goes on with that key's value. */
function parseIni(text: string): SettingsTable {
  const sections = new Map<string, Record<string, string>>()
  let [section, key, depth]: [Record<string, string>, string | undefined, number] = [{}, undefined, 0]
  for (const line of text.split("\n")) {
    const [content, indent] = [line.trim(), line.search(/\S/)]
    const [header, cut] = [/^\[([^\]]+)\]/.exec(content)?.[1], content.search(/[=:]/)]
    if (/^([#;]|$)/.test(content)) continue
    if (key !== undefined && indent > depth) section[key] += `\n${content}`
    else if (header) {
      section = sections.get(header) ?? Object.create(null)
      sections.set(header, section)
      key = undefined
    } else if (cut > 0) {
      key = content.slice(0, cut).trim()
      depth = indent
      section[key] = content.slice(cut + 1).trim()
    }
  }
  return Object.fromEntries(sections)
}
