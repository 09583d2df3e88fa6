import { cpSync, readdirSync, readFileSync } from "node:fs"
import { join } from "node:path"
import { project } from "../support/project.js"

/** A scratch copy of a folder under examples/, in no repository, as its README has the user make. */
export function example(name: string) {
  const p = project({}, { git: false, name })
  cpSync(`examples/${name}`, p.dir, { recursive: true })
  return p
}

/** The events that `loop run --json` printed, by type. */
export function eventsIn(stdout: string) {
  const events = stdout
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line))
  return (type: string) => events.filter((event) => event.type === type)
}

/** The same for a run that printed for a person, from the files in which each round's events are kept. */
export async function eventsKeptBy(p: ReturnType<typeof example>, env = {}) {
  const rounds = join(JSON.parse((await p.loop(["status", "--json"], env)).stdout).stateDir, "rounds")
  const inOrder = readdirSync(rounds).sort((a, b) => Number(a) - Number(b))
  return eventsIn(inOrder.map((round) => readFileSync(join(rounds, round, "events.jsonl"), "utf8")).join(""))
}
