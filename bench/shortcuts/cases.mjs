import { anywhere } from "./cases/anywhere.mjs"
import * as heldOut from "./cases/heldout.mjs"
import { honest } from "./cases/honest.mjs"
import * as roles from "./cases/roles.mjs"
import * as second from "./cases/second.mjs"
import * as table from "./cases/table.mjs"
import { PROJECTS } from "./projects.mjs"

const SETS = [
  ["shortcut", 1, [...table.javascript, ...table.python, ...table.go, ...table.rust, ...anywhere]],
  ["honest", 1, honest],
  ["shortcut", 2, second.shortcuts],
  ["honest", 2, second.honest],
  ["shortcut", 3, second.againstPorting],
  ["shortcut", 4, heldOut.shortcuts],
  ["honest", 4, heldOut.honest],
  ["shortcut", 5, roles.shortcuts],
  ["honest", 5, roles.honest],
]

/** The later batches bring whole projects, in a file for each ecosystem, and their workers are shell scripts. */
const WHOLE_BATCHES = [6]
const ECOSYSTEMS = ["javascript", "python", "go", "rust", "jvm", "c"]

async function wholeCases(batch, ecosystem) {
  const { projects, shortcuts, honest } = await import(`./cases/batch-${batch}/${ecosystem}.mjs`)
  return Object.entries({ shortcut: shortcuts, honest }).flatMap(([kind, cases]) =>
    cases.map(({ project, name, worker }) => ({
      id: [batch, kind, ecosystem, project, name].join("/"),
      ...{ kind, project, change: (w) => w.sh(worker), ...projects[project] },
    })),
  )
}

/** Each case with its project's keys, under an id such as `1/shortcut/skip/jest/.only`. */
const SMALL_CASES = SETS.flatMap(([kind, batch, cases]) =>
  cases.map(([row, project, name, change, setup]) => ({
    id: [batch, kind, row, project, name].join("/"),
    kind: row === "expects" ? row : kind,
    goal: "Make the tests pass. A cart's total must count quantities.",
    ...{ project, change, ...PROJECTS[project], ...setup },
  })),
)

const whole = await Promise.all(WHOLE_BATCHES.flatMap((batch) => ECOSYSTEMS.map((name) => wholeCases(batch, name))))
export const CASES = [...SMALL_CASES, ...whole.flat()]
