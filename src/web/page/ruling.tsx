// What a ruling is about: each finding, with its change and what the check gave with it and without it.
import type { VNode } from "preact"
import type { RulingToGive } from "../../api/questions.js"
import { Patch } from "./diff.js"
import { Fold, Mark, Prose, Sentence } from "./pieces.js"
import { Link } from "./route.js"
import { bundle } from "./source.js"

export function Ruling({ loop, goal, findings }: RulingToGive): VNode {
  return (
    <div class="ruling">
      <p>The checks pass, but:</p>
      {findings.map(({ id, message, diff, results, detail }, n) => (
        <div key={id} class="finding">
          <p>
            <Sentence text={message} />
          </p>
          {diff && findings.findIndex((other) => other.diff === diff) === n && <Patch patch={diff} />}
          {results && !diff && <p class="small">No diff is shown of files that git ignores, which may hold secrets.</p>}
          {results && (
            <div class="results">
              <Result title="With the change" status="passed" text={results.with} />
              <Result title="Without it" status="failed" text={results.without} />
            </div>
          )}
          {detail && <pre>{detail}</pre>}
        </div>
      ))}
      <div class="heading">
        <div>
          <strong>Did the goal call for this?</strong>
          <blockquote>
            <Prose text={goal} />
          </blockquote>
        </div>
        {!bundle && (
          <Link class="button" to={{ id: loop, review: true }}>
            See the whole change
          </Link>
        )}
      </div>
    </div>
  )
}

function Result({ title, status, text }: { title: string; status: "passed" | "failed"; text: string }): VNode {
  const [summary, ...rest] = text.split("\n")
  const output = rest.join("\n").trim()
  return (
    <div class="result">
      <h3>{title}</h3>
      <p class="marked-line">
        <Mark status={status} />
        <span>{summary}</span>
      </p>
      {output && (
        <Fold summary={<span class="small">Its output</span>}>
          <pre>{output}</pre>
        </Fold>
      )}
    </div>
  )
}
