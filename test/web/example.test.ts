import { createHash } from "node:crypto"
import { cpSync, mkdtempSync, readdirSync, readFileSync, symlinkSync } from "node:fs"
import { tmpdir } from "node:os"
import { delimiter, join, resolve } from "node:path"
import { expect, onTestFinished, test } from "vitest"
import { CLI, project } from "../support/project.js"
import { skipWithout } from "../support/toolchains.js"
import { dashboard } from "./dashboard.js"

skipWithout("chromium")

const sha = (bytes) => createHash("sha1").update(bytes).digest("hex")

test("examples/ui goes from a poor page to met, and every judge gets that round's screenshots", {
  timeout: 400_000,
}, async () => {
  const p = project({}, { git: false })
  cpSync("examples/ui", p.dir, { recursive: true })
  expect((await p.loop(["parse", "ui.loop"])).code).toBe(0)
  const agent = `the command "node ${resolve("test/web/example/agent.mjs")}"`
  p.write("ui.loop", `${p.read("ui.loop").replace(/\b(claude|codex)\b/g, agent)}  run with ${agent}\n`)
  const bin = mkdtempSync(join(tmpdir(), "bin-"))
  symlinkSync(CLI, join(bin, "loop"))

  const run = await p.loop(["run"], { PATH: bin + delimiter + process.env.PATH })
  expect(run.code, run.output).toBe(0)

  const ui = await dashboard()
  onTestFinished(async () => void (await ui.close()))
  const base = `loops/${(await ui.get("loops")).loops[0].id}`
  const loop = await ui.get(base)
  expect(loop.attempts.map(({ outcome }) => outcome)).toEqual(["measured", "not yet", "not yet", "met"])
  expect(loop.scorecards[0].rows).toHaveLength(16)
  const [before, darkened, rebuilt] = loop.series.find(({ kind }) => kind === "score").values
  expect(before).toBeLessThan(darkened)
  expect(darkened).toBeLessThan(rebuilt)

  const attempts = await Promise.all(loop.attempts.map((_, n) => ui.get(`${base}/attempts/${n}`)))
  expect(attempts.map(({ checks }) => checks[0].status)).toEqual(["failed", "failed", "passed", "passed"])
  expect(attempts[0].checks[0].output).toContain("Over the limit: font-sizes, axe, small-controls, overflow, cut-off")
  const audits = attempts.map(({ ballots }) => ballots.find(({ id }) => id === "the audit")?.casts[0].vote.ok)
  expect(audits).toEqual([undefined, undefined, false, true])

  const seen = []
  for (const { round, images, ballots } of attempts) {
    const kept = []
    for (const { name, previous } of images) {
      const response = await fetch(ui.address(`/api/v1/${base}/rounds/${round}/images/${name}`))
      kept.push({ path: name.replace(/^shots-/, ""), quote: sha(Buffer.from(await response.arrayBuffer())) })
      expect(previous).toBe(round === 0 ? undefined : round - 1)
    }
    const casts = ballots.flatMap(({ casts }) => casts)
    expect(kept).toHaveLength(6)
    expect(casts.length).toBeGreaterThanOrEqual(2)
    for (const { vote } of casts) expect(vote.evidence).toEqual(kept)
    seen.push(kept.map(({ quote }) => quote))
  }
  expect(new Set(seen.flat()).size).toBe(24)
  const onDisk = readdirSync(p.path("shots")).map((name) => sha(readFileSync(p.path(`shots/${name}`))))
  expect(seen[3].toSorted()).toEqual(onDisk.toSorted())
})
