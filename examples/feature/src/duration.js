const SECONDS = { s: 1, m: 60, h: 3600 }

/** "90s" or "2h" in seconds. */
export function parseDuration(text) {
  const [, amount, unit] = /^(\d+)([smh])$/.exec(text) ?? []
  if (!unit) throw new RangeError(`"${text}" is not a duration.`)
  return Number(amount) * SECONDS[unit]
}
