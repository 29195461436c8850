#let report = json(bytes(sys.inputs.report))
#let get-color(name) = rgb(report.colors.at(name))
#let (ink, navy, muted, rule) = ("ink", "navy", "muted", "rule").map(get-color)
#let serif = ("Charter", "Georgia", "Noto Serif", "Libertinus Serif")
#let sans = ("Helvetica", "Arial", "Liberation Sans", "DejaVu Sans")

// No date, so that the same report gives the same bytes.
#set document(title: report.title, date: none)
#set text(font: sans, size: 9.3pt, fill: ink, lang: "en")
#set par(leading: 0.6em, spacing: 0.95em)
#set page(
  paper: (a4: "a4", letter: "us-letter").at(report.paper),
  margin: (x: 18mm, top: if report.legend == "" { 16mm } else { 22mm }, bottom: 20mm),
  header: align(center, text(8pt, weight: "bold", report.legend)),
  footer: context {
    set text(7.5pt, fill: muted)
    [Evenhand #h(1fr) Page #counter(page).display() of #counter(page).final().first()]
  },
)
#set enum(spacing: 0.8em, numbering: number => text(fill: navy, weight: "bold")[#number.])
#set list(spacing: 0.8em)
#show title: set text(font: serif, size: 21pt, fill: navy)
#show heading: it => block(
  width: 100%, above: 18pt, below: 8pt, inset: (bottom: 5pt), stroke: (bottom: 0.6pt + navy),
  sticky: true, text(font: serif, size: 13pt, fill: navy, it.body),
)

// A word with no break opportunity, such as a hash, would overflow its cell.
#let make-breakable(word) = word.text.clusters().map(box).join()
#show regex("[!-~]{32,}"): make-breakable

#let render-value(value) = if value != none { value } else {
  box(
    fill: get-color("unsure-tint"), inset: (x: 3pt), outset: (y: 2pt),
    stroke: (paint: get-color("unsure"), thickness: 0.5pt, dash: "dashed"),
    text(fill: get-color("unsure"), report.missing_value_text),
  )
}

#let render-caption(title) = block(above: 14pt, below: 7pt, sticky: true, strong(title))

#let render-bar(bar) = if bar != none {
  pdf.artifact(box(width: 100%, height: 6pt, {
    let draw-segment(from, to, stroke) = place(line(start: (from * 100%, 3pt), end: (to * 100%, 3pt), stroke: stroke))
    draw-segment(0, 1, 0.5pt + rule)
    place(dx: bar.threshold * 100%, dy: -2pt, line(angle: 90deg, length: 10pt, stroke: (thickness: 0.6pt, dash: (2pt, 1pt))))
    draw-segment(bar.low, bar.high, 1.2pt + navy)
    if bar.value != none { place(dx: bar.value * 100% - 2.1pt, dy: 0.9pt, circle(radius: 2.1pt, fill: navy)) }
  }))
}

#let render-cell((cell, column)) = if "bar" in cell { render-bar(cell.bar) } else {
  if cell.tone in (none, "neutral") { cell.text } else { text(fill: get-color(cell.tone), weight: "bold", cell.text) }
  let interval = text(7pt, fill: muted, cell.interval)
  if column.is_inline { h(4pt); box(width: 44pt, align(left, interval)) } else if cell.interval != "" { linebreak(); interval }
}

#let render-table-part(part) = {
  set text(8pt)
  set par(leading: 0.45em)
  set table.cell(breakable: false)
  show regex("[!-~]{18,}"): make-breakable
  let is-flagged(y) = y > 0 and part.flags.at(y - 1)
  let alignments = part.columns.map(column => (text: left, number: right, bar: center).at(column.kind))
  block(breakable: part.rows.len() > 10, above: 9pt, below: 6pt, table(
    columns: part.columns.map(column => column.width * 1fr),
    align: (x, y) => alignments.at(x) + if y == 0 { bottom } else { top },
    inset: (x, y) => (left: if x == 0 and true not in part.flags { 0pt } else { 4.5pt }, right: 4.5pt, y: 4pt),
    fill: (_, y) => if is-flagged(y) { get-color("bad-tint") },
    // The bar marks a flagged row in greyscale too.
    stroke: (x, y) => (
      bottom: if y == 0 { 0.9pt + navy } else { 0.4pt + rule },
      left: if x == 0 and is-flagged(y) { 2pt + get-color("bad") },
    ),
    table.header(..part.columns.map(column => text(7.5pt, fill: navy, weight: "bold", column.header))),
    ..part.rows.map(row => row.zip(part.columns).map(render-cell)).flatten(),
  ))
}

// A tall chart shrinks to fit the page.
#let render-chart(it) = block(breakable: false, above: 14pt, below: 12pt, {
  render-caption(it.title)
  layout(container => {
    let (svg, labels, width, height) = it.drawing
    let px = calc.min(container.width / width, (page.height - 62mm) / height)
    box(width: width * px, height: height * px, {
      image(bytes(svg), format: "svg", width: 100%, alt: it.description)
      for label in labels {
        let weight = if label.is_bold { "bold" } else { "regular" }
        let label-text = text(label.font_size * px, fill: rgb(label.color), weight: weight, top-edge: "baseline", label.lines.first())
        let shift = measure(label-text).width * (start: 0, middle: 0.5, end: 1).at(label.anchor)
        place(top + left, dx: label.point.at(0) * px - shift, dy: label.point.at(1) * px, pdf.artifact(label-text))
      }
    })
  })
})

#let render-callout(it) = block(breakable: false, above: 9pt, below: 9pt, grid(
  columns: (auto, 1fr),
  column-gutter: 9pt,
  context {
    let tone = get-color(it.tone)
    let is-filled = it.tone == "bad"
    let tag = text(6.8pt, weight: "bold", tracking: 0.3pt, fill: if is-filled { white } else { tone }, it.tag)
    box(
      width: calc.clamp(measure(tag).width.pt() + 8, 48, 110) * 1pt, inset: (y: 2.6pt), radius: 1pt, stroke: 0.5pt + tone,
      fill: if is-filled { tone } else { get-color(it.tone + "-tint") }, align(center, tag),
    )
  },
  pad(top: 1.5pt, {
    strong(it.lead) + it.text
    if it.note != "" { linebreak(); text(8.2pt, fill: muted, it.note) }
  }),
))

#let render-block(it) = if it.kind == "paragraph" {
  par(it.text)
} else if it.kind == "bullet_list" {
  if it.is_numbered { enum(tight: false, ..it.entries) } else { list(tight: false, ..it.entries) }
} else if it.kind == "definition_list" {
  table(
    columns: (3fr, 7fr), inset: (left: 0pt, right: 8pt, y: 4pt), stroke: (_, _) => (bottom: 0.4pt + rule),
    ..it.entries.map(((label, value)) => (text(fill: muted, label), render-value(value))).flatten(),
  )
} else if it.kind == "sign_off" {
  block(breakable: false, table(
    columns: (3fr, 4fr, 4fr, 2fr), align: bottom, column-gutter: 10pt, inset: (x: 0pt, top: 20pt, bottom: 4pt),
    stroke: (x, _) => if x > 0 { (bottom: 0.5pt + ink) },
    ..it.entries.map(((role, name)) => (
      role, ..(if name == none { (text(7pt, fill: muted)[Name],) } else { (name,) }),
      text(7pt, fill: muted)[Signature], text(7pt, fill: muted)[Date],
    )).flatten(),
  ))
} else if it.kind == "callout" {
  render-callout(it)
} else if it.kind == "table" {
  if it.title != "" { render-caption(it.title) }
  it.parts.map(render-table-part).join()
  if it.note != "" { block(above: 6pt, below: 12pt, text(7.6pt, fill: muted, it.note)) }
} else {
  render-chart(it)
}

#block(width: 100%, below: 9pt, inset: (top: 11pt), stroke: (top: 3pt + navy), title(report.title))
#text(fill: muted, report.subtitle)

#block(
  width: 100%, above: 12pt, inset: (x: 12pt, y: 11pt), fill: get-color(report.verdict.tone + "-tint"),
  stroke: (left: 3pt + get-color(report.verdict.tone)),
  {
    par(text(font: serif, size: 14pt, weight: "bold", fill: get-color(report.verdict.tone), report.verdict.text))
    par(report.summary)
  },
)

#if report.details != () {
  grid(
    columns: (1fr,) * 3, column-gutter: 12pt, row-gutter: 8pt,
    ..report.details.map(((label, value)) => text(8.2pt)[#text(fill: muted, label) \ #render-value(value)]),
  )
}

#let min-contents-page-count = 4
#let contents = context if counter(page).final().first() >= min-contents-page-count {
  set text(8.5pt)
  block(breakable: report.sections.len() > 30, above: 18pt, outline(title: "Contents"))
}

#for (section-index, section) in report.sections.enumerate() {
  if section-index == report.contents_index { contents }
  heading(section.title)
  set text(8.5pt) if section.is_appendix
  for (index, it) in section.blocks.enumerate() {
    let is-introduction = index == 0 and it.kind == "paragraph" and section.blocks.len() > 1
    if is-introduction { block(sticky: true, render-block(it)) } else { render-block(it) }
  }
}

#if report.signature_label != "" {
  block(breakable: false, above: 42pt, grid(
    columns: (2fr, 2fr, 1fr), column-gutter: 16pt, inset: (top: 4pt), stroke: (top: 0.5pt + ink),
    ..(report.signature_label, "Signature", "Date").map(label => text(8.2pt, fill: muted, label)),
  ))
}

#if report.footer != "" {
  block(width: 100%, above: 16pt, inset: (top: 6pt), stroke: (top: 0.4pt + rule), text(7.6pt, fill: muted, report.footer))
}
