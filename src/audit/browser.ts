import { createRequire } from "node:module"
import { join, resolve } from "node:path"
import type { Browser, BrowserType } from "playwright-core"
import which from "which"
import { LoopError, messageOf } from "../errors.js"
import { firstLine } from "../plan/wording.js"
import type { AuditView } from "./report.js"
import type { AuditSettings } from "./settings.js"

const ON_PATH = [
  ...["chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome"],
  ...["microsoft-edge", "microsoft-edge-stable", "msedge"],
]
const FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]

// Chromium drops emulated touch while it takes a full-page screenshot, and paints the pointer layout. A browser
// whose own settings say "coarse pointer, no hover" does not.
const TOUCH = "--blink-settings=primaryHoverType=1,availableHoverTypes=1,primaryPointerType=2,availablePointerTypes=2"

export type LaunchBrowser = (input: AuditView["input"], warn: (text: string) => void) => Promise<Browser>

/** Finds Playwright and a browser, or says what to install. Starts nothing. */
export function findBrowser(settings: AuditSettings): LaunchBrowser {
  const chromium = loadPlaywright(settings.cwd)
  const executablePath = findProgram(settings, chromium)
  return async (input, warn) => {
    const launch = (chromiumSandbox: boolean) =>
      chromium.launch({
        ...{ executablePath, chromiumSandbox, env: settings.env },
        ...{ handleSIGINT: false, handleSIGTERM: false, handleSIGHUP: false },
        args: input === "touch" ? [...FLAGS, TOUCH] : FLAGS,
      })
    try {
      // Chromium refuses to use its sandbox as root, and cannot in most containers.
      if (process.getuid?.() === 0) return await launch(false)
      return await launch(true).catch((error) => {
        if (!/sandboxing failed|no usable sandbox|sandbox helper|new namespace/i.test(messageOf(error))) throw error
        warn("The browser's own sandbox is not available here, so it ran without one.")
        return launch(false)
      })
    } catch (error) {
      throw new LoopError(
        "audit-browser",
        `${executablePath} did not start as a browser: ${firstLine(messageOf(error))}`,
        "Check that it runs, or name Chromium, Chrome or Edge with --browser.",
      )
    }
  }
}

function loadPlaywright(cwd: string): BrowserType {
  for (const base of [import.meta.url, resolve(cwd, "package.json")]) {
    const load = createRequire(base)
    // pnpm shows a project only the packages that it asked for by name.
    for (const name of ["playwright-core", "playwright", "@playwright/test"]) {
      try {
        return load(name).chromium
      } catch (error) {
        if ((error as NodeJS.ErrnoException).code !== "MODULE_NOT_FOUND") throw error
      }
    }
  }
  throw new LoopError(
    "audit-playwright",
    "`loop audit` needs the package playwright-core, which is neither beside untilmet nor in this project.",
    "Run `npm install -D playwright-core`, or `npm install -g playwright-core` if untilmet is global. It downloads no browser.",
  )
}

function findProgram({ browser, env, cwd }: AuditSettings, chromium: BrowserType): string {
  const find = (name: string) =>
    which.sync(/[\\/]/.test(name) ? resolve(cwd, name) : name, { nothrow: true, path: env.PATH ?? env.Path })
  const named = browser ?? (env.UNTILMET_BROWSER || undefined)
  const candidates = named ? [named] : [env.CHROME_PATH, ...ON_PATH, ...usualPlaces(env), chromium.executablePath()]
  for (const candidate of candidates) {
    const found = candidate && find(candidate)
    if (found) return found
  }
  throw new LoopError(
    "audit-browser",
    named
      ? `The browser "${named}", named by ${browser ? "--browser" : "UNTILMET_BROWSER"}, is not a program.`
      : "`loop audit` found no Chromium, Chrome or Edge, on PATH or in the usual places.",
    "Install one (on Debian: `apt install chromium`), or give its program's path with --browser or UNTILMET_BROWSER.",
  )
}

function usualPlaces(env: NodeJS.ProcessEnv): string[] {
  const under = (roots: (string | undefined)[], paths: string[]) =>
    paths.flatMap((path) => roots.flatMap((root) => (root ? [join(root, path)] : [])))
  switch (process.platform) {
    case "darwin":
      return under(
        ["/Applications", env.HOME && join(env.HOME, "Applications")],
        ["Chromium", "Google Chrome", "Microsoft Edge"].map((name) => `${name}.app/Contents/MacOS/${name}`),
      )
    case "win32":
      return under(
        [env.LOCALAPPDATA, env.PROGRAMFILES, env["PROGRAMFILES(X86)"]],
        [
          "Chromium/Application/chrome.exe",
          "Google/Chrome/Application/chrome.exe",
          "Microsoft/Edge/Application/msedge.exe",
        ],
      )
    default:
      return [...under(["/usr/bin", "/snap/bin"], ON_PATH), "/opt/google/chrome/chrome", "/opt/microsoft/msedge/msedge"]
  }
}
