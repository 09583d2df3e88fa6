// The parts of a pipeline or flow.
import type { VNode } from "preact"
import type { LoopView, Stage } from "../views.js"
import { Backlog } from "./backlog.js"
import { Badge, useFirst } from "./pieces.js"
import { StageRow } from "./stage-row.js"
import { stateBadge } from "./words.js"

interface StagesProps {
  loop: LoopView
  stages: Stage[]
}

export function Stages(props: StagesProps): VNode {
  return (
    <section class="group stages">
      <h2>Stages</h2>
      <StageList {...props} />
    </section>
  )
}

function StageList({ loop, stages }: StagesProps): VNode {
  const [shown, more] = useFirst(stages, 100)
  return (
    <>
      <ol class="rows">
        {shown.map((stage) => (
          <li key={stage.path}>
            {stage.stages && !stage.parked ? (
              <div class="nested">
                <div class="title">
                  <h3>{stage.name}</h3>
                  <Badge of={stateBadge(stage.standing)} />
                </div>
                {stage.kind === "each" ? (
                  <Backlog loop={loop} list={stage.path} items={stage.stages} />
                ) : (
                  <StageList loop={loop} stages={stage.stages} />
                )}
              </div>
            ) : (
              <StageRow loop={loop} stage={stage} />
            )}
          </li>
        ))}
      </ol>
      {more}
    </>
  )
}
