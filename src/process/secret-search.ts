// Finding secrets in bytes of any size, binary or text.
import { type Fingerprints, spansIn, withoutFingerprints } from "./fingerprints.js"
import { keysIn, secretValues } from "./secrets.js"

/** Each secret as it is written, with words that name it and do not give it away. */
export type Secrets = Map<string, string>

export interface SecretSearch {
  add(chunk: Buffer): void
  end(): Secrets
}

const WINDOW = 1 << 20
/** Longer than any key. A window's end is searched again at the start of the next, so that no key is missed or cut. */
export const OVERLAP = 1 << 16
/** What a pattern may look back at. */
const CONTEXT = 32

/**
 * Returns a function that starts a search for the values of `env`'s secret variables, for those that `earlier` runs
 * had, and for keys of known shapes.
 */
export function secretSearches(env: NodeJS.ProcessEnv, earlier: Fingerprints[]): () => SecretSearch {
  // A search by fingerprint is the slower one.
  const gone = earlier.map((set) => withoutFingerprints(set, secretValues(env)))
  // Bytes are searched as Latin-1, in which each is one character.
  const values = Object.entries(env).flatMap(([name, value]) =>
    secretValues({ [name]: value }).map((form) => ({ name, form: Buffer.from(form).toString("latin1") })),
  )
  return () => {
    const found: Secrets = new Map()
    let [text, from] = ["", 0]
    const search = (to: number): void => {
      for (const { name, form } of values) if (text.includes(form)) found.set(form, `the value of ${name}`)
      for (const span of gone.flatMap((set) => spansIn(text, set)))
        found.set(
          structuredClone(text.slice(...span)),
          "the value of a secret variable that the loop sets, or that an earlier run had",
        )
      for (const { key, index, kind } of keysIn(text))
        if (index >= from && index < to && !found.has(key)) found.set(structuredClone(key), kind)
    }
    return {
      add(chunk) {
        for (let at = 0; at < chunk.length; at += WINDOW) {
          text += chunk.toString("latin1", at, at + WINDOW)
          if (text.length < WINDOW) continue
          search(text.length - OVERLAP)
          text = text.slice(-OVERLAP - CONTEXT)
          from = CONTEXT
        }
      },
      end() {
        search(text.length)
        return found
      },
    }
  }
}
