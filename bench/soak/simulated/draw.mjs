// One night, drawn from its seed: who is listed, how good each is, and all that will go wrong.
import { seeded } from "../campaigns.mjs"

export const [MINUTE, HOUR] = [60_000, 3_600_000]

/** Times count from the start of the night. */
export function drawNight(seed) {
  const random = seeded(Math.imul(seed, 2654435761))
  const pick = (...choices) => choices[random(choices.length)]
  const faults = 2 + random(3)
  const allowance = random(2) === 0
  const outage = () => {
    const kind = pick(
      "limit",
      "overload",
      "overload",
      "crash",
      "login",
      ...Array(3).fill(allowance ? "allowance" : "limit"),
    )
    const minutes = { overload: pick(1, 5, 20, 90), crash: pick(1, 30), login: 900 }[kind] ?? pick(10, 60, 300, 3000)
    const from = pick(0, random(90)) * MINUTE
    return { kind, from, to: from + minutes * MINUTE }
  }
  /** It can mend faults until `floor` are left. */
  const agent = (name, floor = 0) => ({
    ...{ name, floor, usd: pick(0.1, 0.25, 0.5), minutes: 5 + random(20), hangsOnCall: pick(0, 0, 0, 0, 1, 2) },
    outages: Array.from({ length: pick(0, 1, 1, 2) }, outage),
  })
  const list = (prefix, count, floor) => Array.from({ length: count }, (_, n) => agent(`${prefix}${n + 1}`, floor))
  const ladder = pick(0, 0, 1, 1, 2)
  const steps = [list("worker", 1 + random(3), pick(0, ladder ? 1 : 0, ladder ? faults : pick(0, 1)))]
  for (let step = 1; step <= ladder; step++) steps.push(list(`step${step}-`, 1 + random(2), pick(0, 0, 1)))
  return {
    ...{ seed, faults, steps, allowance, judges: list("judge", pick(0, 0, 1, 2)) },
    ...{ usd: pick(1, 5, 5, 5), rounds: pick(4, 12, 12), hours: pick(1, 4, 8, 8) },
    timeGivenBy: pick("line", "option"),
    suspension: pick(undefined, { at: random(60) * MINUTE, ms: pick(10, 120, 600) * MINUTE, lid: pick(true, false) }),
  }
}

export function loopFile({ steps, judges, usd, rounds, hours, allowance, timeGivenBy }, told) {
  const agents = (list) => list.map(({ name }) => `claude using "${name}"`).join(", or else ")
  const lines = [
    "goal: No fault is left",
    'done when "cat faults.txt" reports at most 0',
    ...steps.map((list, step) => `${step ? "when stalled: " : ""}run with ${agents(list)}`),
    `judged by ${agents(judges) || "nobody"}`,
    `limits: ${rounds} rounds, $${usd}`,
    allowance && "limits: 80% of the allowance",
    timeGivenBy === "line" && `limits: ${hours}h in all`,
    `notify: the command "cat >> ${told}"`,
  ]
  return `loop "night":\n${lines.flatMap((line) => (line ? `  ${line}\n` : [])).join("")}`
}
