import { typed } from "../core/endings.js"
import { LoopError } from "../errors.js"
import { REDACTED } from "../process/secrets.js"
import { simpleCommands } from "../process/shell-syntax.js"
import { readFlags } from "../state/flags.js"
import type { Located } from "./find.js"
import type { OverrideFlags } from "./overrides.js"

/** `given`, with the other flags of the loop's latest run, which may have lowered the budget or named the worker. */
export function withLatestFlags<T extends OverrideFlags>(loop: Pick<Located, "dir" | "target">, given: T): T {
  const pairs = readFlags(loop.dir)
    .map((flag) => simpleCommands(`loop ${flag}`)[0]?.words ?? [])
    .map(([, name = "", value = true]) => [name.slice(2), value] as const)
    .filter(([name]) => given[name as keyof T] === undefined)
  const [secret] = pairs.find(([, value]) => `${value}`.includes(REDACTED)) ?? []
  if (!secret) return { ...given, ...Object.fromEntries(pairs) }
  throw new LoopError(
    "needs-person",
    `This loop last ran with a secret in a flag, --${secret}, which was not kept.`,
    `Its user must give that flag again, as with ${typed("run", loop)}.`,
  )
}
