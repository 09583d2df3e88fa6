import { describe, expect, it } from "vitest"
import { block, costs, parallel, pipeline, site, stage } from "./support.js"

// It approves while the file `wanted` holds "good", and cites what $CITES names.
const JUDGE = `cat > /dev/null; echo vote >> $BOX/votes
grep -qs good "$1" && ok=true || ok=false
[ -n "$CITES" ] && [ $ok = true ] && evidence=',"evidence":[{"path":"'$CITES':1","quote":"good"}]'
echo '{"ok":'$ok',"reason":"So.","usd":0.4'"$evidence"'}'
`
const judged = (name, does = `echo good > ${name}`, wanted = name) =>
  stage(name, does, "", `judged by the command "sh judge.sh ${wanted}"`, "limits: 1 round")
const whole = (...stages) => site({ "judge.sh": JUDGE, old: "good\n", "main.loop": pipeline(...stages) })

describe("a vote holds for the files that it saw", () => {
  it("and is not asked for again when later stages leave those alone", async () => {
    const p = whole(judged("a"), stage("b"))
    expect([(await p.run()).ending, p.lines("votes").length]).toEqual(["met", 1])
  })

  it("so a stage goes to its judges again when a later one changes its file", async () => {
    const p = whole(judged("a"), stage("b", "echo more >> a; touch b"))
    expect(await p.run()).toMatchObject({
      ending: "met",
      warnings: expect.stringMatching(/a is verified again.*a changed/),
    })
    expect([p.lines("votes").length, p.calls().length]).toEqual([2, 2])
    expect((await p.status()).parts[0].earlierTree).toBe(false)
  })

  it("and is done again when they now object", async () => {
    const p = whole(judged("a"), stage("b", "rm a; touch b"))
    expect((await p.run()).ending).toBe("met")
    expect([p.read("a"), p.has("b"), p.calls().length]).toEqual(["good\n", true, 3])
  })

  it("also where the file is one that they cited, and the stage never changed", async () => {
    const p = whole(judged("a", "touch a", "old"), stage("b", "echo bad > old; touch b"))
    expect(await p.run({ env: { CITES: "old" } })).toMatchObject({
      ending: "rounds",
      reason: expect.stringMatching(/^a: /),
    })
    expect((await p.run({ env: { CITES: "old" } })).ending).toBe("rounds")
    expect((await p.cli(["receipt"])).code).toBe(4)
  })

  it("also where the stage ran side by side, or the user removed the file between runs", async () => {
    const p = whole(parallel(judged("a"), stage("b")), stage("c"))
    expect((await p.run({ rounds: 2 })).ending).toBe("yield")
    p.write("a", "bad\n")
    expect([(await p.run()).ending, p.read("a")]).toEqual(["met", "good\n"])
  })

  it("and stages that keep undoing each other stall", async () => {
    const p = whole(judged("a", "echo good > a; rm -f b"), judged("b", "echo good > b; rm -f a"))
    expect(await p.run()).toMatchObject({ ending: "stalled", reason: expect.stringContaining("one and the same tree") })
  })

  it("as a person's yes does", async () => {
    const confirmed = stage("a", "echo 1 > a", "test -f a", 'done when a human confirms "it reads well"')
    const p = whole(confirmed, stage("b", "echo 2 > a; touch b"))
    const codes = []
    for (const command of ["run", "approve", "run", "approve", "run"]) codes.push((await p.cli([command])).code)
    expect([codes, p.calls().length]).toEqual([[6, 0, 6, 0, 0], 2])
  })
})

it("a pipeline that only judges passed credits no person", async () => {
  const p = whole(judged("a"), judged("b"))
  const { code, output } = await p.cli(["run"])
  expect([code, output + JSON.stringify(await p.status())]).toEqual([0, expect.not.stringMatching(/person/i)])
})

it("a pipeline's dollars are renewed by new work, and not by verifying it again", async () => {
  const stages = pipeline(judged("a"), stage("b", `touch b; ${costs(0.1)}`))
  const p = site({ "judge.sh": JUDGE, "main.loop": block("observe", 'stop and warn if cost exceeds "$1"') + stages })
  expect((await p.run()).ending).toBe("met")
  p.git("clean", "-fq", "b")
  expect((await p.run()).ending).toBe("met")
  expect((await p.status()).used.usd).toBe(0.1)
  const endings = []
  for (const _ of [1, 2, 3, 4]) endings.push((await p.run()).ending)
  expect([endings, p.lines("votes").length]).toEqual([["met", "met", "met", "budget"], 5])
})
