// `A, or else B`: lists of agents that stand in for each other, as a line or a config gives them.
import { type AgentChoice, type AgentList, type JudgeRef, judgeSchema, readAgent, readJudge } from "./agents.js"
import { complain, converted, listOf, type Schema, TEXT } from "./schema.js"
import { type Phrase, words } from "./syntax/phrase.js"

const OR_ELSE = words("(?:,\\s*)?or else")

export function readAgents(phrase: Phrase): AgentList {
  const first = readAgent(phrase)
  const orElse: AgentChoice[] = []
  while (phrase.take(OR_ELSE)) orElse.push(readAgent(phrase))
  return orElse.length > 0 ? { ...first, orElse } : first
}

/** One seat. `as the reviewer` may follow any of its agents, and names the seat. */
export function readSeat(phrase: Phrase): JudgeRef {
  const seat = readJudge(phrase)
  while (phrase.take(OR_ELSE)) {
    const at = phrase.at
    const { reviewer, ...choice } = readJudge(phrase)
    if (reviewer && seat.reviewer && reviewer !== seat.reviewer)
      phrase.fail("Agents that stand in for each other are one reviewer.", "Name it once.", at)
    if (reviewer) seat.reviewer = reviewer
    seat.orElse = [...(seat.orElse ?? []), choice as AgentChoice]
  }
  return seat
}

/** A function is kept under its key, as in "orElse[0]", which is also what a run calls it. */
function choiceSchema(more: Parameters<typeof judgeSchema>[1] = {}): Schema<AgentList> {
  return (given, reading) =>
    converted(judgeSchema(reading.at, { model: TEXT, ...more }), (choice) => {
      if (!choice.agent) complain(reading, "names no agent. Add `agent`.")
      return choice as AgentList
    })(given, reading)
}

/** An empty list is the same as none. */
function someOf<T>(item: Schema<T>): Schema<T[] | undefined> {
  return converted(listOf(item), (list) => (list.length > 0 ? list : undefined))
}

export const OTHER_AGENTS: Schema<AgentChoice[] | undefined> = someOf(choiceSchema())

export const AGENT_LISTS = someOf(choiceSchema({ orElse: OTHER_AGENTS }))
