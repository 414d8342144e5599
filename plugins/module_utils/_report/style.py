"""The page's style sheet. Fills differ in lightness, so nothing rests on colour, and are flat: PDFs garble hatching."""

from __future__ import annotations

STYLE = """
:root { --ink: #16202a; --soft: #4c5967; --rule: #d5dbe1; --deep: #14507e; --warn: #8a4300; }
* { box-sizing: border-box; print-color-adjust: exact; -webkit-print-color-adjust: exact; }
html { font: 14px/1.4 system-ui, "Segoe UI", Helvetica, Arial, sans-serif; color: var(--ink); background: #fff; }
body { max-width: 90rem; margin: 0 auto; padding: 1.4rem 1.8rem 3rem; font-variant-numeric: tabular-nums; }
h1 { font-size: 1.7rem; margin: 0; }
h2 { font-size: 1.2rem; margin: 1.8rem 0 .5rem; padding-bottom: .2rem; border-bottom: 2px solid var(--ink); }
h3 { font-size: 1rem; margin: .4rem 0 0; padding: 0 .5rem; }
p, ol { margin: .4rem 0; }
a { color: var(--deep); }
p, h3, li, summary { overflow-wrap: anywhere; }
small { font-size: .86em; }
.soft { color: var(--soft); }
ol { font-size: .9em; }

nav { display: flex; flex-wrap: wrap; gap: .6rem; margin-top: .8rem; }
nav a { flex: 1 1 auto; padding: .45rem .8rem; border: 1px solid var(--rule); border-radius: 4px;
  color: var(--soft); text-decoration: none; }
nav a:hover, nav a:focus { border-color: var(--deep); }
nav b { display: block; font-size: 1.45rem; color: var(--ink); }
nav .alert { border-color: var(--warn); border-left-width: 6px; background: #fff7ec; }

table { width: 100%; border-collapse: collapse; }
th, td { padding: .2rem .5rem; text-align: left; vertical-align: top; }
thead th { font-size: .86em; font-weight: 600; color: var(--soft); vertical-align: bottom; background: #fff; }
tbody th { font-weight: 400; overflow-wrap: anywhere; min-width: 9em; }
tbody tr { border-top: 1px solid var(--rule); }
tbody tr.again { border-top: 0; }
/* Repeats stay in the text for search, screen readers and the top of a printed page. */
.again th { color: #66727f; }
.n { text-align: right; }
td.n { white-space: nowrap; }
.n + :not(.n) { padding-left: 1.2rem; }
.note { color: var(--warn); }
.cards .note { font-size: .86em; vertical-align: middle; }
.cards .n { padding-left: .2rem; }
.busy { background: #eef4f9; }
.busy th, .overview tbody th { font-weight: 600; }
.name { display: inline-block; max-width: 100%; overflow-wrap: anywhere; vertical-align: top; }
.cards { display: grid; gap: .8rem 2rem; grid-template-columns: repeat(auto-fit, minmax(min(100%, 36rem), auto)); }
.gpus { table-layout: fixed; margin-bottom: .8rem; }
.gpus td, .findings td:not(.n) { overflow-wrap: anywhere; }
.gpus thead th:nth-child(1) { width: 19%; }
.gpus thead th:nth-child(2) { width: 13%; }
.gpus thead th:nth-child(3) { width: 13%; }
.gpus thead th:nth-child(4) { width: 8%; }
.gpus thead th:nth-child(5) { width: 10%; }
.loaded thead th:nth-child(1) { width: 17%; }
.loaded thead th:nth-child(3) { width: 11%; }
.loaded thead th:nth-child(4) { width: 7%; }
.loaded thead th:nth-child(5) { width: 8%; }
.loaded thead th:nth-child(6) { width: 18%; }
.loaded svg { width: 4.5em; height: 1.1em; vertical-align: -.15em; fill: var(--deep); background: #eef4f9; }
.loaded small { white-space: nowrap; }
.owners, .idle { table-layout: fixed; }
.owners td, .idle td { overflow-wrap: anywhere; }
.owners thead th:nth-child(1) { width: 28%; }
.owners thead th:nth-child(3) { width: 12%; }
.owners thead th.n, .idle thead th.n { width: 9%; }
.idle thead th:nth-child(1), .idle thead th:nth-child(5) { width: 19%; }
.idle thead th:nth-child(2) { width: 12%; }
.findings td:last-child { width: 42%; }
summary { cursor: pointer; }
section > details > summary { padding: .25rem 0; }

.overview .bar { width: 16%; }
.meter { display: flex; height: .9em; min-width: 3em; margin-top: .25em; border: 1px solid var(--soft); }
.used { background: #3b4754; }
.stranded { background: #dd8526; }
i.unknown { background: #d5dbe1; }
.legend { display: flex; flex-wrap: wrap; gap: .1rem 1.1rem; font-size: .86em; color: var(--soft); }
.key { display: inline-block; width: 1.7em; height: 1em; margin-right: .35em; vertical-align: -.15em;
  border: 1px solid var(--soft); }

.maps { display: flex; flex-wrap: wrap; gap: .4rem 2.5rem; align-items: flex-start; }
.map { flex: 0 1 auto; min-width: 0; }
.map .legend { contain: inline-size; }
.heat { table-layout: fixed; border-collapse: separate; border-spacing: 2px; margin-top: .7rem; }
.heat th, .heat td { padding: .1rem 0; vertical-align: middle; }
.heat thead th { position: sticky; top: 0; text-align: center; vertical-align: bottom; color: var(--ink);
  line-height: 1.2; overflow-wrap: anywhere; }
.heat thead th:first-child { width: 14rem; text-align: left; font-size: 1em; font-weight: 700; }
.heat td { text-align: center; line-height: 1.25; }
.s1 { background: #dae8f4; }
.s2 { background: #a9cbe6; }
.s3 { background: #6fa8d4; }
.s4 { background: var(--deep); color: #fff; }
.zero { background: #fffaf3; color: var(--warn); border: 1px solid #d9b68a; }
td.unknown { border: 1px dashed var(--soft); }
.absent { color: var(--soft); }

@media screen and (max-width: 62rem) {
  body { padding: 1rem; }
  section { overflow-x: auto; }
  .gpus, .overview, .findings, .owners, .idle { min-width: 52rem; }
  .loaded { min-width: 68rem; }
  .cards table { min-width: 36rem; }
  .cards > div, .map { overflow-x: auto; }
  .heat { width: max-content; }
  .heat thead th { width: 5rem; }
}
@page { margin: 12mm; }
@media print {
  html { font-size: 8pt; }
  body { max-width: none; padding: 0; }
  a { color: inherit; text-decoration: none; }
  h2, h3, summary, thead, h2 + p, h2 + p + p { break-after: avoid; }
  tr, .cards > div { break-inside: avoid; }
  .gpus thead th:nth-child(3) { width: 16%; }
  .loaded thead th:nth-child(3) { width: 12%; }
  .loaded thead th:nth-child(5) { width: 9%; }
  .cards, .maps { display: block; }
  .cards > div { margin-bottom: .8rem; }
  .heat thead th { position: static; }
  .heat thead th:first-child { width: 12rem; }
  summary { list-style: none; }
  details::details-content { content-visibility: visible; }
}
"""

AUDIT_STYLE = """
.first { padding: .5rem .8rem; border: 1px solid #9c1c1c; border-left-width: 6px; border-radius: 4px; }
.first p { margin: .15rem 0; }
.audit { table-layout: fixed; margin: .4rem 0 .8rem; }
.audit td { overflow-wrap: anywhere; }
.audit .severity { width: 6em; }
.audit .rule { width: 13em; }
.audit .object { width: 20%; }
.audit .n { width: 8em; }
.error, .failed { color: #9c1c1c; font-weight: 700; }
.warning { color: var(--warn); font-weight: 600; }
@media screen and (max-width: 62rem) { .audit { min-width: 52rem; } }
"""
