import type { VNode } from "preact"
import type { ServiceLine } from "../../api/services.js"
import { Card, Mark } from "./pieces.js"

/** The servers that the loop starts, as they were at its latest checks. */
export function ServicesCard({ services }: { services: ServiceLine[] }): VNode | null {
  if (services.length === 0) return null
  return (
    <Card title="Services" class="services">
      <ul class="boxed">
        {services.map(({ name, command, variable, status, summary, output }) => (
          <li key={name}>
            <div class="marked-line">
              <Mark status={status} />
              <span>
                <strong>{name}</strong> <code>{command}</code>
                <span class="small block">
                  {summary} · its port is in {variable}
                </span>
              </span>
            </div>
            {output && <pre>{output}</pre>}
          </li>
        ))}
      </ul>
    </Card>
  )
}
