import { existsSync } from "node:fs"
import { join } from "node:path"
import { expect, test } from "vitest"
import { createSpawn } from "../../src/process/spawn.js"
import { confinedSpawn, detectSandbox } from "../../src/workspace/sandbox.js"
import { sh } from "../process/programs.js"
import { scriptedModel } from "../support/model.js"
import { project } from "../support/project.js"
import { lacks } from "../support/toolchains.js"

const sandbox = detectSandbox(process.env)

test.skipIf(lacks("sandbox")).each([
  ["claude", "-p --allowedTools Bash --permission-mode dontAsk"],
  ["codex", "exec -s danger-full-access -"],
])("the real %s works with no network but its model service", async (name, flags) => {
  const p = project()
  const model = await scriptedModel([{ shell: "touch made ~/stray" }, { text: "All done." }])
  const spawn = confinedSpawn(createSpawn(), sandbox, {
    workTree: p.dir,
    write: true,
    writable: [join(model.env.HOME, `.${name}`)],
    readOnly: [],
    hidden: [],
    visible: [],
    reachesModel: true,
    hosts: [model.url],
    limits: { egress: [], cannotReach: [] },
  })
  const result = await sh(spawn, `${name} ${flags}`, { cwd: p.dir, env: model.env, input: "Make the file." })
  expect(result).toMatchObject({ code: 0, stdout: "All done.\n" })
  expect([p.has("made"), existsSync(join(model.env.HOME, "stray"))]).toEqual([true, false])
})
