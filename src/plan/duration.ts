const UNIT_MS = { d: 86_400_000, h: 3_600_000, m: 60_000, s: 1000, ms: 1 } as const

/** "45s", "90m", "36h", "7d", or a number of seconds. */
export type Duration = string | number

export const DURATION_FORMS = 'Write it as "45s", "90m", "36h", "7d" or a number of seconds.'

/** Milliseconds for "45s", "90m", "36h", "7d" or a number of seconds; undefined for anything else, and for zero. */
export function parseDuration(value: string | number): number | undefined {
  const match = /^(\d+(?:\.\d+)?) ?(ms|s|m|h|d)?$/i.exec(String(value).trim())
  if (!match) return undefined
  const unit = (match[2] ?? "s").toLowerCase() as keyof typeof UNIT_MS
  return Math.round(Number(match[1]) * UNIT_MS[unit]) || undefined
}

/** "250ms", "4.2s", "30m", "1h 30m". */
export function formatDuration(ms: number): string {
  if (ms < 1000) return `${Math.round(ms)}ms`
  if (ms < 59_950) return `${Number((ms / 1000).toFixed(1))}s`
  let rest = Math.round(ms / 1000) * 1000
  const parts: string[] = []
  for (const unit of ["d", "h", "m", "s"] as const) {
    if (rest >= UNIT_MS[unit]) parts.push(`${Math.floor(rest / UNIT_MS[unit])}${unit}`)
    rest %= UNIT_MS[unit]
  }
  return parts.slice(0, 2).join(" ")
}
