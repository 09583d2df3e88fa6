import { render, type VNode } from "preact"
import { useEffect, useState } from "preact/hooks"
import { LoopListPage } from "./list.js"
import { type Connection, ReportConnection } from "./live.js"
import { LoopPage } from "./loop.js"
import { Problem } from "./pieces.js"
import { Link, useRoute } from "./route.js"
import { bundle } from "./source.js"
import { moment } from "./words.js"

const TROUBLE: Partial<Record<Connection, string>> = {
  lost: "The dashboard cannot be reached, so this page may be out of date. Is `loop ui` still running?",
  refused: "This page is out of date. Open the address that `loop ui` printed when it last started.",
}

function App(): VNode {
  const route = useRoute()
  const [connection, setConnection] = useState<Connection>("live")
  const [, tick] = useState(0)
  useEffect(() => {
    // Keeps "3m ago" true.
    const timer = setInterval(() => tick(Date.now()), 30_000)
    return () => clearInterval(timer)
  }, [])
  return (
    <ReportConnection.Provider value={setConnection}>
      <header class="top">
        <Link class="brand" to={{ id: bundle?.id }}>
          <svg viewBox="0 0 24 24" aria-hidden="true">
            <path d="M21 12a9 9 0 1 1-5.3-8.2M8 11.5l3.5 3.5L21 5" />
          </svg>
          untilmet
        </Link>
        {bundle ? (
          <span class="small">Exported {moment(bundle.exportedAt)}</span>
        ) : (
          <span class={`pulse small ${connection === "live" ? "good" : "bad"}`}>
            {connection === "live" ? "Live" : "Offline"}
          </span>
        )}
      </header>
      <main>
        <Problem text={TROUBLE[connection]} />
        {route.id ? (
          <LoopPage key={route.id} id={route.id} route={route} />
        ) : (
          <LoopListPage search={route.search ?? ""} />
        )}
      </main>
    </ReportConnection.Provider>
  )
}

render(<App />, document.getElementById("app") as HTMLElement)
