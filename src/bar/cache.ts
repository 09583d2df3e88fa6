import { readFileSync } from "node:fs"
import { join } from "node:path"
import { parseObject, writeWhole } from "../state/files.js"
import { VERSION } from "../version.js"

/** Values that can be worked out again, so one that cannot be read or written is only missed. */
export class Cache {
  constructor(private readonly dir: string) {}

  read<T>(name: string): T | undefined {
    try {
      const stored = parseObject<{ version: string; value: T }>(readFileSync(join(this.dir, `${name}.cache`), "utf8"))
      return stored?.version === VERSION ? stored.value : undefined
    } catch {
      return undefined
    }
  }

  write(name: string, value: unknown): void {
    try {
      writeWhole(join(this.dir, `${name}.cache`), JSON.stringify({ version: VERSION, value }))
    } catch {
      // The next run works it out again.
    }
  }
}
