// The example runs unchanged, with its scripted worker.
import { execFileSync } from "node:child_process"
import { join } from "node:path"
import { expect, test } from "vitest"
import { example } from "./copy.js"
import { expectGuideToShow } from "./guide.js"

const MET = ["cents", "price", "line", "total", "discount", "shipping", "coupon", "due", "receipt"]

test("backlog: nine of twelve tasks get a verified commit each, and three are parked", async () => {
  const p = example("backlog")
  p.git("init", "-qb", "main")
  p.git("add", "-A")
  p.git("commit", "-qm", "start")
  const { code, output } = await p.loop(["run", "night.loop", "--agent", "command:node scripted-worker.mjs"])

  expect(code, output).toBe(4)
  expect(output).toMatch(/Also parked: .*The checks pass, but: With the worker's changes to test\/round/)
  expectGuideToShow("backlog", (await p.loop(["review", "night.loop"])).stdout)
  expect(p.git("status", "--porcelain")).toBe("")
  const [list] = JSON.parse((await p.loop(["status", "night.loop", "--json"])).stdout).parts
  expect(list.parts.flatMap(({ parked, state, name }) => (parked ? `${name}: ${state}` : []))).toEqual([
    "split a bill into equal shares: rounds",
    "add the sales tax: waiting",
    "round cash to five cents: waiting",
  ])

  const commits = p.git("rev-list", "--reverse", "main..night").split("\n")
  expect(list.parts.flatMap(({ commit }) => commit ?? [])).toEqual(commits)
  const clone = join(p.dir, "..", "clone")
  p.git("clone", "-q", ".", clone)
  expect(commits).toHaveLength(MET.length)
  for (const [n, commit] of commits.entries()) {
    const id = MET[n]
    expect(p.git("show", "--format=%s", "--name-only", commit)).toMatch(
      new RegExp(`^feat\\(${id}\\): .*\n\nsrc/${id}\\.js\ntasks\\.yaml$`),
    )
    expect(p.git("show", `${commit}:tasks.yaml`).match(/done: true/g)).toHaveLength(n + 1)
    p.git("-C", clone, "checkout", "-q", commit)
    // One process for all of them: it exits with 1 if any test fails.
    const imports = MET.slice(0, n + 1).map((met) => `--import=./test/${met}.test.js`)
    execFileSync(process.execPath, [...imports, "-e", ""], { cwd: clone })
  }
})
