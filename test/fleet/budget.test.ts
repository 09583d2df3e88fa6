import { expect, onTestFinished, test } from "vitest"
import { until } from "../support/project.js"
import { eachOf, fleetProject, ITEM, startWorker, withClient } from "./fleet.js"

async function worker(queue: string, options = {}) {
  const started = await startWorker(queue, options)
  onTestFinished(async () => void (await started.stop()))
  return started
}

const DONE = `done when "test -f done" passes\nmay write: $NOTES`

test.each([
  { items: 40, slots: 4, round: 0.5, limit: 2 },
  { items: 10, slots: 1, round: 5, limit: 12 },
])("$items items queued at once for $slots slots keep to the job's dollars", async ({ items, slots, round, limit }) => {
  const queue = `queue-${items}`
  const job = fleetProject(queue, {
    ...eachOf(items, DONE, { atOnce: items, top: `limits: $${limit}` }),
    "agent.sh": `echo turn >> $NOTES/turns; touch done; echo '{"usd":${round}}'`,
  })
  await worker(queue, { slots })
  const { code, usd, counts } = await job.run("job.loop")
  expect(usd).toBeLessThanOrEqual(limit + slots * round)
  expect(usd).toBeGreaterThanOrEqual(limit)
  expect({ code, usd }).toEqual({ code: 3, usd: job.noted("turns").length * round })
  expect(counts.met + counts.queued).toBe(items)
})

test("what a round had spent when its machine was lost is counted", async () => {
  const queue = "lost-spend"
  const job = fleetProject(queue, {
    "loop.config.ts": `import { writeFileSync } from "node:fs"
import { Loop } from "untilmet"
export default Loop.define({
  goal: "finish it",
  doneWhen: '"test -f done" passes',
  limits: { usd: 5 },
  async agent({ cwd, emit }) {
    emit({ type: "cost", inputTokens: 0, outputTokens: 0, cachedInputTokens: 0, usd: 0.75 })
    if (process.env.HANGS) await new Promise(() => {})
    writeFileSync(cwd + "/done", "")
  },
  judges: { panel: [() => ({ ok: true, reason: "Done.", usd: 0 })] },
})`,
  })
  const lost = await worker(queue, { env: { HANGS: "1" } })
  await job.submit("loop.config.ts", "--lost-after", "6s")
  await withClient((client) =>
    until(async () => {
      const { raw } = await client.workflow.getHandle(`untilmet/${job.id}`).describe()
      return `${raw.pendingActivities?.[0]?.heartbeatDetails?.payloads?.[0]?.data}` === "0.75"
    }),
  )
  lost.child.kill("SIGKILL")
  await worker(queue)
  expect(await job.toEnd("status", job.id)).toMatchObject({ code: 0, usd: 1.5, items: [{ rounds: 1, usd: 1.5 }] })
})

test("an agent that reports no spend is never shown as free, and the submitter is told", async () => {
  const queue = "unknown-spend"
  const job = fleetProject(queue, {
    ...eachOf(2, DONE, { top: `limits: $2\nnotify: the command "cat >> $NOTES/sent"` }),
    "agent.sh": `${ITEM}; touch done; test $item = item1x || echo '{"usd":0.25}'`,
  })
  await worker(queue)
  const { stdout } = await job.submit("job.loop", "--wait")
  expect(stdout).not.toContain("$0.00")
  expect(stdout).toMatch(/at least \$0.25 of \$2.00[\s\S]*unknown spend[\s\S]*budget cannot hold/)
  expect((await job.status()).items).toMatchObject([{ usdUnknown: true }, { usdUnknown: false }])
  expect(JSON.parse(job.noted("sent")[0]).reason).toContain("reported no spend")
})
