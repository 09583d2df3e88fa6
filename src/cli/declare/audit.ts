import type { Command } from "commander"
import { onDemand } from "../options.js"

export function declareAudit(program: Command): void {
  const list = (value: string, earlier: string[] = []) => [...earlier, ...value.split(/[,\s]+/).filter(Boolean)]
  program
    .command("audit")
    .description("Measure pages in a real browser, and take screenshots for the judges")
    .argument("<url...>", "addresses, or HTML files")
    .option("--serve <command>", "start the app first, and stop it afterwards")
    .option("--out <folder>", "where screenshots go (default: a temporary folder)")
    .option("--no-screenshots", "only measure")
    .option("--widths <list>", "in CSS pixels (default: 360,414,768,1024,1440)", list)
    .option("--inputs <list>", "touch, pointer (default: both)", list)
    .option("--schemes <list>", "light, dark (default: both)", list)
    .option("--max-font-sizes <n>", "in any one view; each limit may be `unlimited` (default: 5)")
    .option("--max-axe <n>", "accessibility violations (default: 0)")
    .option("--max-small-controls <n>", "controls under 44 px on touch (default: 0)")
    .option("--max-repeated-values <n>", "values shown twice (default: unlimited)")
    .option("--max-overflow <n>", "elements that make the page scroll sideways (default: 0)")
    .option("--max-cut-off <n>", "labels that are cut off (default: 0)")
    .option("--print <measure>", "end with this measure alone and exit 0, for `reports at most`")
    .option("--wait-for <selector>", "measure only once this is visible")
    .option("--timeout <duration>", "for the app to start, and for each view (default: 60s)")
    .option("--browser <program>", "Chromium, Chrome or Edge (default: UNTILMET_BROWSER, else the first found)")
    .option("--json", "print the whole report as JSON")
    .addHelpText("after", "\nExit codes: 0 within every limit, 4 over a limit, 1 could not audit.")
    .action(onDemand(() => import("../commands/audit.js")))
}
