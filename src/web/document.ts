// The one HTML document, for the server and for an export. It carries its script and styles, so it loads nothing.
import { createHash } from "node:crypto"
import { readOwnFile } from "../api/basics.js"

export interface Assets {
  script: string
  styles: string
}

const ICON =
  "data:image/svg+xml,%3Csvg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 24 24' fill='none' stroke='%231f8a5b' stroke-width='2.6' stroke-linecap='round' stroke-linejoin='round'%3E%3Cpath d='M21 12a9 9 0 1 1-5.3-8.2M8 11.5l3.5 3.5L21 5'/%3E%3C/svg%3E"

export function readAssets(): Assets {
  return { script: readOwnFile("web/page.js"), styles: readOwnFile("web/page.css") }
}

/** Allows only these assets, by hash, so that markup in an agent's text could not run. `sources` is where data and images may come from. */
export function policyFor({ script, styles }: Assets, sources: "'self'" | "'none'"): string {
  const hash = (text: string): string => `'sha256-${createHash("sha256").update(text).digest("base64")}'`
  return [
    "default-src 'none'",
    `script-src ${hash(script)}`,
    `style-src ${hash(styles)}`,
    `connect-src ${sources}`,
    `img-src data:${sources === "'self'" ? " 'self'" : ""}`,
    "base-uri 'none'",
    "form-action 'none'",
    "require-trusted-types-for 'script'",
  ].join("; ")
}

/** `bundle` is an export's data, from `plainJson`. */
export function documentOf(assets: Assets, bundle?: string): string {
  const policy = bundle ? `<meta http-equiv="Content-Security-Policy" content="${policyFor(assets, "'none'")}">` : ""
  return `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">${policy}
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>untilmet</title>
<link rel="icon" href="${ICON}">
<style>${assets.styles}</style>
</head>
<body>
<noscript>This page needs JavaScript. In a terminal, "loop log" shows the same history.</noscript>
<div id="app"></div>
${bundle ? `<script type="application/json" id="bundle">${bundle}</script>` : ""}
<script>${assets.script}</script>
</body>
</html>
`
}
