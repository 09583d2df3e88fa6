import { describe, expect, test } from "vitest"
import { readNumber } from "../../src/checks/metric.js"
import { checked, scripts } from "./site.js"

describe("command checks", () => {
  test("run verbatim with the project's programs on PATH and no standard input", async () => {
    const p = checked()
    p.write("node_modules/.bin/greet", '#!/bin/sh\necho "$1"; cat', 0o755)
    const outcome = await p.passes("greet 'a  $b'")
    expect(outcome).toEqual({
      status: "passed",
      summary: "exit 0",
      observed: { code: 0, ending: "exit 0" },
      output: "a  $b\n",
      ms: expect.any(Number),
    })
  })

  test.each([
    ["printf ' \\n\\t'", "passed", "found nothing"],
    ["echo TODO >&2", "failed", "printed something"],
    ["grep TODO /dev/null", "failed", "`! grep"],
    ["! grep TODO /dev/null", "passed", "found nothing"],
    ["npm run scan", "failed", "npm run -s"],
  ])("%s finds nothing: %s", async (command, status, summary) => {
    const check = { kind: "command", command, expect: "nothing", times: 1 }
    const outcome = await checked({ "package.json": scripts({ scan: "true" }) }).run(check)
    expect(outcome).toMatchObject({ status, summary: expect.stringContaining(summary) })
  })

  test("repeats stop at the first failure", async () => {
    const p = checked()
    const outcome = await p.run('"echo x >> runs; test $(wc -l < runs) -ne 2" passes 5 times')
    expect(outcome).toMatchObject({ status: "failed", summary: "run 2 of 5: exit 1" })
    expect(p.read("runs")).toBe("x\nx\n")
  })

  test("a time-out fails, even if the command then exits 0; a cancelled check is could-not-tell", async () => {
    const outcome = await checked().passes("trap 'exit 0' TERM; sleep 500 & wait", { timeoutMs: 300 })
    expect(outcome).toMatchObject({ status: "failed", summary: "timed out after 300ms" })
    expect((await checked().passes("true", { signal: AbortSignal.abort() })).status).toBe("unknown")
  })

  test("an error in the middle of 6 MB reaches the bounded output, without secrets or colours", async () => {
    const noise = "yes 'compiling a module' | head -c 3000000"
    const command = `${noise}; printf '\\n\\033[31mError: hunter2 refused\\033[0m\\n'; ${noise}; exit 3`
    const { output, summary } = await checked().passes(command, { redact: (text) => text.replaceAll("hunter2", "***") })
    expect(summary).toBe("exit 3")
    expect(output).toContain("\nError: *** refused\n")
    expect(output.length).toBeLessThanOrEqual(20_000)
  })
})

describe("metrics", () => {
  test.each(
    Object.entries({
      "135": 135,
      "start: 1,505 ms": 1505,
      "-3": -3,
      "1.5e3": 1500,
      "p95: 120ms": 120,
      "87.5%": 87.5,
      "95th percentile of utf-8 reads=.5s": 0.5,
      "Took 12.": 12,
      "delta −2": -2,
    }),
  )("%s is %d", (line, value) => expect(readNumber(line)).toEqual({ value }))

  test.each(
    Object.entries({
      "": "printed nothing",
      NaN: "no number",
      "1,5": "comma",
      "0,505": "comma",
      "1.505,25": "comma",
      "1.2.3": "not one plain number",
      "1m30s": "not one plain number",
      "1e999": "not one plain number",
      "65 of 80": "2 numbers",
      "1 505": "2 numbers",
    }),
  )("%j cannot be read: %s", (line, why) => expect(readNumber(line)).toEqual({ why: expect.stringContaining(why) }))

  test.each([
    [
      "0.1 0.2 0.2 0.1",
      "at most 0.25 over 4 runs",
      "passed",
      "0.15 (median of 4 runs, spread 0.1; target: at most 0.25)",
    ],
    ["7 7", "at most 7", "passed", "7 (target: at most 7)"],
    ["8", "at most 7", "failed", "8 (target: at most 7)"],
    // Met by less than the noise, so measured again.
    ["95 103 104", "at most 100", "failed", "103 (median of 3 runs, spread 9; target: at most 100)"],
    ["60 62 61", "at most 100", "passed", "61 (median of 3 runs, spread 2; target: at most 100)"],
    ["9 12 11 8 9 9 9", "at least 10 over 3 runs", "failed", "9 (median of 7 runs, spread 4; target: at least 10)"],
    ["1 9 1 1 1 1 1 1 1 1 1 1 1 1 1", "at most 5", "passed", "1 (median of 15 runs, spread 8; target: at most 5)"],
  ])("the samples %s against %s", async (values, target, status, summary) => {
    const p = checked({
      "next.sh": "echo >> n; sed -n $(wc -l < n)p values; echo 9 warnings >&2",
      values: values.replaceAll(" ", "\n"),
    })
    const metric = { samples: values.split(" ").map(Number) }
    expect(await p.run(`"sh next.sh" reports ${target}`)).toMatchObject({ status, summary, metric })
  })

  test.each([
    ['"echo 199" reports at least 200', "failed"],
    ['"echo 5; exit 1" reports at most 200', "failed"],
    ['"echo 5; echo done" reports at most 200', "unknown"],
    ['"npm run quiet" reports at most 200', "unknown"],
    [`"echo run 1; echo '> 5000'" reports at most 200`, "unknown"],
    [`"echo run 1; sleep 0.2; echo '> 5000'" reports at most 200`, "unknown"],
    [`"echo '> 5000'; echo warning 1 >&2" reports at most 200`, "unknown"],
    ['"npm run -s quiet; echo 5 >&2" reports at most 200', "passed"],
  ])("%s is %s", async (predicate, status) => {
    expect((await checked({ "package.json": scripts({ quiet: "true 7" }) }).run(predicate)).status).toBe(status)
  })
})
