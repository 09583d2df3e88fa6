// Measuring web pages. The browser's driver is loaded only when an audit starts.
export { audit } from "../audit/index.js"
export { formatReport } from "../audit/print.js"
export { type AuditOptions, type AuditReport, INPUTS, MEASURES, type Measure, SCHEMES } from "../audit/report.js"
export { oneOf, refusal, requireTouch } from "../audit/settings.js"
