// Snapshots and file names are stored as they are. Whoever shows them later needs to know what the run kept secret.
import { join } from "node:path"
import { type Fingerprints, withFingerprints } from "../process/fingerprints.js"
import { createRedactor, type Redactor } from "../process/redact.js"
import { secretValues } from "../process/secrets.js"
import { readJson, writeWhole } from "./files.js"

export const FINGERPRINTS_FILE = "fingerprints.json"

/** Adds the fingerprints of `env`'s secrets to those of the loop in `dir`. Call it before a run records anything. */
export function rememberSecrets(dir: string, env: NodeJS.ProcessEnv): void {
  const [known] = fingerprintsIn(dir)
  const all = withFingerprints(known, secretValues(env))
  if (all.values.length > (known?.values.length ?? 0))
    writeWhole(join(dir, FINGERPRINTS_FILE), JSON.stringify(all), { fsync: true })
}

/** Redacts as every run of the loops in `dirs` did, and as one in `env` would. */
export function redactorOfRuns(dirs: string[], env: NodeJS.ProcessEnv): Redactor {
  return createRedactor(env, dirs.flatMap(fingerprintsIn))
}

/** None for a loop whose runs had no secret. */
export function fingerprintsIn(dir: string): Fingerprints[] {
  const stored = readJson<Fingerprints>(join(dir, FINGERPRINTS_FILE))
  return typeof stored?.salt === "string" && Array.isArray(stored.values) ? [stored] : []
}
