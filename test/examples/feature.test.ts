// The example runs unchanged, with the real Claude Code as the default agent. The model is scripted.
import { expect, test } from "vitest"
import { scriptedModel } from "../support/model.js"
import { example } from "./copy.js"
import { expectGuideToShow } from "./guide.js"

test("feature: the work alone is not enough in a project that starts green, and the receipt names the test that proves it", async () => {
  const p = example("feature")
  const work = `export function parseDuration(text) {
  const [whole, h = 0, m = 0, s = 0] = /^(?:(\\d+)h)?(?:(\\d+)m)?(?:(\\d+)s)?$/.exec(text) ?? []
  if (!whole) throw new RangeError(text)
  return h * 3600 + m * 60 + s * 1
}`
  const proof = 'test("reads several units", () => assert.equal(parseDuration("1h30m"), 5400))'
  const evidence = [{ path: "src/duration.js", quote: "h * 3600" }]
  const model = await scriptedModel([
    { shell: `cat > src/duration.js <<'END'\n${work}\nEND` },
    { text: "Done." },
    { shell: `echo '${proof}' >> test/duration.test.js` },
    { text: "Done." },
    { json: { ok: true, reason: "Met.", evidence, notes: ["Days are not read."] } },
  ])
  const { code, output } = await p.loop(["run"], model.env)

  expect(code, output).toBe(0)
  expect(output).toMatch(/Round 1.*2 tests passed, but no test is new or changed.*Round 2/s)
  expect(output.match(/pass "npm test" passes with a new test/g)).toHaveLength(1)
  expectGuideToShow("add-a-feature", output)
  const receipt = (await p.loop(["receipt"], model.env)).stdout
  expect(receipt).toContain("`reads several units` in `test/duration.test.js`: fails there by assertion")
  expectGuideToShow("add-a-feature", receipt, 1)
  expect(receipt).toMatch(/notes\n\n- .*`Days are not read\.`/)
})
