import { expect, onTestFinished, test } from "vitest"
import { get, SERVER } from "../services/site.js"
import { eachOf, fleetProject, ITEM, startWorker } from "./fleet.js"

test("each item has its own service and the loop's variables, and a file of them must be committed", async () => {
  const worker = await startWorker("services", { slots: 2 })
  onTestFinished(async () => void (await worker.stop()))
  const lines = [
    'serve "node server.mjs" as web',
    'environment from "app.env"',
    'done when "cat errors; exit 2" has no new failures',
    'set up with "test $GREETING = hello"',
    `done when "${get("read/out")} | grep -x \\"$(cat item) hello\\"" passes`,
  ]
  const job = fleetProject("services", {
    ...eachOf(2, lines.join("\n")),
    "agent.sh": `${ITEM}; echo $item > item; echo $item $(${get("env/GREETING")}) > out`,
    "server.mjs": SERVER,
    errors: "a.ts(1,1): error TS2322: Wrong.\n",
    "app.env": "GREETING=hello\n",
  })
  const { code, output } = await job.submit("job.loop", "--at-once", "2")
  expect(code, output).toBe(0)

  job.write("app.env", "GREETING=changed\n")
  expect((await job.submit("job.loop")).output).toContain('`environment from "~/app.env"`')
})
