// Recognising a secret value in text without holding the value.
import { createHmac, randomBytes } from "node:crypto"
import { REDACTED } from "./secrets.js"

/** Plain JSON. */
export interface Fingerprints {
  salt: string
  /** `sieve` is 16 bits of a hash that is cheap to take at every place in a text, and `digest` decides. */
  values: { length: number; sieve: number; digest: string }[]
}

/** `known` with `values` added. */
export function withFingerprints(known: Fingerprints | undefined, values: string[]): Fingerprints {
  const salt = known?.salt ?? randomBytes(16).toString("hex")
  const added = values.map((value) => {
    const sieve = (prefixHashes(value, baseOf(salt)).at(-1) ?? 0) >>> 16
    return { length: value.length, sieve, digest: digestOf(value, salt) }
  })
  const unique = new Map([...(known?.values ?? []), ...added].map((value) => [value.digest, value]))
  return { salt, values: [...unique.values()] }
}

export function withoutFingerprints(known: Fingerprints, values: string[]): Fingerprints {
  const digests = new Set(values.map((value) => digestOf(value, known.salt)))
  return { ...known, values: known.values.filter(({ digest }) => !digests.has(digest)) }
}

export function redactFingerprinted(text: string, sets: Fingerprints[]): string {
  const spans = sets.flatMap((set) => spansIn(text, set)).sort(([a], [b]) => a - b)
  let result = ""
  let copied = 0
  for (const [start, end] of spans) {
    if (start >= copied) result += text.slice(copied, start) + REDACTED
    copied = Math.max(copied, end)
  }
  return result + text.slice(copied)
}

/** Rabin and Karp's search: one pass over the text for each length that a value has. */
export function spansIn(text: string, { salt, values }: Fingerprints): [start: number, end: number][] {
  const spans: [number, number][] = []
  const lengths = new Set(values.map(({ length }) => length).filter((length) => length <= text.length))
  if (lengths.size === 0) return spans
  const base = baseOf(salt)
  const hashes = prefixHashes(text, base)
  for (const length of lengths) {
    const wanted = values.filter((value) => value.length === length)
    const sieves = new Set(wanted.map(({ sieve }) => sieve))
    let power = 1
    for (let n = 0; n < length; n++) power = Math.imul(power, base)
    for (let end = length; end <= text.length; end++) {
      if (!sieves.has(((hashes[end] ?? 0) - Math.imul(hashes[end - length] ?? 0, power)) >>> 16)) continue
      const digest = digestOf(text.slice(end - length, end), salt)
      if (wanted.some((value) => value.digest === digest)) spans.push([end - length, end])
    }
  }
  return spans
}

function prefixHashes(text: string, base: number): Int32Array {
  const hashes = new Int32Array(text.length + 1)
  for (let at = 0; at < text.length; at++) hashes[at + 1] = Math.imul((hashes[at] ?? 0) + text.charCodeAt(at), base)
  return hashes
}

/** An even base would shift the start of a long value out of the hash. */
function baseOf(salt: string): number {
  return Number.parseInt(salt.slice(0, 8), 16) | 1
}

function digestOf(value: string, salt: string): string {
  return createHmac("sha256", salt).update(value).digest("hex").slice(0, 16)
}
