import type { VNode } from "preact"
import { dollars, OUTAGE_WORDS } from "../../api/words.js"
import type { AttemptView } from "../views.js"

/** Who took the worker's turns in one attempt, and who voted on it. */
export function WhoTookPart({ attempt: { turns, ballots } }: { attempt: AttemptView }): VNode | null {
  const workers = turns.map(({ agent, usd, failed }) => {
    const facts = [failed && OUTAGE_WORDS[failed], turns.length > 1 && usd && dollars(usd)].filter(Boolean)
    return facts.length > 0 ? `${agent} (${facts.join(", ")})` : agent
  })
  const casts = ballots.flatMap(({ casts }) => casts)
  const voters = new Set(casts.filter((cast) => "vote" in cast).map(({ judge }) => judge))
  const judges = new Set(casts.map(({ judge }) => (voters.has(judge) ? judge : `${judge} (no vote)`)))
  const pairs = Object.entries({ "Worked on by": workers.join(", then "), "Judged by": [...judges].join(", ") })
  if (pairs.every(([, who]) => !who)) return null
  return (
    <ul class="facts small took-part">
      {pairs.map(
        ([role, who]) =>
          who && (
            <li key={role}>
              {role} <span>{who}</span>
            </li>
          ),
      )}
    </ul>
  )
}
