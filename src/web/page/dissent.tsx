import type { VNode } from "preact"
import type { Dissent } from "../../api/types.js"
import { Line } from "./evidence.js"
import { exactFigure } from "./words.js"

/** Who objected, beside a mean that does not show it. `when` names the attempt. */
export function DissentLine({ dissent: { passed, objections }, when }: { dissent: Dissent; when: string }): VNode {
  const who = new Intl.ListFormat("en").format(objections.map(({ judge }) => judge))
  const text = passed
    ? `${when}: passed, with ${who} outvoted`
    : `${when}: not passed, since ${who ? `${who} objected` : "too few judges gave a vote"}`
  const rows = objections.flatMap(({ judge, under }) =>
    under.length > 0 ? `${judge} scored ${under.map(([row, score]) => `${row} ${exactFigure(score)}`).join(", ")}` : [],
  )
  return <Line mark={passed ? "passed" : who ? "failed" : "unknown"} text={text} note={rows.join("; ")} />
}
